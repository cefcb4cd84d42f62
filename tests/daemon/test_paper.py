"""What people do with the paper, from the image to the stored result and the filed TIFF."""

import io
import json
import shutil

import cv2
import numpy as np
import pytest

from daemon.trials.stacks import DPI, Mishap
from pipeline.form import prepare
from pipeline.pack import load_pack
from pipeline.page import read_frame
from pipeline.scans import open_scan
from pipeline.scans.writing import encode_page
from pipeline.simulator.paper import fill_in
from pipeline.simulator.pen import PAPER_PX_PER_MM
from pipeline.simulator.sample import write_sample_pack
from pipeline.simulator.scanner import scan
from tests.daemon.bench import faults, outline, whole


def scan_all(sheets, seed=7, dpi=DPI):
    rng = np.random.default_rng(seed)
    return [encode_page(scan(sheet, rng, dpi=dpi), dpi) for sheet in sheets]


def picture(page):
    with open_scan(io.BytesIO(page)) as file:
        return file.page(0).copy()


def choices(result):
    return {name: answer["value"] for name, answer in result["answers"].items() if isinstance(answer["value"], list)}


@pytest.fixture(scope="module")
def pack(sample_exam):
    return load_pack(sample_exam)


@pytest.fixture
def sheets(pack, a):
    """The paper of which `a` is a scan."""
    return fill_in(pack, a.candidate, 1).pages


def filed_pages(bench, pack):
    """The number and turn of each page in the one filed TIFF."""
    (path,), forms = bench.filed(), [prepare(pack)]
    with open_scan(path) as file:
        return [(r.page, r.turn) for frame in range(len(file)) for r in read_frame(file.raster(frame), forms)]


def test_rescan_is_a_new_revision_and_completes_the_test(bench, a, b, sheets):
    bench.start().drop("scan_1.tif", a.pages[:2] + a.pages[3:] + b.pages)
    before, _ = bench.settle()
    bench.drop("scan_2.tif", scan_all(sheets))
    after, _ = bench.settle()
    assert (before["status"], before["missing_pages"]) == ("incomplete", [3])
    assert (after["id"], after["revision"], after["status"]) == (before["id"], 2, "complete")
    assert [path.parent.name for path in bench.filed()] == ["complete"] * 2


def test_page_scanned_twice_counts_once(bench, booklet, pack):
    twice = booklet(1, Mishap.FED_TWICE)
    bench.start().drop("scan.tif", twice.pages)
    assert outline(bench.settle()) == whole(twice)
    assert filed_pages(bench, pack) == [(1, 0), (2, 0), (3, 0), (4, 0)]


def test_two_candidates_one_id(bench, a, pack):
    bench.start().drop("scan_1.tif", a.pages)
    bench.settle()
    bench.drop("other room/scan_1.tif", scan_all(fill_in(pack, a.candidate, 9).pages))
    assert [(r["candidate"], r["score"], faults(r)) for r in bench.settle()] == [
        (a.candidate, None, ["duplicate-candidate"])
    ] * 2
    assert [path.parent.name for path in bench.filed()] == ["erroneous"] * 2


def test_lone_rescanned_page_is_attached_by_its_copy(bench, tmp_path):
    exam = write_sample_pack(tmp_path / "serials", copies=True)
    pages = scan_all(fill_in(load_pack(exam), "0042", 1).pages)
    bench.start(exams=[exam]).drop("scan.tif", [pages[3], pages[0], pages[1]])
    (before,) = bench.settle()
    bench.drop("later/scan.tif", pages[2])
    (after,) = bench.settle()
    assert (before["status"], after["status"], after["id"]) == ("incomplete", "complete", before["id"])


def test_id_keeps_its_leading_zeros(bench, pack):
    bench.start().drop("scan.tif", scan_all(fill_in(pack, "0000070", 1).pages[:1]))
    assert bench.settle()[0]["candidate"] == "0000070"
    assert bench.db.execute("select candidate from tests").fetchall() == [("0000070",)]


def test_barcode_read_as_a_number_that_the_exam_does_not_allow(bench, a, sample_exam):
    exam = shutil.copytree(sample_exam, bench.inbox.with_name("exam"))
    description = json.loads((exam / "exam.json").read_text())
    description["candidate"]["pattern"] = r"\d{8}"
    (exam / "exam.json").write_text(json.dumps(description))
    bench.start(exams=[exam]).drop("scan.tif", a.pages)
    assert [(result["candidate"], faults(result)) for result in bench.settle()] == [(None, ["no-candidate"])]


def test_reversed_stack_with_every_back_upside_down_is_filed_upright_and_in_order(bench, a, pack):
    pages = [encode_page(picture(page)[::-1, ::-1], DPI) if index % 2 else page for index, page in enumerate(a.pages)]
    bench.start().drop("scan.tif", pages[::-1])
    assert outline(bench.settle()) == whole(a)
    assert filed_pages(bench, pack) == [(1, 0), (2, 0), (3, 0), (4, 0)]


def test_blank_backs_are_dropped_and_their_images_kept(bench, a):
    back = scan_all([np.full((297 * PAPER_PX_PER_MM, 210 * PAPER_PX_PER_MM), 255, np.uint8)])[0]
    path = bench.start().drop("scan.tif", [side for page in a.pages for side in (page, back)])
    assert [page["frame"] for page in bench.settle()[0]["pages"]] == [0, 2, 4, 6]
    assert [copy.read_bytes() for copy in bench.data.glob("scans/*/*")] == [path.read_bytes()]


@pytest.mark.parametrize("turn", [0, 1, 2, 3])
def test_a3_booklet_is_split(bench, a, pack, turn):
    pages = [picture(page) for page in a.pages]
    spreads = [np.rot90(np.hstack([pages[left - 1], pages[right - 1]]), turn) for left, right in [(4, 1), (2, 3)]]
    bench.start().drop("scan.tif", [encode_page(spread, DPI) for spread in spreads])
    (result,) = bench.settle()
    assert outline([result]) == whole(a)
    assert [(page["frame"], page["half"]) for page in result["pages"]] == [
        (0, "right"),
        (1, "left"),
        (1, "right"),
        (0, "left"),
    ]
    assert filed_pages(bench, pack) == [(1, 0), (2, 0), (3, 0), (4, 0)]


@pytest.fixture(scope="module")
def other_exam(tmp_path_factory):
    exam = write_sample_pack(tmp_path_factory.mktemp("other"), id="OTHER", seed=3)
    return exam, scan_all(fill_in(load_pack(exam), "5550001", 5).pages)


def test_strangers_in_the_stack_harm_no_neighbour_and_are_graded_when_their_exam_is_loaded(bench, a, b, other_exam):
    exam, pages = other_exam
    bench.start().drop("scan.tif", a.pages + pages + b.pages)
    before = bench.settle()
    assert outline(before) == [*whole(a), (None, "erroneous", 4), *whole(b)]
    assert [path.parent.name for path in bench.filed()] == ["complete", "complete", "erroneous"]
    shutil.copytree(exam, bench.data / "exams" / "other")
    bench.until(lambda: bench.results[1]["exam"])
    after = bench.settle()
    assert (after[1]["exam"], after[1]["candidate"], after[1]["status"]) == ("OTHER", "5550001", "complete")
    assert after[::2] == before[::2]


def test_scans_wait_while_no_exam_is_loaded(bench, a):
    bench.start(exams=[]).drop("scan.tif", a.pages)
    bench.until(lambda: bench.web.get("/api/status").json["backlog"]["pages"] == 4)
    assert (bench.results, "No exam is loaded" in bench.page) == ([], True)
    assert outline(bench.start().settle()) == whole(a)


def test_results_outlive_their_exams_pack(bench, a, other_exam):
    bench.start().drop("scan_1.tif", a.pages)
    (before,) = bench.settle()
    bench.start(exams=[other_exam[0]]).drop("scan_2.tif", other_exam[1])
    assert [result["exam"] for result in bench.settle()] == ["DEMO", "OTHER"]
    assert bench.results[0] == before


def test_wrong_key_found_late_regrades_without_a_rescan(bench, a, sample_exam):
    exam = shutil.copytree(sample_exam, bench.inbox.with_name("exam"))
    bench.start(exams=[exam]).drop("scan.tif", a.pages)
    (before,) = bench.settle()
    (exam / "key.csv").write_text("field,answer,points\nno-such-field,A,1\n")
    bench.until(lambda: bench.alarms == ["An exam pack is faulty"])
    assert (bench.results, bench.box.health.exams, "no-such-field" in bench.page) == ([before], ("DEMO",), True)
    (exam / "key.csv").write_text(f"field,answer,points\nq1,{before['answers']['q1']['value'][0]},100\n")
    bench.until(lambda: bench.results != [before])
    (after,) = bench.results
    assert (after["score"], after["revision"], after["answers"], bench.alarms) == (100, 2, before["answers"], [])


def test_mended_form_has_its_pages_read_again(bench, a, sample_exam):
    exam = shutil.copytree(sample_exam, bench.inbox.with_name("exam"))
    bench.start(exams=[exam]).drop("scan.tif", a.pages)
    (before,) = bench.settle()
    (exam / "key.csv").unlink()
    (exam / "exam.json").write_text((exam / "exam.json").read_text().replace('"q1"', '"first"'))
    (after,) = bench.start(exams=[exam]).settle()
    assert (after["id"], after["answers"]["first"]) == (before["id"], before["answers"]["q1"])


def print_scaled_on_letter_paper(sheet, _page):
    letter = np.full((279 * PAPER_PX_PER_MM, 216 * PAPER_PX_PER_MM), 255, np.uint8)
    small = cv2.resize(sheet, None, fx=0.93, fy=0.93, interpolation=cv2.INTER_AREA)
    letter[: small.shape[0], 100 : 100 + small.shape[1]] = small
    return letter


def corner_cut_off_with_the_staple(sheet, _page):
    return cv2.fillConvexPoly(sheet, np.array([(0, 0), (28, 0), (0, 28)]) * PAPER_PX_PER_MM, 0)


def page_code_scribbled_on(sheet, page):
    return cv2.fillConvexPoly(sheet, (page.code * PAPER_PX_PER_MM).astype(np.int32), 30)


@pytest.mark.parametrize("harm", [print_scaled_on_letter_paper, corner_cut_off_with_the_staple, page_code_scribbled_on])
def test_harmed_paper_gives_the_same_test(bench, a, pack, sheets, harm):
    bench.start().drop("scan.tif", scan_all(map(harm, sheets, prepare(pack).pages), dpi=300))
    (result,) = bench.settle()
    truth = fill_in(pack, a.candidate, 1).answers
    assert outline([result]) == whole(a)
    assert choices(result) == {name: list(value) for name, value in truth.items() if isinstance(value, tuple)}


def test_clean_sticker_is_read_at_a_low_resolution(bench, a, sheets):
    bench.start().drop("scan.tif", encode_page(scan(sheets[0], np.random.default_rng(0), dpi=150, bilevel=False), 150))
    assert bench.settle()[0]["candidate"] == a.candidate
