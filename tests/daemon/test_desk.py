"""Repairs, reviews and new keys through the pages' requests, on a box that the test turns."""

import io
import json
import re
import shutil
import zipfile
from functools import cache
from html import unescape

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image

from daemon.exhibits import token
from daemon.store import actions, papers, tests
from daemon.web.status import verdicts
from pipeline.authoring.packing import zipped
from pipeline.exhibits.pictures import answer_area
from pipeline.form import prepare
from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.simulator.scanner import scan
from tests.daemon import room
from tests.daemon.bench import Bench, outline
from tests.reading.test_secret_blank import without_text

A, B = "1000011", "1000022"
ADMINS = ["/accounts", "/editor/", "/editor/start", "/exam/pack.zip?exam=SCI", "/results/"]


@pytest.fixture(scope="module")
def pages(small_pack):
    return cache(lambda candidate, **how: room.write(small_pack, candidate, **how).scanned())


@pytest.fixture
def bench(tmp_path, small_exam):
    bench = Bench(tmp_path, shutil.copytree(small_exam, tmp_path / "exam")).start()
    yield bench
    bench.stop()


def repair(bench, test, do, pages=(), shape=None, **more):
    paper = papers.get(bench.db, test["id"])
    form = {"do": do, "shape": shape or paper.shape, "at": [token(paper.page(number)) for number in pages], **more}
    return unescape(bench.admin.post(f"/tests/{paper.id}/repair", data=form).text)


def undo(bench, back=1):
    bench.admin.post(f"/undo/{actions.latest(bench.db, back, 2**62)[-1].id}")
    return bench.settle()


def item(person, test, field):
    return person.get(f"/tests/{test['id']}/answer.json?field={field}").json


def settle(person, shown, value, **more):
    return person.post(
        "/review/settle", json={key: shown[key] for key in ("test", "field", "seen")} | {"value": value} | more
    )


def upload(bench, table, content, name="sent.csv"):
    return bench.admin.post("/exam/upload?exam=SCI", data={"table": table, "file": (io.BytesIO(content), name)})


def unrevised(results):
    return [result | {"revision": None} for result in results]


def test_each_repair_raises_the_revision_and_its_undoing_restores_the_test(bench, pages):
    bench.drop("1.tif", [*pages(A), *pages(B)[:2]])
    a, b = start = bench.settle()
    steps = [
        (a, {"do": "void"}, [(B, "incomplete", 2)]),
        (a, {"do": "discard", "pages": [2]}, [(A, "incomplete", 2), (B, "incomplete", 2)]),
        (a, {"do": "move", "pages": [3], "owner": B}, [(A, "incomplete", 2), (B, "complete", 3)]),
        (
            a,
            {"do": "move", "pages": [3], "target": "new"},
            [(A, "incomplete", 2), (B, "incomplete", 2), (None, "erroneous", 1)],
        ),
        (a, {"do": "candidate", "candidate": B}, [(B, "erroneous", 3), (B, "erroneous", 2)]),
        (b, {"do": "missing"}, [(A, "complete", 3), (B, "incomplete", 2)]),
    ]
    for test, how, expected in steps:
        before = papers.get(bench.db, test["id"]).result["revision"]
        assert "Undo" in repair(bench, test, **how)
        assert outline(bench.settle()) == expected
        assert unrevised(undo(bench)) == unrevised(start)
        assert papers.get(bench.db, test["id"]).result["revision"] == before + 2
    assert len(bench.filed()) == 2
    assert "has changed meanwhile" in repair(bench, a, "void", shape="an older one")


def test_a_file_that_cannot_be_read_is_not_offered_to_its_neighbour_as_an_extra_sheet(bench, pages):
    bench.start(patience_seconds=0.1).drop("1.tif", pages(A))
    bench.settle()
    bench.drop("2.tif", b"a whole stack, damaged")
    bench.until(lambda: len(bench.results) == 2)
    shown = bench.admin.get(f"/tests/{bench.settle()[1]['id']}").text
    assert ("Scan its pages again" in shown, "Attach" in shown) == (True, False)
    listed = bench.admin.get("/repair").text
    assert ("2.tif was not read" in listed, "See image" in listed) == (True, False)


def test_a_typed_id_is_on_record_and_claims_the_rescan(bench, pages, small_pack):
    bench.drop("1.tif", pages(A))
    repair(bench, bench.settle()[0], "candidate", candidate="<b>7")
    bench.drop("later/2.tif", room.write(small_pack, A).scanned(1, 2, 3))
    (result,) = bench.settle()
    assert outline([result]) == [("<b>7", "complete", 6)]
    assert result["candidate_override"].items() >= {"machine_value": A, "by": "admin"}.items()
    shown = "".join(bench.admin.get(path).text for path in ("/", "/history", f"/tests/{result['id']}", "/tests?q=<b>"))
    assert ("&lt;b&gt;7" in shown, "<b>7" in shown) == (True, False)


def test_two_people_get_different_answers_and_cannot_overwrite_each_other(bench, pages, tmp_path):
    (tmp_path / "exam/key.csv").write_text("field,answer,points\nq3,heron,1")
    bench.start().drop("1.tif", pages(A, doubtful=True))
    (result,) = bench.settle()
    ana, bo = bench.sign_in("ana"), bench.sign_in("bo")
    hands = [person.post("/review/deal", json={"tab": tab}).json["items"] for person, tab in ((ana, "a"), (bo, "b"))]
    assert hands[0][0]["field"] == "q3"  # the only one that can change the score
    assert {each["field"] for each in hands[0]}.isdisjoint(each["field"] for each in hands[1])

    seen = item(bo, result, "q1")
    assert settle(ana, seen, ["E"]).status_code == 422
    assert settle(ana, seen, ["C"]).status_code == 200
    assert "ana has settled this answer" in settle(bo, seen, ["D"]).json["error"]
    expected = {"value": ["C"], "review": False, "machine_value": seen["value"], "machine_review": True, "by": "ana"}
    assert bench.results[0]["answers"]["q1"].items() >= expected.items()


def test_a_new_key_is_shown_first_then_regrades_and_keeps_reviews(bench, pages):
    bench.drop("1.tif", pages(A))
    (first,) = bench.settle()
    settle(bench.admin, item(bench.admin, first, "q1"), ["D"])
    assert settle(bench.admin, item(bench.admin, first, "q6"), "4.5").status_code == 422
    settle(bench.admin, item(bench.admin, first, "q6"), "1,5", comment="Thin.")
    (before,) = bench.results
    refusal = upload(bench, "key.csv", b"field;answer;points\n\nq3;heron stork;1").text
    assert "sent.csv: row 3: the passage of q3 has no word 'stork'" in unescape(refusal)

    preview = upload(bench, "key.csv", b"Key\nField;Answer;Points\nQ1;d;10\nq6;;4")
    assert ("1 turn right" in preview.text, "11.5" in preview.text, bench.settle()) == (True, True, [before])
    bench.admin.post(preview.request.path)
    bench.admin.post(upload(bench, "grades.csv", b"grade,from\nFail,0\nPass,80%").request.path)
    (after,) = bench.start().settle()
    assert (after["score"], after["grade"], after["answers"]) == (11.5, "Pass", before["answers"])
    assert after["revision"] > before["revision"]
    undo(bench)
    assert unrevised(undo(bench, back=2)) == unrevised([before])


def stored(bench):
    return bench.settle(), bench.db.execute("select * from answers order by test, field").fetchall()


def derived_anew(bench):
    with bench.db.atomic():
        tests.outdate_all(bench.db, "SCI", tests.Stale.RESULT)
    return stored(bench)


def test_a_new_key_leaves_each_test_as_deriving_it_anew_would(bench, pages, tmp_path):
    bench.drop("1.tif", [*pages(A, doubtful=True), *pages(B)])
    doubts = [name for name, answer in bench.settle()[0]["answers"].items() if answer["review"]]
    header, *rows = (key := tmp_path / "exam/key.csv").read_text().splitlines()
    before = stored(bench)
    key.write_text("\n".join([header, *(row for row in rows if row.split(",")[0] not in doubts)]))
    after = stored(bench.start())
    assert all(old != new for old, new in zip((*before[0], before[1]), (*after[0], after[1]), strict=True))
    assert derived_anew(bench) == after


def test_a_new_row_for_an_essay_leaves_each_test_as_deriving_it_anew_would(bench, pages, tmp_path):
    bench.drop("1.tif", [*pages(A), *pages(B)])
    settle(bench.admin, item(bench.admin, bench.settle()[0], "q6"), "3")
    for row, too_high in (("q6,,2,", True), ("q6,,3,", False), ("q6,,1,", True), ("q6,,1,void", False)):
        (tmp_path / "exam/key.csv").write_text(f"field,answer,points,rule\n{row}")
        after = stored(bench.start())
        assert ([each["answers"]["q6"]["review"] for each in after[0]], derived_anew(bench)) == (
            [too_high, False],
            after,
        )


def test_a_new_roster_checks_again_an_id_that_is_read_from_fields(bench, pages, small_pack, tmp_path):
    exam = json.loads(small_pack.files["exam.json"]) | {"candidate": {"fields": ["q1"]}}
    (tmp_path / "exam/exam.json").write_text(json.dumps(exam))
    bench.start().drop("1.tif", pages(A))
    marked = bench.settle()[0]["candidate"]
    for roster, candidate in (("Z", None), (f"Z\n{marked}", marked)):
        (tmp_path / "exam/roster.csv").write_text(f"candidate\n{roster}")
        assert marked and bench.start().settle()[0]["candidate"] == candidate


def test_a_pack_saved_in_the_editor_is_read_again_with_reviews_and_rules_kept(bench, pages, tmp_path):
    (tmp_path / "exam/key.csv").write_text("field,answer,points,penalty\nq1,B,1,0.5")
    bench.start().drop("1.tif", pages(A))
    settle(bench.admin, item(bench.admin, bench.settle()[0], "q1"), ["D"])
    (before,) = bench.results
    bench.admin.post("/exams/edit", data={"exam": "SCI"})
    work = bench.admin.get("/editor/start").json["first"]
    work["exam"]["fields"][1]["id"] = "renamed"
    assert bench.admin.post(f"/editor/drafts/{work['draft']}/save", json=work).status_code == 200
    bench.until(lambda: "renamed" in bench.results[0]["answers"])
    (after,) = bench.settle()
    assert after["answers"]["renamed"] == before["answers"]["q2"]
    assert (after["id"], after["answers"]["q1"], after["score"]) == (before["id"], before["answers"]["q1"], -0.5)


def test_underlines_cannot_be_reviewed_away_while_the_blank_lacks_its_text(bench, pages, small_pack, tmp_path):
    first, *rest = map(Image.fromarray, without_text(small_pack.blanks[0]))
    first.save(blank := tmp_path / "exam/blank.pdf", save_all=True, append_images=rest, resolution=300)
    bench.start().drop("1.tif", pages(A, essay=False))
    (result,) = bench.settle()
    assert "q3" not in [each["field"] for each in bench.admin.post("/review/deal", json={}).json["items"]]
    assert "full blank" in settle(bench.admin, item(bench.admin, result, "q3"), []).json["error"]
    assert "for the full blank" in bench.page and "for the full blank: 1." in bench.admin.get("/exam?exam=SCI").text

    blank.write_bytes(small_pack.blanks[0])
    answer = bench.start().settle()[0]["answers"]["q3"]
    assert (tuple(answer["value"]), "by" in answer) == (room.write(small_pack, A).answers["q3"], False)
    assert "for the full blank" not in bench.page


def test_a_page_read_by_hand_stays_when_its_exam_makes_way_for_another(bench, small_pack, sample_exam):
    written = room.write(small_pack, A)
    room.crumple(written.sheets[1])
    bench.drop("1.tif", written.scanned())
    repair(bench, bench.settle()[0], "by-hand")
    before = bench.settle()
    assert outline(before) == [(A, "complete", 3)]
    assert bench.start(exams=[sample_exam]).settle() == before


def test_an_uploaded_pack_is_loaded_and_its_essay_on_two_fields_is_marked_as_one(bench, pages, small_pack):
    exam = json.loads(small_pack.files["exam.json"])
    x, y, width, height = (essay := exam["fields"].pop())["box"]
    boxes = {"top": [x, y, width, 20], "rest": [x, y + 26, width, height - 26]}
    exam["fields"] += [essay | {"id": name, "question": "q6", "box": box} for name, box in boxes.items()]
    files = {"exam.json": json.dumps(exam).encode(), "key.csv": b"field,answer,points\ntop,,2\nrest,,2"}
    bench.start(exams=[]).drop("1.tif", pages(A))
    bench.admin.post("/exams/add", data={"file": (io.BytesIO(zipped({**small_pack.files, **files})), "pack.zip")})
    assert bench.settle()[0]["answers"]["rest"]["blank"]
    (shown,) = bench.admin.post("/review/deal", json={"essays": True}).json["items"]
    assert (shown["most"], len(shown["pictures"])) == (4, 2)
    settle(bench.admin, shown, "3.5")
    assert bench.results[0]["score"] == 3.5

    files["key.csv"] = b"field,answer,points\ntop,,2\nrest,,1"
    bench.admin.post("/exams/add", data={"file": (io.BytesIO(zipped({**small_pack.files, **files})), "pack.zip")})
    assert not bench.settle()[0]["final"]
    (shown,) = bench.admin.post("/review/deal", json={"essays": True}).json["items"]
    assert (shown["most"], shown["points"]) == (3, "3.5") and "more points than the key" in shown["reason"]
    settle(bench.admin, shown, "2.5")
    assert (bench.results[0]["score"], bench.results[0]["final"]) == (2.5, True)


def test_batches_show_what_was_never_scanned_and_hold_up_the_closing(bench, pages):
    bench.admin.post("/batches", data={"name": "Envelope 2", "expected": "1"})
    bench.admin.post("/batches", data={"name": "Envelope 1", "expected": "1", "start": ""})
    bench.drop("1.tif", pages(A, essay=False))
    bench.drop("hall/1.tif", pages(B))
    assert {papers.get(bench.db, result["id"]).batch for result in bench.settle()} == {"Envelope 1", "hall"}
    bench.admin.post("/batches/void", data={"batch": "hall"})
    assert outline(bench.settle()) == [(A, "complete", 3)]

    refusal = bench.admin.post("/exam/close?exam=SCI").text
    assert ("Envelope 2 has 0 of 1 tests" in refusal, "Envelope 1" in refusal.partition("<main>")[0]) == (True, False)
    assert ("Essays to mark" in refusal, actions.closings(bench.db)) == (False, {})
    bench.admin.post("/exam/close?exam=SCI", data={"reason": "Room 2 sat no exam"})
    assert actions.closings(bench.db)["SCI"]["reason"] == "Room 2 sat no exam"
    bench.drop("2.tif", pages("1000033"))
    assert (len(bench.settle()), actions.closings(bench.db)) == (2, {})


def test_the_downloads_show_the_paper_and_what_was_made_of_it(bench, small_pack):
    written = room.write(small_pack, A)
    written.sheets[0] = np.ascontiguousarray(written.sheets[0][::-1, ::-1])
    bench.drop("1.tif", written.scanned())
    (result,) = bench.settle()
    settle(bench.admin, item(bench.admin, result, "q6"), "3", comment="<i>Clear</i>")
    with pypdfium2.PdfDocument(bench.admin.get(f"/tests/{result['id']}/appeal.pdf").data) as pdf:
        texts = [page.get_textpage().get_text_range() for page in pdf]
    assert (len(texts), A in texts[0], "<i>Clear</i>" in texts[0], "q6: marked 3/4" in texts[3]) == (
        4,
        True,
        True,
        True,
    )

    archive = zipfile.ZipFile(io.BytesIO(bench.admin.get(f"/tests/{result['id']}/pictures.zip").data))
    assert [sum(name.startswith(kind) for name in archive.namelist()) for kind in ("questions", "answers")] == [6, 10]
    crop = cv2.imdecode(np.frombuffer(archive.read("answers/page-1_q1.png"), np.uint8), 0)
    area = answer_area(field := small_pack.exam.fields[0])
    centres = {each.label: (np.subtract(each.box.centre, area[:2]) * 8).astype(int) for each in field.options}
    filled = tuple(label for label, (x, y) in centres.items() if crop[y - 12 : y + 12, x - 12 : x + 12].mean() < 110)
    assert filled == written.answers["q1"]


def test_no_page_opens_without_a_sign_in_and_some_only_for_admins(bench):
    opened = set()
    for rule in (rule for rule in bench.app.url_map.iter_rules() if not rule.endpoint.endswith("static")):
        path = re.sub(r"<any\((\w+).*?>", r"\1", rule.rule)
        method = "GET" if "GET" in rule.methods else "POST"
        if bench.web.open(re.sub(r"<.*?>", "1", path), method=method).status_code not in (302, 401):
            opened.add(rule.rule)
    assert opened == {"/", "/healthz", "/api/status", "/sign-in"}
    operator = bench.sign_in("op")
    assert {(operator.get(path).status_code, bench.admin.get(path).status_code) for path in ADMINS} == {(403, 200)}
    changes = ["/exam/upload?exam=SCI", "/exams/add", "/batches/void", "/accounts", "/editor/drafts"]
    assert {operator.post(path).status_code for path in changes} == {403}


@pytest.mark.parametrize(
    ("essay", "grey", "bilevel", "blank"),
    [(False, 0, True, True), (False, 0, False, True), ("no", 0, True, False), ("ice", 185, False, False)],
)
def test_an_essay_is_blank_only_if_nothing_is_written(small_pack, essay, grey, bilevel, blank):
    sheet = room.write(small_pack, A, essay=essay, grey=grey).sheets[2]
    (record,) = read_frame(
        Raster(scan(sheet, np.random.default_rng(1), dpi=200, bilevel=bilevel)), [prepare(small_pack)]
    )
    assert (record.readings["q6"].value, record.readings["q6"].blank) == (None, blank)


def test_the_status_says_what_to_do(bench):
    now = bench.web.get("/api/status").json
    assert (list(verdicts(now, False, 0, 0)), now["safe_to_switch_off"]) == ([], True)
    glass, office = verdicts(now | {"outbox": 312}, True, 7300, 0)
    assert (glass.headline, office.headline) == ("Clean the glass", "No contact with the office for 2 hours")
    assert office.advice.startswith("312 results are safe here")
