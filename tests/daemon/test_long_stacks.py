"""The daemon assembles a stream a stretch at a time. That must give what assembling it whole does."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daemon.stages import cutting, grouping
from daemon.store import in_memory, pages, runs, scans, tests
from pipeline.assembly import Position
from pipeline.results import result_of
from tests.assembly.desk import assemble, booklets, ink_by_name, pages_of, records, sheet, stacks


def file_by_file(files, exam, may_wait=False, same_feed=()):
    db = in_memory()
    read = pages_of(files)
    for place in range(1, len(files) + 1):
        columns = {"name": f"scan_{place}.tif", "path": b"", "inode": "", "modified": 0, "state": "whole"}
        scans.insert(db, "", place, follows=place > 1, since_last=place in same_feed, **columns)
        for page in (page for page in read if page.position.scan == place):
            pages.put(db, page)
        with ink_by_name():
            ((_, *changed),) = scans.first_uncut(db)
            cutting.cut_again(db, exam, "", Position(*changed), cutting.STREAM_END, may_wait and place < len(files))
            while grouping.regroup(db, exam):
                pass
    return list(tests.all_current(db))


def at_once(files, exam, same_feed=()):
    return [result_of(test, test.exam and exam["X"].pack) for test in assemble(files, exam, same_feed)]


def people(count):
    return map(chr, range(0x4E00, 0x4E00 + count))


def in_order(results):
    return sorted((result | {"id": "", "revision": 0} for result in results), key=lambda result: str(result["pages"]))


@settings(max_examples=max(150, settings().max_examples))
@given(st.one_of(stacks(most=12), stacks(copies=True)), st.booleans(), st.sets(st.integers(1, 24)))
def test_a_stretch_at_a_time_gives_what_the_whole_stack_does(stack, may_wait, same_feed):
    with mock.patch.object(cutting, "LOOK_BACK_PAGES", 3), mock.patch.object(grouping, "BATCH", 2):
        found = file_by_file(stack.files, stack.exam, may_wait, same_feed)
    assert in_order(found) == in_order(at_once(stack.files, stack.exam, same_feed))


@pytest.mark.parametrize(
    ("first", "each", "last", "pages"),
    [
        pytest.param("A1 A2 B2", "12", "Z1", 2, id="two lost pages, or a turn"),
        pytest.param("A1", "21", "Z1 Z2", 2, id="a lone cover, or a reversed stack"),
        pytest.param("A3 A4", "1234", "Z1 Z2", 4, id="two lost sheets, or sheets in reverse order"),
    ],
)
def test_mishaps_further_apart_than_the_look_back_are_judged_together(first, each, last, pages):
    between = [" ".join(who + page for page in each) for who in people(2 * cutting.LOOK_BACK_PAGES // pages)]
    files = records(" | ".join([f"{first} {between[0]}", *between[1:], last]))
    assert in_order(file_by_file(files, booklets(pages))) == in_order(at_once(files, booklets(pages)))


def test_booklets_after_a_lost_cover_are_not_doubted_whenever_the_next_is_half_scanned():
    files = records("X3 | X4 | " + " | ".join(who + page for who in people(20) for page in "1234"))
    results = file_by_file(files, booklets(), may_wait=True)
    assert max(result["revision"] for result in results[3:]) <= 4  # one for each page
    assert [result["status"] for result in results[1:]] == ["complete"] * 20


def test_work_for_a_file_does_not_grow_with_the_stream():
    files = records(" | ".join(f"{who}1 {who}2 {who}3 {who}4" for who in people(60)))
    with mock.patch.object(runs, "stretch", wraps=runs.stretch) as stretch:
        results = file_by_file(files, booklets())
    assert [(result["status"], result["revision"]) for result in results] == [("complete", 1)] * 60
    assert stretch.call_args.args[2] == Position(60 - cutting.LOOK_BACK_PAGES // 4, 0)


def test_files_that_end_within_a_booklet_do_not_have_the_whole_stream_cut_again():
    row = [sheet(who, page) for who in people(100) for page in range(1, 5)]
    with mock.patch.object(runs, "stretch", wraps=runs.stretch) as stretch:
        results = file_by_file([row[start : start + 50] for start in range(0, len(row), 50)], booklets())
    assert ([result["status"] for result in results], stretch.call_count) == (["complete"] * 100, 8)


def test_a_long_file_stays_out_of_step_when_the_next_one_comes():
    reversed_sheets = " ".join(f"{who}3 {who}4 {who}1 {who}2" for who in people(40))
    results = file_by_file(records(f"{reversed_sheets} | A1 A2 A3 A4 | B1 B2 B3 B4"), booklets())
    assert [result["status"] for result in results].count("complete") == 2
