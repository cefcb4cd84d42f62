"""Backups of a box and an office, taken and restored while they run."""

import hashlib
import json
import shutil
import zipfile
from contextlib import suppress

import pytest

from daemon import disk
from daemon.access import Accounts
from daemon.folder import is_in_use
from daemon.keeping import backup, restoring
from daemon.trials.office import FleetBroker, Office
from daemon.trials.rig import Daemon, wait_for
from daemon.trials.stacks import Mishap, tiff, write_files
from tests.daemon.bench import PASSWORD, add_account, outline, whole
from tests.office.desk import deliver, gradebox, held, result


def results(data):
    return gradebox("results", "--data", data, "--jsonl")


def filed(data):
    return {path.name: path.read_bytes() for path in data.glob("*[es]/*.tif")}


def rewritten(file, change):
    """`change` gets the zip's files by name."""
    with zipfile.ZipFile(file) as source:
        files = {name: source.read(name) for name in source.namelist()}
    change(files)
    with zipfile.ZipFile(changed := file.with_name("changed.zip"), "w") as target:
        for name, content in files.items():
            target.writestr(name, content)
    return changed


def smuggle(name):
    def change(files):
        manifest = json.loads(files["manifest.json"])
        manifest["files"][name] = hashlib.sha256(b"x").hexdigest()
        files.update({name: b"x", "manifest.json": json.dumps(manifest)})

    return change


def test_backup_wipe_and_restore_give_identical_results(tmp_path, sample_exam, booklet):
    box, file = Daemon(tmp_path, workers=1), tmp_path / "backup.zip"
    shutil.copytree(sample_exam, box.data / "exams" / "demo")
    add_account(box.data, "ana")
    with box:
        write_files(box.inbox, booklet(1).pages + booklet(2, Mishap.NO_STICKER).pages, 3)
        wait_for("the results", lambda: box.is_done_with(2))
        before = results(box.data), filed(box.data)
        gradebox("backup", "--data", box.data, file)
    assert (len(before[1]), file.stat().st_mode & 0o077) == (2, 0)
    assert "exists already" in gradebox("backup", "--data", box.data, file, code=1)

    shutil.rmtree(box.data)
    with box:
        assert results(box.data) == ""
        gradebox("restore", "--data", box.data, file)
        wait_for("the filing", lambda: box.is_done_with(2) and box.status()["exams"])
        assert (results(box.data), filed(box.data)) == before
        assert Accounts(box.data).check("ana", PASSWORD) and "not shut down" not in box.log.read_text()
        write_files(box.inbox, booklet(3).pages, 10)
        wait_for("more", lambda: box.is_done_with(3))


def test_a_scan_that_grows_during_the_backup_is_in_it(bench, tmp_path, a, b, monkeypatch):
    def snapshot_amid_scanning(*arguments):
        monkeypatch.undo()
        bench.drop("1.tif", a.pages), bench.settle()
        named = backup._snapshot(*arguments)
        bench.drop("1.tif", a.pages + b.pages), bench.settle()
        return named

    monkeypatch.setattr(backup, "_snapshot", snapshot_amid_scanning)
    gradebox("backup", "--data", bench.start().data, tmp_path / "backup.zip")
    bench.stop()
    shutil.rmtree(bench.data), (bench.inbox / "1.tif").unlink()
    gradebox("restore", "--data", bench.data, tmp_path / "backup.zip")
    assert (outline(bench.start().settle()), len(bench.filed())) == (whole(a, b), 2)


@pytest.fixture
def saved(bench, tmp_path, a, b):
    """A backup with one test, of a box that has two by now."""
    bench.start().drop("1.tif", a.pages)
    bench.settle()
    gradebox("backup", "--data", bench.data, tmp_path / "backup.zip")
    bench.drop("2.tif", b.pages)
    bench.settle(), bench.stop()
    return tmp_path / "backup.zip"


def test_a_restore_deletes_nothing_and_a_faulty_backup_changes_nothing(bench, saved, folder, b):
    before, restore = results(bench.data), ("restore", "--data", bench.data, "--replace")
    assert "Give --replace" in gradebox(*restore[:3], saved, code=6)
    faults = [
        (lambda files: files.update({"gradebox.db": files["gradebox.db"][:-1] + b"!"}), "damaged or was changed"),
        (lambda files: files.pop("gradebox.db"), "cut off, damaged"),
        (smuggle("../outside"), "not a backup"),
        (smuggle("cache/form"), "belong in none"),
    ]
    for change, wanted in faults:
        assert wanted in gradebox(*restore, rewritten(saved, change), code=6)
    saved.with_name("short.zip").write_bytes(saved.read_bytes()[:-100])
    assert "cut off" in gradebox(*restore, saved.with_name("short.zip"), code=6)
    deliver(folder, "north", result())
    assert "is the office's" in gradebox("restore", "--data", folder.root, "--replace", saved, code=6)
    assert results(bench.data) == before

    gradebox(*restore, saved)
    (aside,) = (bench.data / "replaced").iterdir()
    assert (results(bench.data), results(aside)) == (before.splitlines(keepends=True)[0], before)
    assert tiff(b.pages) in [path.read_bytes() for path in aside.glob("scans/*/*")]


def test_a_restore_that_is_cut_short_anywhere_ends_with_the_old_or_the_new(bench, saved, tmp_path, monkeypatch):
    def install_until_the_cut(*paths):
        if next(renames, None) is None:
            raise KeyboardInterrupt
        install(*paths)

    install, old, outcomes = disk.install, results(bench.data), []
    for cut in range(14):
        data, renames = shutil.copytree(bench.data, tmp_path / str(cut)), iter(range(cut))
        with monkeypatch.context() as patch, saved.open("rb") as file, suppress(KeyboardInterrupt):
            patch.setattr(disk, "install", install_until_the_cut)
            restoring.restore(file, data, replace=True)
        restoring.finish(data)
        outcomes.append((results(data), len(list(data.glob("scans/*/*")))))
    assert outcomes == [(old, 2)] + [(old.splitlines(keepends=True)[0], 1)] * 13


def test_an_office_closes_its_database_before_a_restore_may_move_it(folder):
    in_use = []
    with folder.collecting() as db:
        db.close = lambda close=db.close: (in_use.append(is_in_use(folder.root)), close())
    assert in_use == [True]


def test_a_running_office_is_restored_with_its_authority_and_its_boxes(folder, tmp_path):
    with FleetBroker(folder.root) as broker, Office(folder.root) as office:
        broker.enrol("north", tmp_path / "north")
        deliver(folder, "north", result("one"))
        before = held(folder), (folder.root / "broker" / "passwords").read_text()
        gradebox("backup", "--data", folder.root, tmp_path / "backup.zip")
        deliver(folder, "north", result("two", candidate="008"))
        gradebox("restore", "--data", folder.root, "--replace", tmp_path / "backup.zip")
        office.wait_until_up()
        assert (held(folder), (folder.root / "broker" / "passwords").read_text()) == before
