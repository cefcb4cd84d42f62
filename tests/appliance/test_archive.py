"""An exam goes to the office as an archive, is shown there when the box is gone, and is purged only then."""

import io
import re
import shutil
from html import unescape

import pypdfium2
import pytest
from playwright.sync_api import expect

from daemon.config import Connection
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.office.fleet import fleet
from daemon.office.pages import create_app
from daemon.office.store import boxes
from daemon.store import batches, holdings
from daemon.store.backlog import backlog
from daemon.sync.messages import Counts
from daemon.trials.office import FleetBroker, Office
from daemon.trials.rig import PATIENCE_SECONDS
from tests.appliance.test_backup import results, rewritten, smuggle
from tests.daemon import room
from tests.daemon.bench import add_account, outline, sign_in, whole
from tests.daemon.test_desk import item, repair, settle
from tests.office.desk import OfficeThread, gradebox, held
from tests.office.test_pages import signed_in

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture(scope="module")
def science(small_pack):
    return room.write(small_pack, "1000011").scanned()


@pytest.fixture
def site(bench, enrol, a, b, small_exam, sample_exam):
    """An enrolled box with no network. It has a corrected test, a void one, and a stray sheet between them."""
    gradebox("setup", "--data", bench.data, enrol("room-12"))
    enrolment = bench.data / "enrolment.toml"
    enrolment.write_text(re.sub(r"(?m)^broker.*", "", enrolment.read_text()))
    bench.start(exams=[sample_exam, small_exam], remove_after_seconds=0.1)
    scan(bench, "1.tif", [*a.pages, room.stray_sheet(), *b.pages])
    first, _, second = bench.results
    assert settle(bench.admin, item(bench.admin, first, "q1"), []).status_code == 200
    repair(bench, second, "void")
    bench.settle()
    return bench


def scan(bench, name, pages):
    path = bench.drop(name, pages)
    bench.until(lambda: not path.exists())
    return bench.settle()


def archive(bench, tmp_path, exam="DEMO"):
    file = tmp_path / f"{exam}-{len(list(tmp_path.iterdir()))}.zip"
    file.write_bytes(bench.admin.get(f"/exam/archive.zip?exam={exam}").data)
    return file


def hand_in(folder, file, *options):
    return gradebox("fleet", "import", "--data", folder.root, file, *options).split()[-1]


def post(bench, deed, exam="DEMO", **form):
    return unescape(bench.admin.post(f"/exam/{deed}?exam={exam}", data=form).text)


def test_the_office_answers_an_appeal_after_the_box_is_gone(site, folder, tmp_path, a, broker, chromium, sample_exam):
    before, file = site.results, tmp_path / "demo.zip"
    gradebox("archive", "--data", site.data, file)
    site.stop(), shutil.rmtree(site.data)
    assert hand_in(folder, file) == hand_in(folder, file)
    assert sorted(held(folder), key=str) == sorted((each | {"device": "room-12"} for each in before), key=str)
    assert "all held" in gradebox("fleet", "status", "--data", folder.root)

    (pack := shutil.copytree(sample_exam, tmp_path / "pack")).joinpath("key.csv").write_text(
        "field,answer,points\nq1,A,7"
    )
    gradebox("fleet", "publish", "--data", folder.root, pack)
    add_account(folder.root, "admin")
    with Office(folder.root, "--broker", broker.url) as office:
        page, failures = chromium.new_page(), []
        page.on("response", lambda response: response.status >= 400 and failures.append(response.url))
        sign_in(page, office.url, "admin")
        page.get_by_role("link", name="Tests").click()
        page.get_by_label("Candidate's id").fill(a.candidate[:4])
        page.keyboard.press("Enter")
        page.wait_for_url("**/tests?q=*")
        page.get_by_role("link", name=a.candidate).click()
        expect(page.locator("#score")).to_have_text("0 of 7")
        expect(page.locator("#pages svg image")).to_have_count(len(a.pages))
        expect(page.locator("#answers")).to_contain_text("Settled by admin")
        expect(page.locator("#history .history")).to_contain_text("admin")
        assert page.locator("main button").count() == 0
        with page.expect_download() as download:
            page.get_by_role("link", name="Annotated PDF").click()
        assert len(pypdfium2.PdfDocument(io.BytesIO(download.value.path().read_bytes()))) > len(a.pages)
        assert failures == []


def test_only_a_whole_archive_of_an_enrolled_box_is_taken(site, folder, tmp_path):
    def raise_a_count(files):
        files["manifest.json"] = files["manifest.json"].replace(b'"complete": 1', b'"complete": 2')

    file, importing = archive(site, tmp_path), ("fleet", "import", "--data", folder.root)
    (scan_name,) = (f"scans/{path.parent.name}/{path.name}" for path in site.data.glob("scans/*/*"))
    faults = [
        (lambda files: files.update({scan_name: files[scan_name][:-1]}), "damaged or was changed"),
        (lambda files: files.pop(scan_name), "cut off, damaged"),
        (lambda files: files.pop("manifest.sig"), "signature does not fit"),
        (raise_a_count, "signature does not fit"),
        (smuggle("../outside"), "not the archive of an exam"),
    ]
    for change, wanted in faults:
        assert wanted in gradebox(*importing, rewritten(file, change), code=6)
    gradebox("fleet", "revoke", "--data", folder.root, "room-12")
    assert "--trust" in gradebox(*importing, file, "--trust", "0" * 24, code=6)
    assert (held(folder), list(folder.archives.iterdir())) == ([], [])
    hand_in(folder, file, "--trust", re.search(r"key <code>(\w+)", site.admin.get("/exam/archive?exam=DEMO").text)[1])
    assert len(held(folder)) == 2

    (site.data / scan_name).write_bytes(b"rot")
    assert "is damaged" in gradebox("archive", "--data", site.data, tmp_path / "rotten.zip", code=6)
    assert not list(tmp_path.glob("*rotten*"))


def test_a_purge_waits_for_the_code_of_the_exam_as_it_is_now(site, folder, tmp_path, science, booklet):
    science_result = scan(site, "2.tif", science)[-1]
    before, clerk = results(site.data), site.sign_in("clerk")
    assert [clerk.get("/exam/archive.zip?exam=DEMO").status_code, clerk.post("/exam/purge?exam=DEMO").status_code] == [
        403
    ] * 2
    assert "DEMO is not closed. The office has not confirmed" in post(site, "purge")
    older = archive(site, tmp_path)
    code = hand_in(folder, older)
    assert "is mistyped" in post(site, "confirm", code=code[:-1])
    assert "The office holds all" in post(site, "confirm", code=code.upper())
    assert results(site.data) == before

    settle(site.admin, item(site.admin, site.results[0], "q1"), ["B"])
    post(site, "close", reason="Enough")
    site.settle()
    assert "has changed since the archive" in post(site, "purge")
    post(site, "confirm", code=hand_in(folder, archive(site, tmp_path)))
    assert "Purged DEMO: 3 tests" in post(site, "purge")
    assert (site.settle(), len(site.filed()), len(list(site.data.glob("scans/*/*")))) == ([science_result], 1, 1)
    assert site.db.execute("pragma foreign_key_check").fetchall() == []
    site.db.execute("pragma wal_checkpoint(truncate)")
    assert booklet(1).candidate.encode() not in (site.data / "gradebox.db").read_bytes()
    assert {site.admin.get(path).status_code for path in ("/", "/history", "/scanner", "/exam/archive?exam=DEMO")} == {
        200
    }

    hand_in(folder, archive(site, tmp_path, "SCI"))
    assert "all held" in gradebox("fleet", "status", "--data", folder.root) and len(held(folder)) == 3
    assert outline(scan(site, "3.tif", booklet(3).pages))[1:] == whole(booklet(3))


def test_a_purge_frees_a_full_disk_though_scans_wait_for_room(site, folder, tmp_path, science, monkeypatch):
    monkeypatch.setattr(DataFolder, "room", lambda *_: 0 if any(site.data.glob("scans/*/*")) else 1 << 30)
    site.drop("2.tif", science)
    site.until(lambda: "The disk is full" in site.alarms and backlog(site.db)["files"])
    post(site, "close", reason="No room")
    post(site, "confirm", code=hand_in(folder, archive(site, tmp_path)))
    assert "Purged DEMO" in post(site, "purge")
    site.until(site.has_copied_all), monkeypatch.undo()
    assert [(each["exam"], each["status"]) for each in site.settle()] == [("SCI", "complete")]


def test_an_archive_also_delivers_the_tests_of_no_exam(site, folder, tmp_path):
    repair(site, scan(site, "elsewhere/1.tif", [room.stray_sheet()] * 2)[-1], "void")
    site.settle()
    hand_in(folder, archive(site, tmp_path))
    assert "all held" in gradebox("fleet", "status", "--data", folder.root)


def test_a_box_that_was_online_only_before_the_exam_is_judged_by_its_archive(site, folder, tmp_path):
    with folder.change() as db:
        boxes.take_counts(db, "room-12", Counts(complete=0, incomplete=0, erroneous=0, outbox=0, seal="0" * 15))
        db.execute("update boxes set seen = '2020-01-01T00:00:00+00:00'")
    hand_in(folder, archive(site, tmp_path))
    assert "all held" in gradebox("fleet", "status", "--data", folder.root)


def test_exams_that_share_a_file_go_together_and_not_while_it_is_in_the_inbox(
    site, folder, tmp_path, science, booklet, small_exam, sample_exam
):
    site.start(exams=[sample_exam, small_exam]).drop("2.tif", science + booklet(3).pages)
    site.settle()
    codes = [
        option for exam in ("DEMO", "SCI") for option in ("--code", hand_in(folder, archive(site, tmp_path, exam)))
    ]
    for exam in ("DEMO", "SCI"):
        post(site, "close", exam, reason="Enough")
    batches.expect(site.db, "", 4)
    (tmp_path / "box.toml").write_text(f'data = "{site.data}"\ninbox = "{site.inbox}"')
    purge = ("purge", "--config", tmp_path / "box.toml")
    assert "the box is running" in gradebox(*purge, "DEMO", code=6)
    site.stop()
    assert "also hold pages of SCI" in gradebox(*purge, *codes[:2], "DEMO", code=1)
    assert "2.tif is still in the inbox" in gradebox(*purge, *codes, "DEMO", "SCI", code=1)
    (site.inbox / "2.tif").unlink()
    gradebox(*purge, "DEMO", "SCI")
    assert (results(site.data), site.filed(), list(site.data.glob("scans/*/*"))) == ("", [], [])
    assert batches.tallies(site.start().db) == ({}, {})


def test_a_box_that_is_online_is_told_and_agrees_with_the_office_after_a_purge(bench, folder, tmp_path, a, b):
    def agrees():
        with folder.read() as db:
            box = fleet(db).boxes[0]
        return box.agrees and box.own == len(bench.results)

    with FleetBroker(folder.root) as broker, OfficeThread(folder.root):
        broker.enrol("room-12", bench.data)
        scan(bench.start(remove_after_seconds=0.1), "1.tif", a.pages)
        bench.until(agrees)
        before, older = held(folder), archive(bench, tmp_path)
        settle(bench.admin, item(bench.admin, bench.results[0], "q1"), [])
        post(bench, "close", reason="Enough")
        bench.until(lambda: held(folder) != before and agrees())
        before = held(folder)
        hand_in(folder, archive(bench, tmp_path)), hand_in(folder, older)
        bench.until(lambda: len(holdings.confirmations(bench.db, "DEMO")) == 2)
        assert "Purged DEMO" in post(bench, "purge")
        bench.until(agrees)
        assert (bench.results, held(folder)) == ([], before)
        scan(bench, "2.tif", b.pages)
        bench.until(lambda: len(held(folder)) == 2 and agrees())

    add_account(folder.root, "admin")
    admin = signed_in(create_app(Connection(data=folder.root), Health()), "admin")
    purged, later = admin.get("/tests/1").text, admin.get("/tests/2").text
    assert "<svg" in purged and "has changed since" not in purged and "no archive of it" in later
    assert "Only at the office" not in admin.get("/box?name=room-12").text
    assert admin.get("/tests/2/appeal.pdf").status_code == 404


def test_a_restored_box_with_no_network_still_delivers_what_is_done_on_it(site, folder, tmp_path):
    def correct(field, value):
        settle(site.admin, item(site.admin, site.results[0], field), value), site.settle()
        hand_in(folder, file := archive(site, tmp_path))
        return file

    gradebox("backup", "--data", site.data, tmp_path / "backup.zip")
    before_the_restore = correct("q1", ["A", "D"])
    site.stop()
    gradebox("restore", "--data", site.data, "--replace", tmp_path / "backup.zip")
    site.start().settle()
    correct("q2", [])
    hand_in(folder, before_the_restore)
    (first,) = (each for each in held(folder) if each["exam"])
    assert (first["answers"]["q2"]["value"], first["final"]) == ([], False)
    assert first["faults"][-1]["message"].startswith("The box's restore has lost the decision on q1.")

    correct("q1", ["A", "D"])
    assert site.results[0] | {"device": "room-12"} in held(folder)
    assert "all held" in gradebox("fleet", "status", "--data", folder.root)
