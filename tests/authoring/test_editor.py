import io
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from flask import Flask
from playwright.sync_api import expect

from daemon.editor import Editor
from daemon.editor.alone import create_app
from pipeline.authoring.packing import zipped
from pipeline.pack import load_pack
from pipeline.pack.key import score
from pipeline.simulator.paper import fill_in
from tests.packs.test_scoring import workbook

OWN = {"X-Gradebox-Editor": "1"}
PATIENCE_MS = 90_000


@contextmanager
def editor_in_browser(chromium, *options):
    command = [sys.executable, "-m", "daemon", "zone", "--edit", "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page, errors = chromium.new_page(viewport={"width": 1400, "height": 1500}), []
            page.on("pageerror", errors.append)
            page.set_default_timeout(PATIENCE_MS)
            page.goto(re.search(r"http://\S+", server.stdout.readline())[0])
            yield Person(page)
            assert errors == []
            page.close()
        finally:
            server.send_signal(signal.SIGTERM)


class Person:
    """Works the editor by mouse and keyboard, aiming in millimetres."""

    def __init__(self, page):
        self.page = page

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.press(button)
        chooser.value.set_files(path)

    def type(self, name, text):
        self.page.get_by_label(name, exact=True).fill(text)
        self.page.keyboard.press("Enter")

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE_MS)

    def zone(self, name):
        return self.page.locator(f'.zone[data-id="{name}"]')

    def drag(self, number, start, end):
        sheet = self.page.locator(f'svg[data-page="{number}"]')
        sheet.evaluate("sheet => sheet.scrollIntoView()")
        box = sheet.bounding_box()
        places = [(box["x"] + x * box["width"] / 210, box["y"] + y * box["width"] / 210) for x, y in (start, end)]
        self.page.mouse.move(*places[0])
        self.page.mouse.down()
        self.page.mouse.move(*places[1], steps=3)
        self.page.mouse.up()

    def click(self, number, place):
        self.drag(number, place, place)

    def save(self):
        self.page.keyboard.press("Control+s")
        self.sees("#status", "Saved to")


def corners(box):
    return (box.x, box.y), (box.x + box.width, box.y + box.height)


@pytest.fixture
def folder(composed, tmp_path):
    return shutil.copytree(composed, tmp_path / "pack")


def test_from_uploading_a_blank_to_a_graded_scan(chromium, composed, tmp_path, scan_to_tiff, graded):
    truth = load_pack(composed)
    fields, paper = truth.exam.field_by_id, fill_in(truth, "400123", seed=4)
    scan = scan_to_tiff(tmp_path / "scan.tif", paper.pages)
    with editor_in_browser(chromium) as person:
        person.choose("Choose files…", composed / "blank.pdf")
        person.sees("#status", "Fields found: 7.")

        person.press("Answer key")
        for name, index in [("q1", 0), ("q1", 1), ("q2a", 0), ("q2b", 2), ("q6", 0), ("q6", 2)]:
            person.click(fields[name].page, fields[name].options[index].box.centre)
        for word in ("Danube", "Rhine"):
            person.page.locator(f'[data-word="{word}"]').click()
        person.type("Points", "2")
        for name, answer in [("q4", "360"), ("q5", "C")]:
            person.click(2, fields[name].box.centre)
            person.page.keyboard.type(f"{answer}\n")

        person.choose("Try a scan…", scan)
        person.sees("#trial", "Candidate: 400123")
        person.sees("#trial", f"Score: {score(truth.key, truth.exam, paper.answers):g}")
        person.sees('.zone[data-id="q4"]', f"▸ {paper.answers['q4']}")
        with person.page.expect_download() as download:
            person.press("Download")
        download.value.save_as(tmp_path / "pack.zip")

    assert load_pack(tmp_path / "pack.zip").key == truth.key
    [result] = graded(tmp_path / "pack.zip", scan)
    assert (result["candidate"], result["status"]) == ("400123", "complete")
    assert {name: answer["value"] for name, answer in result["answers"].items()} == json.loads(
        json.dumps(paper.answers)
    )
    assert result["score"] == score(truth.key, truth.exam, paper.answers)


def test_zones_are_drawn_moved_resized_deleted_and_brought_back(chromium, folder):
    before = load_pack(folder)
    fields = before.exam.field_by_id
    with editor_in_browser(chromium, "--out", folder) as person:
        person.sees("#problems", "None found.")
        person.click(2, fields["q5"].box.centre)
        person.page.keyboard.press("Delete")
        expect(person.zone("q5")).to_have_count(0)
        person.page.keyboard.press("Control+z")
        expect(person.zone("q5")).to_have_count(1)

        x, y = fields["q4"].box.centre
        person.drag(2, (x, y), (x - 10, y))
        x, y = corners(fields["q4"].box)[1]
        person.drag(2, (x - 10, y), (x + 4, y + 2))

        person.click(1, fields["q1"].box.centre)
        person.type("Labels", "x y z")
        person.type("Name", "<b>river</b>")
        person.sees("#pages", "<b>river</b>")

        person.press("Select")
        person.drag(1, (5, fields["q2a"].box.y), corners(fields["q2b"].box)[1])
        person.press("Delete")
        person.press("Grid of options")
        person.drag(1, (100, fields["q2a"].box.y), corners(fields["q2b"].box)[1])
        person.sees("#status", "Fields added: 2.")
        person.type("Question", "cities")

        person.press("Essay")
        person.drag(2, (30, 200), (180, 250))
        person.press("Letter")
        person.drag(2, (40, 210), (52, 222))
        person.sees("#problems", "q9 and q10 overlap.")
        person.press("Undo")
        person.save()

    after = load_pack(folder)
    zones, box = after.exam.field_by_id, fields["q4"].box
    assert zones["q4"].box == pytest.approx((box.x - 10, box.y, box.width + 14, box.height + 2), abs=0.4)
    assert after.key["<b>river</b>"].answers == {frozenset("y")}
    assert [(field.id, len(field.options)) for field in after.exam.fields if field.question == "cities"] == [
        ("q7", 3),
        ("q8", 3),
    ]
    assert zones["q8"].options[2].box == pytest.approx(fields["q2b"].options[2].box, abs=0.2)
    assert (zones["q9"].type, "q10" in zones, zones["q5"]) == ("essay", False, fields["q5"])
    assert (folder / "earlier/1/key.csv").read_text().count("q2a") == 1


def test_a_fields_rules_go_with_it_when_it_is_renamed_or_found_again(chromium, folder):
    (folder / "key.csv").write_text("field,answer,points,penalty,rule\nq1,B,3,1,\nq4,360,1,,void\nq5,C,1,,\n")
    fields = load_pack(folder).exam.field_by_id
    with editor_in_browser(chromium, "--out", folder) as person:
        person.sees("#problems", "The key has no answer")
        for old, new in [("q4", "sum"), ("q5", "q4")]:
            person.click(2, fields[old].box.centre)
            person.type("Name", new)
        person.type("Penalty", "0.5")
        person.press("Grid of options")
        person.drag(1, *corners(fields["q1"].box))
        person.sees("#status", "Fields added: 1.")
        person.save()
    rows = {name: (entry.points, entry.penalty, entry.rule) for name, entry in load_pack(folder).key.items()}
    assert rows == {"q1": (3, 1, None), "sum": (1, 0, "void"), "q4": (1, 0.5, None)}


def test_a_key_that_has_only_an_essay_is_not_lost_by_saving(chromium, folder):
    exam = json.loads((folder / "exam.json").read_text())
    exam["fields"] = [{"id": "essay", "type": "essay", "page": 1, "box": [20, 150, 170, 80]}]
    (folder / "exam.json").write_text(json.dumps(exam))
    (folder / "key.csv").write_text("field,answer,points\nessay,,6\n")
    with editor_in_browser(chromium, "--out", folder) as person:
        person.type("Title", "Composition")
        person.save()
    assert load_pack(folder).key["essay"].points == 6


def test_the_key_is_taken_from_a_filled_in_sheet(chromium, folder, tmp_path, scan_to_tiff):
    (folder / "key.csv").unlink()
    pack = load_pack(folder)
    paper = fill_in(pack, None, seed=5, doubtful=True)
    with editor_in_browser(chromium, "--out", folder) as person:
        person.choose("Try a scan…", scan_to_tiff(tmp_path / "key.tif", paper.pages))
        person.press("Use as the key")
        person.sees("#status", "Blank or unclear")
        person.save()
    key = load_pack(folder).key
    assert set(key) == set(paper.answers) - set(paper.unclear)
    assert score(key, pack.exam, paper.answers) == len(key)


@pytest.fixture
def client(folder):
    return create_app(folder).test_client()


def opened(client):
    first = client.get("/start").json["first"]
    return f"/drafts/{first['draft']}", {"exam": first["exam"], "key": first["key"]}


def test_overlapping_empty_and_off_page_zones_are_reported(client):
    def problems():
        return [
            problem["message"] for problem in client.post(f"{draft}/check", json=work, headers=OWN).json["problems"]
        ]

    draft, work = opened(client)
    fields = {field["id"]: field for field in work["exam"]["fields"]}
    fields["q5"]["box"] = fields["q4"]["box"]
    fields["q6"]["options"][1]["box"] = [100, 250, 5, 5]
    fields["q3"]["box"] = [30, 262, 100, 10]
    work["exam"]["id"] = "OTHER"
    assert problems() == [
        "q4 and q5 overlap.",
        "q3 is empty: it needs a blank that has its words.",
        "q6 is empty: nothing is printed at B.",
        "The exam's id and page code do not give the printed 'GEO1/0000/1'.",
    ]
    fields["q4"]["box"] = [190, 20, 40, 10]
    assert problems() == ["q4 is partly off the page."]
    assert client.post(f"{draft}/save", json=work, headers=OWN).json == {"error": "q4 is partly off the page."}


def test_saving_an_unchanged_pack_keeps_its_version_and_roster(folder):
    (folder / "roster.csv").write_text("candidate,name\n17,A name\n")
    before, client = load_pack(folder), create_app(folder).test_client()
    draft, work = opened(client)
    assert client.post(f"{draft}/save", json=work, headers=OWN).status_code == 200
    assert load_pack(folder) == before
    assert "A name" in (folder / "roster.csv").read_text()


def test_saving_over_a_key_that_is_a_workbook_leaves_a_pack_that_loads(folder):
    (folder / "key.csv").unlink()
    (folder / "Key.xlsx").write_bytes(workbook([["field", "answer", "points"], ["q1", "B", 1 / 3]]))
    before, client = load_pack(folder), create_app(folder).test_client()
    draft, work = opened(client)
    client.post(f"{draft}/save", json=work, headers=OWN)
    assert load_pack(folder).key == before.key
    assert (folder / "earlier/1/Key.xlsx").exists()


def test_a_pack_that_is_opened_from_its_zip_is_saved_with_its_own_roster(folder, tmp_path):
    client, files = create_app(tmp_path / "new").test_client(), load_pack(folder).files
    first, _ = (
        client.post(
            "/drafts", data={"files": (io.BytesIO(zipped(files | {"roster.csv": roster})), "a.zip")}, headers=OWN
        )
        for roster in (b"candidate\n1", b"candidate\n2")
    )
    client.post(f"/drafts/{first.json['draft']}/save", json=first.json, headers=OWN)
    assert load_pack(tmp_path / "new").roster == {"1"}


def test_a_downloaded_pack_opens_again(client):
    draft, work = opened(client)
    archive = client.post(f"{draft}/download", json=work, headers=OWN).data
    again = client.post("/drafts", data={"files": (io.BytesIO(archive), "pack.zip")}, headers=OWN).json
    assert {"exam": again["exam"], "key": again["key"]} == work


def test_a_replacement_blank_must_have_the_same_pages(client, folder):
    def replace(name):
        data = {"files": (io.BytesIO((folder / name).read_bytes()), name), "replaces": json.dumps(first)}
        return client.post("/drafts", data=data, headers=OWN)

    first = client.get("/start").json["first"]
    assert replace("blank.pdf").json["pages"] == 2
    assert "The zones are for 2 pages" in replace("print.pdf").json["error"]
    assert "key.csv: the file is not a TIFF, PDF, JPEG or PNG" in replace("key.csv").json["error"]


def test_other_sites_are_refused(client, folder):
    draft, work = opened(client)
    assert client.post(f"{draft}/save", json=work).status_code == 403
    assert client.post(f"{draft}/save", json=work, headers=OWN | {"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert client.get(f"{draft}/1.png", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert client.get("/start", headers={"Host": "elsewhere.invalid"}).status_code == 400
    assert not (folder / "preview.pdf").exists()


def test_it_can_be_mounted_under_another_path():
    app = Flask(__name__)
    app.register_blueprint(Editor().blueprint(), url_prefix="/exams/editor")
    client = app.test_client()
    script = re.search(r'src="(.+?)"', client.get("/exams/editor/").text)[1]
    assert script.startswith("/exams/editor/")
    with client.get(script) as response:
        assert response.status_code == 200
    assert client.get("/exams/editor/start").json == {"saves": False, "first": None}
