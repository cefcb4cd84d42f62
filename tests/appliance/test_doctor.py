"""Each check of `gradebox doctor` finds the fault that it is for."""

import io
import os
import re
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from daemon.config import load_config
from daemon.doctor import machine, network, software
from daemon.doctor.examination import Patient
from daemon.folder import DataFolder
from daemon.trials.office import FleetBroker
from daemon.trials.rig import Daemon, wait_for
from daemon.trials.stacks import tiff
from pipeline import models
from pipeline.scans.writing import encode_page
from pipeline.simulator.scanner import scan
from tests.daemon import room
from tests.office.desk import gradebox


def said(findings):
    return "\n".join(f"{each.tone}: {each.text} {each.mend}" for each in findings)


def test_a_sound_box_passes_while_it_runs_and_keeps_its_connection(tmp_path, folder, sample_exam, a):
    box = Daemon(tmp_path, exams=[sample_exam], workers=1)
    box.data.chmod(0o700)
    (tmp_path / "trial.tif").write_bytes(tiff(a.pages))
    with FleetBroker(folder.root) as broker:
        broker.enrol("trial", box.data)
        with box:
            wait_for("the broker", lambda: box.status()["broker"] == "connected")
            report = gradebox("doctor", "--config", tmp_path / "gradebox.toml", tmp_path / "trial.tif")
            booklets = box.status()["room_booklets"]
    assert box.log.read_text().count("Connected to the broker") == 1
    passed = {"libraries", "model", "folders", "packs", "languages", "disk", "daemon", "broker", "trial"}
    assert set(re.findall(r"(?m)^ok +(\w+)", report)) >= passed and "These settings will do" in report
    assert int(re.search(r"about ([\d,]+) more", report)[1].replace(",", "")) == pytest.approx(booklets, rel=0.1)


def test_a_missing_library_is_named_with_its_package_and_the_rest_is_still_checked(tmp_path):
    (tmp_path / "pyzbar.py").write_text("raise ImportError('Unable to find zbar shared library')")
    command = [sys.executable, "-m", "daemon", "doctor", "--data", tmp_path / "none"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "apt-get install libzbar0" in done.stdout and "FAULT folders" in done.stdout


def test_a_model_that_misreads_is_found(monkeypatch):
    sound = models.load
    monkeypatch.setattr(models, "load", lambda name: replace(sound(name), alphabet=sound(name).alphabet[::-1]))
    assert "bad: A made-up booklet is misread" in said(software.model())


def test_a_lacking_language_a_faulty_pack_an_open_folder_and_a_lost_inbox(tmp_path, small_pack):
    foreign = replace(small_pack, exam=small_pack.exam.model_copy(update={"language": "eng+chi_tra"}))
    assert "apt-get install tesseract-ocr-chi-tra" in said(software.languages([foreign]))
    (tmp_path / "exams" / "broken").mkdir(parents=True)
    tmp_path.chmod(0o755)
    checks = Patient(load_config(data=tmp_path)).checks()
    assert "exam.json: the pack has no such file" in said(checks["packs"]())
    assert re.search("warning: Other users.*chmod 700.*\nbad: The inbox", said(checks["folders"]()))


def test_a_clock_that_has_lost_the_date(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0)
    assert "bad: " in said(machine.clock())


def test_the_broker_is_tried_when_no_daemon_runs(tmp_path, folder):
    with FleetBroker(folder.root) as broker:
        broker.enrol("north", tmp_path / "north")
        config = load_config(data=tmp_path / "north")
        assert "lets the box in" in said(network.broker(config, {}))
        gradebox("fleet", "revoke", "--data", folder.root, "north")
        wait_for("the refusal", lambda: "new enrolment file" in said(network.broker(config, {})))
    assert "cannot be reached. Check the cable" in said(network.broker(config, {}))

    assert "good: For https://north.local:8421/" in said(network.certificate(config))
    (config.data / "https.pem").write_text("no certificate")
    assert "bad: " in said(network.certificate(config))


@pytest.mark.parametrize(
    ("dpi", "pages", "kind", "wanted"),
    [
        (300, (0, 1, 2), "JPEG", "about 300 dpi.\n.*will do"),
        (200, (0, 1, 2), "G4", "lose pencil.*200 dpi, so more handwriting.*will do"),
        (150, (0, 1, 2), "PDF", "150 dpi, too coarse.*will not do"),
        (300, (0, 2), "G4", "every second page.*will not do"),
        (300, (), "G4", "Only 0 of 1 printed.*will not do"),
    ],
)
def test_a_trial_scan_is_judged(tmp_path, small_exam, small_pack, dpi, pages, kind, wanted):
    sheets = room.write(small_pack, "1000011").sheets
    scanned = [scan(sheets[page], np.random.default_rng(0), dpi=dpi) for page in pages]
    if kind == "G4":
        file = io.BytesIO(tiff([encode_page(page, dpi) for page in scanned] or [room.stray_sheet()]))
    else:
        first, *rest = (Image.fromarray(np.asarray(page, np.uint8) * (255 // page.max())) for page in scanned)
        how = {"format": "PDF", "resolution": dpi} if kind == "PDF" else {"format": "TIFF", "compression": "jpeg"}
        first.save(file := io.BytesIO(), save_all=True, append_images=rest, **how)
    report = said(Patient(load_config(data=tmp_path, exams=[small_exam])).trial(file))
    assert re.search(wanted, report.replace(" \n", "\n"), re.DOTALL), report


def test_the_pages_judge_the_latest_scan_and_count_the_room_by_it(bench, a, monkeypatch):
    bench.start()
    assert "Scan one filled-in booklet" in bench.admin.get("/scanner").text
    size = bench.drop("1.tif", a.pages).stat().st_size
    bench.settle()
    assert "These settings will do" in bench.admin.get("/scanner").text
    used = size + sum(path.stat().st_size for path in bench.filed())
    monkeypatch.setattr(DataFolder, "room", lambda *_: 100 * used)
    assert 50 < bench.web.get("/api/status").json["room_booklets"] <= 100
    assert "Room for only" in bench.web.get("/").text
