import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
import zxingcpp

from pipeline import models
from pipeline.candidate import identify
from pipeline.exam import Sticker
from pipeline.form import code_box
from pipeline.page import read_as, read_frame
from pipeline.raster import Raster
from pipeline.readers.handwriting import UNCLEAR
from pipeline.readers.streaked import STREAKED
from pipeline.records import Reading
from pipeline.simulator.paper import fill_in
from pipeline.simulator.pen import PAPER_PX_PER_MM


def stick(sheet, text, angle=0, shift=(0, 0), symbology=zxingcpp.BarcodeFormat.Code128):
    bars = np.array(zxingcpp.create_barcode(text, symbology).to_image(scale=4))
    label = cv2.bitwise_not(np.pad(bars[:130], 20, constant_values=255))
    middle = np.array(label.shape[::-1]) / 2
    matrix = cv2.getRotationMatrix2D(tuple(middle), angle, 1)
    matrix[:, 2] += np.add(sheet.exam.sticker.box.centre, shift) * PAPER_PX_PER_MM - middle
    cv2.warpAffine(label, matrix, sheet.ink.shape[::-1], dst=sheet.ink, borderMode=cv2.BORDER_TRANSPARENT)


def sticker_of(sheet, **settings):
    return read_frame(Raster(sheet.scan(**settings)), [sheet.form])[0].sticker


@pytest.mark.parametrize(("angle", "shift"), [(0, (0, 0)), (22, (0, 0)), (45, (4, 3)), (90, (0, 0)), (180, (-14, 16))])
def test_a_sticker_is_read_however_it_was_stuck(booklet_form, desk, angle, shift):
    sheet = desk(booklet_form())
    stick(sheet, "0099120", angle, shift)
    sticker = sticker_of(sheet, severity=0.6)
    assert (sticker.value, sticker.review) == ("0099120", False)


@pytest.mark.parametrize("angle", [0, 30])
def test_two_stickers_name_nobody(booklet_form, desk, angle):
    sheet = desk(booklet_form())
    stick(sheet, "1111111", 0, (0, -12))
    stick(sheet, "2222222", angle, (0, 14))
    assert sticker_of(sheet).review


def test_a_barcode_of_another_kind_is_no_sticker(booklet_form, desk):
    sheet = desk(booklet_form())
    stick(sheet, "12345678", symbology=zxingcpp.BarcodeFormat.ITF)
    assert sticker_of(sheet).value is None


def test_an_id_must_match_the_pattern(booklet_form):
    pack = booklet_form().pack
    source = pack.exam.candidate.model_copy(update={"pattern": re.compile(r"\d{7}")})
    pack = replace(pack, exam=pack.exam.model_copy(update={"candidate": source}))
    assert [identify(pack, Reading(text, 1), {}).review for text in ("0012345", "12345", "00123456")] == [
        False,
        True,
        True,
    ]


@pytest.fixture(scope="module")
def bubbled(sheet_form):
    return sheet_form(candidate={"fields": ["q1", "q2", "q3"]}).pack


@pytest.mark.parametrize(
    ("parts", "expected"),
    [("A B C", "ABC"), ("A - C", None), ("- - -", None), ("A B? C", None)],
)
def test_a_bubbled_id_has_no_gap_and_no_doubt(bubbled, parts, expected):
    readings = {
        f"q{index}": Reading(tuple(part.strip("-?")), 0.99, "Doubt." if "?" in part else None)
        for index, part in enumerate(parts.split(), 1)
    }
    found = identify(bubbled, None, readings)
    assert (None if found.review else found.value) == expected


@pytest.mark.parametrize("parts", [("A", "B", ""), ("", "A", "B")])
def test_an_id_with_an_empty_end_is_not_taken_for_a_shorter_one_unless_the_exam_has_such(bubbled, parts):
    readings = {f"q{index}": Reading(tuple(part), 1) for index, part in enumerate(parts, 1)}
    source = bubbled.exam.candidate.model_copy(update={"pattern": re.compile("[A-D]{2,3}")})
    patterned = replace(bubbled, exam=bubbled.exam.model_copy(update={"candidate": source}))
    assert identify(bubbled, None, readings).review
    for pack in (patterned, replace(bubbled, roster={"AB", "CCC"})):
        assert identify(pack, None, readings).reason is None
    assert identify(replace(bubbled, roster={"AB", "ABC", "CAB"}), None, readings).review


@pytest.fixture(scope="module")
def written(sheet_form):
    return sheet_form(candidate={"fields": ["n1"]}).pack


@pytest.mark.parametrize(
    ("roster", "confidence", "accepted"),
    [
        (None, 0.99, False),
        (None, 0.9999, True),
        ({"0417", "0999"}, 0.7, True),  # the rival reading is nobody's
        ({"0417", "0411"}, 0.99, False),  # the rival reading is the neighbour's
        ({"0417", "0411"}, 0.99999, True),
        ({"0411"}, 0.9999, False),
    ],
)
def test_a_handwritten_id_must_be_sure_against_everyone_else(written, roster, confidence, accepted):
    reading = Reading("0417", confidence, UNCLEAR if confidence < 0.9 else None, rivals=(("0411", 1 - confidence),))
    found = identify(replace(written, roster=roster), None, {"n1": reading})
    assert (found.value, not found.review) == ("0417", accepted)


def test_a_handwritten_id_is_read_from_the_page_and_checked_on_the_roster(sheet_form, desk):
    form = sheet_form(candidate={"fields": ["n1"]}, roster=[f"{number:05}" for number in range(2300, 2400)])
    sheet = desk(form)
    sheet.write("n1", "02358")
    found = identify(form.pack, None, sheet.read())
    assert (found.value, found.reason) == ("02358", None)


def test_a_roster_does_not_settle_a_digit_that_may_be_written_over(written):
    reading = Reading("0417", 0.55, UNCLEAR, rivals=(("0477", 0.01),))  # the rest is "041#"
    assert identify(replace(written, roster={"0417", "0418"}), None, {"n1": reading}).review


def test_a_roster_does_not_settle_an_unclear_id_with_a_streak_beside_it(sheet_form, desk, monkeypatch):
    form = sheet_form(candidate={"fields": ["n1"]}, roster=["26", "261"])
    monkeypatch.setattr(models, "load", lambda name, load=models.load: replace(load(name), threshold=1.1))
    sheet = desk(form)
    sheet.write("n1", "26")
    sheet.ink[:, 1712:1718] = 255
    assert STREAKED in (identify(form.pack, None, sheet.read(severity=0)).reason or "")


def test_a_page_code_with_a_serial_is_not_taken_for_a_qr_sticker(booklet_form):
    form = booklet_form(copies=True)
    cover = form.pages[0]
    cover = replace(cover, sticker=Sticker(page=1, box=code_box(cover.code), symbology="qr"))
    page = fill_in(form.pack, None, seed=1, copy="000731").pages[0]
    assert read_as(Raster(page), cover).sticker.value is None
