"""A file that comes twice counts once, and its pages belong where they were scanned."""

import os

import pytest

from daemon.store import pages
from daemon.trials.stacks import tiff
from tests.daemon.bench import outline, whole
from tests.daemon.test_desk import repair


def begin(bench, name, sheets):
    content = tiff(sheets)
    bench.drop(name, content[: len(content) // 2])
    bench.until(lambda: bench.has_tried(name))


def add(bench, name, sheets):
    """Unlike `settle`, it does not wait for a file that is unfinished."""
    bench.drop(name, sheets)
    bench.until(lambda: name in {page["file"] for result in bench.results for page in result["pages"]})


def files_of(results):
    return {result["candidate"]: [page["file"] for page in result["pages"]] for result in results}


@pytest.mark.parametrize("name", ["again_2_of_scan_1.tif", "scan_1 (1).tif", "backup.tif"])
def test_copy_that_is_whole_before_its_file_does_not_part_a_booklet(bench, a, b, name):
    begin(bench.start(), "scan_1.tif", a.pages[:3])
    add(bench, "scan_2.tif", a.pages[3:] + b.pages[:1])
    add(bench, name, a.pages[:3])
    add(bench, "scan_3.tif", b.pages[1:])
    (early,) = (result for result in bench.results if result["candidate"] == a.candidate)
    repair(bench, early, "candidate", candidate="typed")
    bench.drop("scan_1.tif", a.pages[:3])
    assert sorted(outline(bench.settle())) == [*whole(b), ("typed", "complete", 4)]
    assert files_of(bench.results)["typed"] == ["scan_1.tif"] * 3 + ["scan_2.tif"]
    assert early["id"] in {result["id"] for result in bench.results}
    assert len(bench.filed()) == 2


@pytest.mark.parametrize("written", ["in pieces", "page by page", "page by page, all after the copy"])
def test_copy_that_is_whole_before_its_file_does_not_join_two_peoples_pages(bench, a, b, written):
    middle = a.pages[2:] + b.pages[:2]
    add(bench.start(), "scan_1.tif", a.pages[:2])
    (add if written == "page by page" else begin)(bench, "scan_2.tif", middle[:1])
    add(bench, "scan_3.tif", b.pages[2:])
    add(bench, "copy.tif", middle)
    if "after" in written:
        add(bench, "scan_2.tif", middle[:2])
    bench.drop("scan_2.tif", middle)
    assert sorted(outline(bench.settle())) == sorted(whole(a, b))


def test_copy_of_a_file_that_stays_cut_off_gives_its_pages_to_no_neighbour(bench, a, b):
    begin(bench.start(), "scan_1.tif", a.pages[2:])
    add(bench, "scan_2.tif", b.pages[:2])
    add(bench, "scan_1 - Copy.tif", a.pages[2:])
    assert outline(bench.results) == [(b.candidate, "incomplete", 2), (None, "erroneous", 2)]


@pytest.mark.parametrize("name", ["Copy of scan_2.tif", "backup.tif"])
def test_copy_that_lies_first_in_a_backlog_does_not_join_two_peoples_pages(bench, a, b, booklet, name):
    middle = a.pages[2:] + booklet(3).pages + b.pages[:2]
    backlog = {name: middle, "scan_1.tif": a.pages[:2], "scan_2.tif": middle, "scan_3.tif": b.pages[2:]}
    for second, file in enumerate(backlog.items()):
        os.utime(bench.drop(*file), (1e9 + second,) * 2)
    complete = [result for result in bench.start().settle() if result["status"] == "complete"]
    assert sorted(outline(complete)) == (sorted(whole(a, b, booklet(3))) if "scan_2" in name else [])


def test_file_that_comes_again_under_a_shorter_name_keeps_its_place(bench, a, b, booklet):
    middle = a.pages[2:] + b.pages[:2]
    bench.start()
    for name, sheets in [("scan_1", a.pages[:2]), ("scan_2 (1)", middle), ("scan_3", b.pages[2:])]:
        add(bench, f"{name}.tif", sheets)
    add(bench, "other.tif", booklet(3).pages)
    before = files_of(bench.settle())
    bench.drop("scan_2.tif", middle)
    assert files_of(bench.settle()) == before


def test_stop_amid_the_hand_over_loses_nothing(bench, a, monkeypatch):
    def fail_after(*arguments, hand_over=pages.hand_over):
        hand_over(*arguments)
        raise SystemExit

    begin(bench.start(), "scan_1.tif", a.pages[:3])
    add(bench, "scan_2.tif", a.pages[3:])
    add(bench, "copy.tif", a.pages[:3])
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(pages, "hand_over", fail_after)
        bench.drop("scan_1.tif", a.pages[:3])
        bench.settle()
    assert outline(bench.start().settle()) == whole(a)
