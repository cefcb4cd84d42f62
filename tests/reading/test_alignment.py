import cv2
import numpy as np
import pytest

from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.readers.checks import HIDDEN
from pipeline.vision import guesses
from pipeline.vision.align import align
from pipeline.vision.placement import locate
from pipeline.vision.sheet import Sheet

ANSWERS = {f"q{row}": ("ABCD"[row * row % 7 % 4],) for row in range(1, 27)}


@pytest.fixture
def filled(plain_form, desk):
    sheet = desk(plain_form)
    for name, (label,) in ANSWERS.items():
        sheet.fill(name, label)
    return sheet


def read_surely(image, form):
    (record,) = read_frame(Raster(image), [form])
    return {name: reading.value for name, reading in record.readings.items() if name in ANSWERS and not reading.review}


def moved(page, matrix, size, border=255):
    return cv2.warpPerspective(page, np.array(matrix, float), size, borderValue=border)


@pytest.mark.parametrize("dpi", [150, 200, 240, 300, 600])
def test_any_resolution_is_read(filled, plain_form, dpi):
    assert read_surely(filled.scan(dpi=dpi, bilevel=False), plain_form) == ANSWERS


def test_a_print_shrunk_onto_letter_paper_is_read(filled, plain_form):
    page = moved(filled.scan(), [[0.9, 0, 120], [0, 0.9, 20], [0, 0, 1]], (1700, 2200))
    assert read_surely(page, plain_form) == ANSWERS


def test_a_page_in_the_corner_of_a_larger_glass_is_read(filled, plain_form):
    assert read_surely(moved(filled.scan(), np.eye(3), (2340, 3300), border=30), plain_form) == ANSWERS


def test_a_tilted_photograph_with_a_shadow_is_read(filled, plain_form):
    photo = moved(filled.scan(bilevel=False), [[1, 0.16, 60], [-0.06, 1.1, 220], [0, 5e-5, 1]], (2200, 2800), 70)
    shadow = np.linspace(0.55, 0.9, photo.shape[1])
    assert read_surely((photo * shadow).astype(np.uint8), plain_form) == ANSWERS


@pytest.mark.parametrize("seed", range(4))
def test_a_bad_day_at_the_scanner_is_read(filled, plain_form, seed):
    filled.rng = np.random.default_rng(seed)
    assert read_surely(filled.scan(severity=1), plain_form) == ANSWERS


@pytest.mark.parametrize("rows_off", [-4, -3, -2, -1, 1, 2, 3, 4])
def test_a_guess_that_is_whole_rows_off_never_leaves_the_grid_slipped(filled, plain_form, rows_off):
    blank, sheet = plain_form.pages[0].blank, Sheet(Raster(filled.scan(severity=0)), 297)
    right = guesses.by_edges(sheet, blank)[0]
    fit = align(sheet, blank, right @ [[1, 0, 0], [0, 1, 7 * rows_off], [0, 0, 1]])
    assert fit or abs(rows_off) > 1
    if fit:
        assert locate(fit.overlay.placement, np.array([(50.0, 150.0)]))[0] == pytest.approx((394, 1181), abs=3)


def test_a_row_swallowed_by_a_jam_does_not_shift_the_answers_below_it(filled, plain_form):
    page = np.delete(filled.scan(severity=0, dpi=304.8), np.s_[1440:1524], axis=0)
    assert read_surely(page, plain_form).items() <= ANSWERS.items()


@pytest.mark.parametrize("behind", [0, 255])
def test_what_a_torn_piece_hides_goes_to_review(filled, plain_form, behind):
    filled.ink[1350:1520, :950] = behind
    (record,) = read_frame(Raster(filled.scan()), [plain_form])
    assert record.readings["q10"].review
    assert record.readings["q11"].reason == HIDDEN
    assert record.readings["q20"].value == ANSWERS["q20"]


def test_the_lid_seen_through_a_tear_is_not_taken_for_a_mark(plain_form, desk):
    sheet = desk(plain_form)
    cv2.fillConvexPoly(sheet.ink, np.array([(820, 1465), (1100, 1380), (1100, 1560)]), 255)
    assert sheet.read()["q11"].review


@pytest.mark.parametrize("top", [60, 110, 160, 205])
@pytest.mark.parametrize("slip", [1, 3.5])
def test_a_short_slip_on_a_flat_page_gives_no_wrong_answer(filled, plain_form, top, slip):
    page = filled.scan(severity=0)
    start, end, shift = (round(mm * len(page) / 297) for mm in (top, top + 16, slip))
    page[start:end] = page[start + shift : end + shift].copy()
    assert read_surely(page, plain_form).items() <= ANSWERS.items()
