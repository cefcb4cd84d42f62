import cv2
import numpy as np
import pytest

from pipeline.exam import UnderlineField
from pipeline.readers.words import words_of
from pipeline.simulator import marks
from pipeline.simulator.pen import PAPER_PX_PER_MM, Pen, loop, polyline


@pytest.fixture(scope="module", params=["pdf", "scanned"])
def passage(request, booklet_form, make_form, desk):
    """A form, and its field with the heron and the otter."""
    form = booklet_form()
    field = next(field for field in form.pack.exam.fields if isinstance(field, UnderlineField))
    if request.param == "scanned":
        blank = cv2.resize(cv2.GaussianBlur(cv2.bitwise_not(desk(form, field.page).ink), (0, 0), 0.9), (1654, 2339))
        form = make_form([blank], fields=[field.model_dump() | {"page": 1}])
        field = form.pack.exam.fields[0]
    return form, field, {word.name: word.box for word in words_of(form.pack, field)}


def under(box, gap=0.8):
    return box.x, box.x + box.width, box.y + box.height + gap


def test_words_come_in_order_without_punctuation_and_with_repeats_numbered(passage):
    assert " ".join(passage[2]).startswith("Early in the morning a heron stood in#2 the#2 shallow water while an ")


def test_every_style_of_underline_is_read(passage, desk):
    form, field, words = passage
    sheet = desk(form, field.page)
    sheet.draw(marks.underline(*under(words["heron"]), sheet.rng), Pen(0.2, 0.9))
    sheet.draw(marks.underline(*under(words["the#2"], 1), sheet.rng, wave=0.35))
    sheet.draw(marks.underline(*under(words["otter"], -0.2), sheet.rng))
    for gap in (0.7, 1.4):
        sheet.draw(marks.underline(*under(words["beetle"], gap), sheet.rng), Pen(0.3, 0.9))
    sheet.draw(marks.underline(words["small"].x, *under(words["brown"])[1:], sheet.rng))
    reading = sheet.read(dpi=300)[field.id]
    assert (reading.value, reading.reason) == (("heron", "the#2", "otter", "small", "brown", "beetle"), None)


@pytest.mark.parametrize("change", ["cancelled", "struck", "ring"])
def test_a_changed_mind_goes_to_review(passage, desk, change):
    form, field, words = passage
    sheet, box = desk(form, field.page), words["shallow"]
    if change == "cancelled":
        line = under(box, 1)
        sheet.draw(np.vstack([marks.underline(*line, sheet.rng), marks.cancel_underline(*line, sheet.rng)]))
    elif change == "struck":
        sheet.draw(marks.underline(*under(box, -1.3), sheet.rng))
    else:
        sheet.draw(loop(box.centre, (box.width / 2 + 1, 2.6), sheet.rng))
    reading = sheet.read()[field.id]
    assert reading.value == ()
    assert change in reading.reason


def test_an_underline_that_a_streak_hides_is_not_lost_unnoticed(passage, desk):
    form, field, words = passage
    sheet, (left, right, level) = desk(form, field.page), under(words["heron"])
    sheet.draw(polyline([(left, level), (right, level)]))
    row = round(level * PAPER_PX_PER_MM)
    sheet.ink[row - 3 : row + 3] = 255
    reading = sheet.read(severity=0)[field.id]
    assert reading.review or reading.value == ("heron",)
