"""How real scanners and real folders behave."""

import errno
import hashlib
import io
import os
import shutil

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from daemon.intake import copying, watcher
from daemon.trials.stacks import tiff
from tests.daemon.bench import faults, outline, whole


def test_file_written_page_by_page_adds_only_its_new_pages(bench, a, b):
    bench.start()
    pages = a.pages + b.pages
    bench.drop("scan.tif", pages[:1])
    (first,) = bench.settle()
    for count in (3, 5, 8):
        bench.drop("scan.tif", pages[:count])
        bench.settle()
    assert outline(bench.results) == whole(a, b)
    assert (first["status"], first["id"]) == ("incomplete", bench.results[0]["id"])
    assert len(list(bench.data.glob("scans/*/*"))) == 1
    assert [path.parent.name for path in bench.filed()] == ["complete"] * 2


@pytest.mark.parametrize("written", ["nothing", "half", "half of reserved space"])
def test_half_written_file_waits_and_is_read_when_whole(bench, a, written):
    content = tiff(a.pages)
    half = content[: len(content) // 2]
    bench.start()
    bench.drop("scan.tif", {"nothing": b"", "half": half}.get(written, half.ljust(len(content), b"\0")))
    bench.until(lambda: bench.has_tried("scan.tif"))
    assert bench.results == []
    bench.drop("scan.tif", content)
    assert outline(bench.settle()) == whole(a)


def test_file_that_stays_cut_off_is_erroneous_and_mends_when_the_rest_comes(bench, a):
    content = tiff(a.pages)
    bench.start(patience_seconds=0.3).drop("scan.tif", content[: len(content) // 2])
    (broken,) = bench.settle()
    assert (broken["exam"], broken["status"], faults(broken)) == (None, "erroneous", ["unreadable-file"])
    assert [path.read_bytes() for path in bench.filed()] == [content[: len(content) // 2]]
    bench.drop("scan.tif", content)
    assert outline(bench.settle()) == whole(a)
    assert [path.parent.name for path in bench.filed()] == ["complete"]


def test_cut_off_file_stays_a_problem_when_another_scan_takes_its_name(bench, a, b):
    bench.start(patience_seconds=0.3).drop("scan.tif", tiff(a.pages)[:20_000])
    bench.settle()
    bench.drop("scan.tif", b.pages)
    assert outline(bench.settle()) == [(None, "erroneous", 1), *whole(b)]


def test_file_that_breaks_off_after_whole_pages_is_not_taken_for_a_shorter_one(bench, a, b):
    bench.start(patience_seconds=0.3).drop("scan.tif", a.pages)
    bench.settle()
    bench.drop("scan.tif", tiff(a.pages + b.pages[:1])[:-2000])
    assert outline(bench.settle()) == [*whole(a), (None, "erroneous", 1)]


def test_locked_file_is_reported_and_read_once_it_is_released(bench, a, monkeypatch):
    def open_unless_locked(path, *more, os_open=os.open, **options):
        if str(path).endswith("scan.tif"):
            raise OSError(errno.EBUSY, "Device or resource busy")
        return os_open(path, *more, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", open_unless_locked)
        bench.start(patience_seconds=0.3).drop("scan.tif", a.pages)
        (locked,) = bench.until(lambda: bench.results)
        bench.turn_for(2.5)  # it is tried again and again
        assert (bench.results, "resource busy" in locked["faults"][0]["message"]) == ([locked], True)
    bench.until(lambda: outline(bench.results) == whole(a))


def test_inbox_that_may_not_be_written_keeps_its_files_and_counts_them_once(bench, a, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(type(bench.inbox), "rename", refuse)
    bench.start(remove_after_seconds=0.1).drop("scan.tif", a.pages)
    bench.until(lambda: bench.alarms == ["Scans cannot be removed from the inbox"])
    assert outline(bench.start().settle()) == whole(a)


def test_two_empty_files_are_two_lost_scans(bench):
    bench.start(patience_seconds=0.3)
    bench.drop("scan_1.tif", b""), bench.drop("scan_2.tif", b"")
    assert [faults(result) for result in bench.settle()] == [["unreadable-file"]] * 2


def test_no_test_runs_on_across_an_unfinished_file(bench, a, b):
    bench.start()
    bench.drop("scan_1.tif", a.pages[:2]), bench.drop("scan_2.tif", b"II*\0"), bench.drop("scan_3.tif", b.pages[2:])
    bench.until(lambda: len(bench.results) == 2)
    assert outline(bench.results) == [(a.candidate, "incomplete", 2), (None, "erroneous", 2)]
    bench.drop("scan_2.tif", a.pages[2:] + b.pages[:2])
    assert outline(bench.settle()) == whole(a, b)


def test_file_that_vanishes_unfinished_is_reported(bench, a):
    path = bench.start().drop("scan.tif", tiff(a.pages)[:5000])
    bench.until(lambda: bench.has_tried("scan.tif"))
    path.unlink()
    bench.until(lambda: bench.events)
    assert "scan.tif vanished" in bench.page
    assert bench.settle() == []


def test_names_reused_for_every_scan(bench, a, b):
    bench.start()
    for pages in (a.pages[:3], a.pages[3:] + b.pages[:1], b.pages[1:]):
        bench.drop("SCN_0001.tif", pages)
        bench.settle()
    assert outline(bench.results) == whole(a, b)


def test_scanner_that_takes_the_first_free_number_does_not_swap_two_peoples_pages(bench, a, b, booklet):
    def scan(pages):
        name = next(name for n in range(1, 9) if not (bench.inbox / (name := f"SCN_{n:04}.tif")).exists())
        bench.drop(name, pages), bench.settle()
        return name

    def an_hour_later_for(*names):
        for file in (bench.box._sightings.files[name] for name in names):
            file.changed_at = file.next_try = file.changed_at - 3600
        bench.turn_for(1)

    bench.start()
    c = booklet(3)
    oldest, older = scan(c.pages[:1]), scan(c.pages[1:3])
    an_hour_later_for(oldest)
    scan(c.pages[3:])
    front = scan(a.pages[:2])
    an_hour_later_for(older)
    rest, _ = scan(a.pages[2:] + b.pages[:2]), scan(b.pages[2:])
    assert outline(bench.results) == whole(c, a, b)
    assert [page["file"] for page in bench.results[1]["pages"]] == [front, front, rest, rest]
    an_hour_later_for(*(path.name for path in bench.inbox.iterdir()))
    bench.until(lambda: not any(bench.inbox.iterdir()))


def test_same_bytes_dropped_twice_count_once(bench, a):
    bench.start().drop("scan_1.tif", a.pages[:2])
    bench.settle()
    for name in ("copy of scan_1.tif", "elsewhere/scan_1.tif", "scan_1.tif"):
        bench.drop(name, a.pages[:2])
        (result,) = bench.settle()
    assert result["revision"] == 1
    bench.drop("scan_2.tif", a.pages[2:])
    assert outline(bench.settle()) == whole(a)


def test_same_file_written_again_page_by_page_counts_once(bench, a):
    bench.start().drop("first.tif", a.pages)
    before = bench.settle()
    for count in (1, 3, 4):
        bench.drop("second.tif", a.pages[:count])
        assert bench.settle() == before


def test_mounted_share_that_gives_no_events(bench, a, monkeypatch):
    monkeypatch.setattr(watcher.Watcher, "on_any_event", lambda *_: None)
    bench.start().turn_for(0.3)
    bench.drop("scan.tif", a.pages)
    assert outline(bench.settle()) == whole(a)


def test_events_hurry_the_listing(bench, a):
    bench.start(poll_seconds=3600).turn_for(0.5)
    bench.drop("room/scan.tif", a.pages)
    assert outline(bench.settle()) == whole(a)


def test_share_drops_and_returns(bench, a, b, tmp_path):
    bench.start().drop("scan_1.tif", a.pages)
    (before,) = bench.settle()
    away = bench.inbox.rename(tmp_path / "away")
    bench.until(lambda: bench.alarms == ["The inbox cannot be reached"])
    assert "The inbox cannot be reached" in bench.page
    shutil.copytree(away, tmp_path / "back").rename(bench.inbox)  # every file looks new
    bench.drop("scan_2.tif", b.pages)
    assert outline(bench.settle()) == whole(a, b)
    assert (bench.results[0], bench.alarms) == (before, [])


def test_share_that_is_unmounted_is_not_an_empty_inbox(bench, a, mounted):
    with mounted(bench.inbox, 4):
        bench.start()
    bench.until(lambda: bench.alarms == ["The inbox cannot be reached"])
    with mounted(bench.inbox, 4):
        bench.drop("scan.tif", a.pages)
        assert (outline(bench.settle()), bench.alarms) == (whole(a), [])


def test_files_that_arrived_during_a_restart_are_read_and_old_ones_are_not(bench, a, b):
    bench.start().drop("scan_1.tif", a.pages + b.pages[:1])
    before, _ = bench.settle()
    bench.stop()
    bench.drop("scan_2.tif", b.pages[1:])
    assert outline(bench.start().settle()) == whole(a, b)
    assert (bench.results[0], bench.events) == (before, [])


def test_temporary_names_are_followed_and_litter_is_ignored(bench, a):
    bench.start(patience_seconds=0.2)
    for litter in ("Thumbs.db", "._scan.tif", "@eaDir/scan.tif/thumb.txt", ".DS_Store"):
        bench.drop(litter, b"litter")
    bench.drop("notes.docx", b"text")
    temporary = bench.drop("scan.ti~", a.pages)
    bench.until(lambda: bench.box.health.skipped == ("notes.docx", "scan.ti~"))
    assert bench.results == []
    temporary.rename(bench.inbox / "scan.tif")
    assert outline(bench.settle()) == whole(a)
    assert bench.box.health.skipped == ("notes.docx",)
    assert "notes.docx" in bench.page


def test_file_that_is_renamed_and_then_grows(bench, a):
    path = bench.start().drop("scanning.tif", a.pages[:2])
    bench.settle()
    path.rename(bench.inbox / "done.tif").write_bytes(tiff(a.pages))
    assert outline(bench.settle()) == whole(a)


def test_page_jpegs_later_merged_into_a_pdf_count_once(bench, a, tmp_path, monkeypatch):
    monkeypatch.setattr("reportlab.rl_config.useA85", 0)
    bench.start()
    pdf = Canvas(str(tmp_path / "merged.pdf"), pagesize=(595, 842))
    for number, page in enumerate(a.pages):
        Image.open(io.BytesIO(page)).convert("L").save(tmp_path / f"page_{number}.jpg")
        pdf.drawImage(shutil.copy(tmp_path / f"page_{number}.jpg", bench.inbox), 0, 0, 595, 842)
        pdf.showPage()
    pdf.save()
    before = bench.settle()
    shutil.copy(tmp_path / "merged.pdf", bench.inbox)
    assert (outline(before), bench.settle()) == (whole(a), before)


def test_page_10_does_not_sort_before_page_2_in_a_backlog(bench, a, b, booklet):
    pages = dict(enumerate(a.pages + b.pages + booklet(3).pages, 1))
    for number in sorted(pages, key=str):
        bench.drop(f"page{number}.tif", pages[number])
    assert outline(bench.start().settle()) == whole(a, b, booklet(3))


def test_folder_copied_slowly_in_the_order_of_the_alphabet(bench, a, b):
    bench.start()
    pages = dict(enumerate(a.pages + b.pages, 5))
    for number in sorted(pages, key=str):
        bench.drop(f"page{number}.tif", pages[number])
        bench.settle()
    assert sorted(outline(bench.results)) == sorted(whole(a, b))


def test_two_scanners_in_their_own_folders_are_separate_streams(bench, a, b):
    bench.start()
    for name, pages in [("a/1", a.pages[:2]), ("b/1", b.pages[:2]), ("a/2", a.pages[2:]), ("b/2", b.pages[2:])]:
        bench.drop(f"{name}.tif", pages)
        bench.settle()
    assert outline(bench.results) == whole(a, b)
    assert {page["file"] for page in bench.results[1]["pages"]} == {"b/1.tif", "b/2.tif"}


def test_late_file_does_not_run_on(bench, a):
    bench.start(run_on_seconds=0.2).drop("scan_1.tif", a.pages[:2])
    bench.settle()
    bench.turn_for(0.4)
    bench.drop("scan_2.tif", a.pages[2:])
    assert outline(bench.settle()) == [(a.candidate, "incomplete", 2), (None, "erroneous", 2)]


def test_late_file_in_a_backlog_does_not_run_on(bench, a):
    os.utime(bench.drop("scan_1.tif", a.pages[:2]), (1000, 1000))
    os.utime(bench.drop("scan_2.tif", a.pages[2:]), (9000, 9000))
    assert outline(bench.start().settle()) == [(a.candidate, "incomplete", 2), (None, "erroneous", 2)]


def test_file_leaves_the_inbox_late_and_only_for_a_sound_copy(bench, a):
    path = bench.start().drop("scan.tif", a.pages)
    content, before = path.read_bytes(), bench.settle()
    assert path.exists()
    copy = bench.box.folder.scan(hashlib.sha256(content).hexdigest())
    copy.write_bytes(content[:-1])
    bench.start(remove_after_seconds=0.2).until(lambda: not any(bench.inbox.iterdir()))
    assert (copy.read_bytes(), bench.settle()) == (content, before)


def test_scan_that_overwrites_a_file_just_as_it_is_removed_survives(tmp_path, monkeypatch):
    path, copy = tmp_path / "scan.tif", tmp_path / "copy"
    path.write_bytes(b"old"), copy.write_bytes(b"old")
    rename = type(path).rename
    monkeypatch.setattr(type(path), "rename", lambda self, new: self.write_bytes(b"a new scan") and rename(self, new))
    copying.remove(path, copy, hashlib.sha256(b"old").hexdigest())
    assert [file.read_bytes() for file in tmp_path.glob("*.tif")] == [b"a new scan"]


def test_names_stay_text(bench, a):
    bench.start().drop(os.fsdecode(b"<img src=x>'; drop table scans; \n\xff.tif"), a.pages[:3])
    assert bench.settle()[0]["pages"][0]["file"] == "<img src=x>'; drop table scans; \n\\xff.tif"
    assert "&lt;img src=x&gt;" in bench.page
    assert "<img src=x>" not in bench.page
