import cv2
import numpy as np
import pytest

from pipeline.errors import PackError
from pipeline.form import code_box
from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.records import Kind, Severity
from pipeline.scans.base import upright
from pipeline.simulator.paper import fill_in
from pipeline.simulator.pen import PAPER_PX_PER_MM, Pen
from pipeline.simulator.scanner import scan
from pipeline.vision.blankness import SHOW_THROUGH
from pipeline.vision.patch import slices


def scanned(page, seed=0, **settings):
    return scan(page, np.random.default_rng(seed), **settings)


def values(record):
    return {name: reading.value for name, reading in record.readings.items()}


@pytest.fixture(scope="module")
def form(booklet_form):
    return booklet_form()


@pytest.fixture(scope="module")
def paper(form):
    return fill_in(form.pack, "0042017", seed=1)


@pytest.mark.parametrize("turn", range(4))
@pytest.mark.parametrize("code_readable", [True, False])
def test_a_page_is_known_at_every_turn_with_or_without_its_code(form, paper, turn, code_readable):
    page = paper.pages[1].copy()
    if not code_readable:
        page[slices(code_box(form.pages[1].code).grown(-2), PAPER_PX_PER_MM)] = 0
    (record,) = read_frame(Raster(np.ascontiguousarray(np.rot90(scanned(page), -turn))), [form])
    assert (record.page, record.turn) == (2, turn)
    assert record.readings and values(record).items() <= paper.answers.items()


def test_each_loaded_exam_gets_its_own_pages(booklet_form, form, paper):
    other = booklet_form(id="OTHER")
    assert read_frame(Raster(scanned(paper.pages[2])), [other, form])[0].exam == form.pack.exam.id


def test_a_page_of_an_exam_that_is_not_loaded_is_unknown_though_it_looks_the_same(booklet_form, paper):
    (record,) = read_frame(Raster(scanned(paper.pages[2])), [booklet_form(id="OTHER")])
    assert record.kind is Kind.UNKNOWN
    assert "no loaded exam" in record.faults[0].message


def test_the_serial_of_a_copy_is_read(booklet_form):
    form = booklet_form(copies=True)
    page = fill_in(form.pack, "1", seed=2, copy="000731").pages[2]
    (record,) = read_frame(Raster(scanned(page)), [form])
    assert (record.page, record.copy) == (3, "000731")


def test_pages_without_codes_that_differ_in_one_figure_are_told_apart(sheet_form, desk):
    form = sheet_form(titles=("Sheet 3", "Sheet 8", "Sheet 5"))
    assert [read_frame(Raster(desk(form, page).scan()), [form])[0].page for page in (1, 2, 3)] == [1, 2, 3]


def test_pages_without_codes_that_are_alike_are_not_guessed_at(sheet_form, desk):
    form = sheet_form(titles=("Sheet", "Sheet"))
    (record,) = read_frame(Raster(desk(form, 2).scan()), [form])
    assert record.kind is Kind.UNKNOWN
    assert "more than one page" in record.faults[0].message


def test_a_blank_back_stays_blank_with_dust_holes_a_streak_and_show_through(form, paper):
    back = (0.15 * cv2.bitwise_not(paper.pages[1][:, ::-1])).astype(np.uint8)
    for y in (1300, 2260):
        cv2.circle(back, (140, y), 36, 255, -1)
    image = scanned(cv2.bitwise_not(back), severity=1, bilevel=False)
    image[:, 700:702] = 40
    assert read_frame(Raster(image), [form])[0].kind is Kind.BLANK


def test_a_page_printed_as_faintly_as_show_through_is_still_found(plain_form):
    faint = cv2.bitwise_not((0.25 * cv2.bitwise_not(fill_in(plain_form.pack, "", seed=1).pages[0])).astype(np.uint8))
    image = scanned(faint, severity=0, bilevel=False)
    assert image.min() > 255 - SHOW_THROUGH
    assert read_frame(Raster(image), [plain_form])[0].kind is Kind.FORM


@pytest.mark.parametrize("through", [0, 0.1])
@pytest.mark.parametrize("pencil", [Pen(0.3, 0.16, 0.2), Pen(0.6, 0.25, 0.3)])
def test_faint_pencil_is_not_taken_for_a_blank_back(form, paper, plain_form, desk, pencil, through):
    back = desk(plain_form)
    back.ink = cv2.GaussianBlur((through * cv2.bitwise_not(paper.pages[1][:, ::-1])).astype(np.uint8), (0, 0), 2)
    back.draw(np.linspace((0, 150), (210, 153), 3000), pencil)  # a crease
    assert read_frame(Raster(back.scan(bilevel=False)), [form])[0].kind is Kind.BLANK
    back.draw(back.writing("n1", "4275"), pencil)
    assert read_frame(Raster(back.scan(bilevel=False)), [form])[0].kind is Kind.UNKNOWN


def test_a_word_inside_the_lid_s_dark_frame_is_not_blank(form, paper):
    back = np.full_like(paper.pages[0], 255)
    cv2.rectangle(back, (0, 0), back.shape[::-1], 0, 60)
    assert read_frame(Raster(scanned(back)), [form])[0].kind is Kind.BLANK
    cv2.putText(back, "B", (900, 1500), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 3, 60, 4)
    assert read_frame(Raster(scanned(back)), [form])[0].kind is Kind.UNKNOWN


def test_a_back_with_one_word_on_it_is_not_blank(form, paper):
    back = np.full_like(paper.pages[0], 255)
    cv2.putText(back, "B", (900, 1500), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 3, 60, 4)
    assert read_frame(Raster(scanned(back)), [form])[0].kind is Kind.UNKNOWN


@pytest.mark.parametrize("shape", [(1, 1), (70, 70), (64, 4000), (2300, 1600)])
@pytest.mark.parametrize("content", ["noise", "black"])
def test_a_picture_that_is_no_page_is_unknown(form, plain_form, shape, content):
    image = np.random.default_rng(0).integers(256 if content == "noise" else 1, size=shape, dtype=np.uint8)
    assert [record.kind for record in read_frame(Raster(image), [form, plain_form])] == [Kind.UNKNOWN]


@pytest.mark.parametrize("turn", range(4))
def test_a_spread_gives_its_left_page_and_then_its_right(form, paper, turn):
    spread = np.hstack([scanned(paper.pages[3], severity=0.1), scanned(paper.pages[0], severity=0.1)])
    left, right = read_frame(Raster(np.ascontiguousarray(np.rot90(spread, turn))), [form])
    assert (left.page, right.page, right.sticker.value) == (4, 1, "0042017")


def test_the_unknown_half_of_an_upside_down_spread_is_the_half_that_is_shown(form, paper):
    note = cv2.putText(np.full_like(paper.pages[0], 255), "Note", (600, 1500), cv2.FONT_HERSHEY_SIMPLEX, 6, 0, 8)
    halves = scanned(note, severity=0.1), scanned(paper.pages[0], severity=0.1)
    spread = np.ascontiguousarray(np.rot90(np.hstack(halves), 2))
    left, right = read_frame(Raster(spread), [form])
    assert (left.kind, right.page) == (Kind.UNKNOWN, 1)
    assert np.array_equal(upright(spread, left.turn, 0), halves[0])


def test_a_page_that_the_rollers_mangled_is_never_read(form, paper):
    page = paper.pages[1]
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in page.shape[::-1]))
    crumple = 70 * np.sin(y / 60) * (y > 500)
    (record,) = read_frame(
        Raster(scanned(cv2.remap(page, x + crumple, y + crumple, cv2.INTER_LINEAR, borderValue=255))), [form]
    )
    assert (record.page, record.placement) == (2, None)
    assert record.faults[0].severity is Severity.ERROR
    assert record.readings and all(reading.review for reading in record.readings.values())


def test_a_blank_with_nothing_to_align_on_is_refused(make_form):
    with pytest.raises(PackError, match="page 1 has too little print"):
        make_form(
            [np.full((1188, 840), 255, np.uint8)], fields=[{"id": "a", "type": "essay", "page": 1, "box": [9] * 4}]
        )


def test_an_answer_on_squared_paper_is_not_blank_though_its_lines_join_it_to_the_border(form):
    page = np.full((2339, 1654), 255, np.uint8)
    for at in range(0, 2400, 40):
        cv2.line(page, (0, at), (1654, at + 30), 0, 2)
        cv2.line(page, (at, 0), (at - 42, 2339), 0, 2)
    cv2.putText(page, "ANSWER 42", (400, 900), cv2.FONT_HERSHEY_SIMPLEX, 3, 0, 4)
    assert read_frame(Raster(page), [form])[0].kind is Kind.UNKNOWN


def test_a_back_with_a_crease_and_a_folded_corner_is_blank(form):
    back = np.full((2339, 1654), 255, np.uint8)
    cv2.line(back, (0, 1150), (1654, 1200), 0, 3)
    cv2.fillConvexPoly(back, np.array([(0, 0), (320, 0), (0, 320)]), 0)
    assert read_frame(Raster(back), [form])[0].kind is Kind.BLANK


@pytest.mark.parametrize("covered", [False, True])
def test_an_essay_that_a_scrap_of_paper_covers_is_not_blank(sheet_form, desk, covered):
    sheet = desk(sheet_form(changes={"n2": {"type": "essay"}}))
    if covered:
        sheet.ink[slices(sheet.exam.field_by_id["n2"].box.grown(2), PAPER_PX_PER_MM)] = 0
    assert sheet.read()["n2"].blank is not covered
