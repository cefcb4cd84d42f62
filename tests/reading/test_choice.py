import numpy as np
import pytest

from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.readers import choice, habit
from pipeline.simulator import marks
from pipeline.simulator.pen import Pen, stroke

PENCIL, RUBBED = Pen(0.5, 0.55, 0.3), Pen(0.7, 0.12, 0.3)


def outcome(reading):
    return "".join(reading.value), reading.reason


@pytest.fixture(scope="module")
def cross_form(sheet_form):
    return sheet_form(changes={"choice": {"marking": "cross"}})


@pytest.fixture
def filler(plain_form, desk):
    """Someone who fills, as the form asks."""
    sheet = desk(plain_form)
    for row in range(15, 27):
        sheet.fill(f"q{row}", "ABCD"[row % 4])
    return sheet


@pytest.fixture
def crosser(cross_form, desk):
    sheet = desk(cross_form)
    for row in range(15, 27):
        sheet.cross(f"q{row}", "ABCD"[row % 4])
    return sheet


def test_an_unmarked_sheet_has_no_answers_and_no_doubts(plain_form, desk):
    assert {(len(reading.value), reading.reason) for reading in desk(plain_form).read().values()} == {(0, None)}


def test_a_crossed_out_fill_is_withdrawn(filler):
    filler.fill("q3", "A")
    filler.cross("q3", "A", reach=1.5)
    filler.fill("q3", "C")
    assert outcome(filler.read()["q3"]) == ("C", None)


def test_a_blacked_out_cross_is_withdrawn(crosser):
    crosser.cross("q3", "A")
    crosser.fill("q3", "A")
    crosser.cross("q3", "C")
    assert outcome(crosser.read()["q3"]) == ("C", None)


def test_two_marks_are_both_listed_and_go_to_review_unless_many_are_allowed(sheet_form, desk):
    sheet = desk(sheet_form(changes={"q2": {"select": "many"}}))
    for field in ("q1", "q2"):
        sheet.fill(field, "B")
        sheet.fill(field, "D")
    readings = sheet.read()
    assert [outcome(readings[field]) for field in ("q1", "q2")] == [("BD", choice.SEVERAL), ("BD", None)]


def test_a_tick_on_a_fill_form_counts_only_if_it_is_the_habit(filler, plain_form, desk):
    ticker = desk(plain_form)
    for row in range(1, 9):
        ticker.cross(f"q{row}", "B")
    filler.cross("q3", "B")
    assert outcome(ticker.read()["q3"]) == ("B", None)
    assert outcome(filler.read()["q3"]) == ("B", habit.LONE_CROSS)


def test_a_fill_on_a_cross_form_counts_only_if_it_is_the_habit(crosser, cross_form, desk):
    filler = desk(cross_form)
    for row in range(1, 9):
        filler.fill(f"q{row}", "B")
    crosser.fill("q3", "B")
    assert outcome(filler.read()["q3"]) == ("B", None)
    assert outcome(crosser.read()["q3"]) == ("", habit.LONE_FILL)


def test_a_dot_is_no_mark(filler):
    filler.draw(marks.dot(filler.option("q3", "A").grown(-1), filler.rng))
    assert outcome(filler.read()["q3"]) == ("", None)


def test_an_erasure_beside_a_mark_is_ignored_and_alone_goes_to_review(plain_form, desk):
    sheet = desk(plain_form)
    for row in range(2, 12):
        sheet.fill(f"q{row}", "D", PENCIL)
    sheet.fill("q1", "A", Pen(0.7, 0.2, 0.3))
    sheet.fill("q3", "A", RUBBED)
    readings = sheet.read(bilevel=False)
    assert outcome(readings["q3"]) == ("D", None)
    assert readings["q1"].review


def test_a_whole_sheet_in_faint_pencil_is_read(plain_form, desk):
    sheet = desk(plain_form)
    for row in range(1, 12):
        sheet.fill(f"q{row}", "C", Pen(0.5, 0.36, 0.3))
    readings = sheet.read(bilevel=False)
    assert {outcome(readings[f"q{row}"]) for row in range(1, 12)} == {("C", None)}


def test_a_ring_goes_to_review(filler):
    filler.draw(marks.ring(filler.option("q3", "B"), filler.rng))
    assert outcome(filler.read()["q3"]) == ("B", choice.RINGED)


def test_a_letter_in_the_margin_goes_to_review_but_a_marks_tail_does_not(filler):
    filler.fill("q3", "A")
    filler.draw(filler.writing("q3", "C", height=4) - (0, 1.8))
    filler.fill("q8", "A")
    centre = np.array(filler.option("q8", "A").centre)
    filler.draw(stroke(centre, centre + np.array([-5.5, 2]), filler.rng))
    readings = filler.read()
    assert [outcome(readings[field]) for field in ("q3", "q8")] == [("A", choice.STRAY), ("A", None)]


def test_a_streak_down_a_column_marks_nothing_and_asks_for_cleaning(filler, plain_form):
    page = filler.scan(severity=0)
    page[:, 434:437] = 0
    (record,) = read_frame(Raster(page), [plain_form])
    assert {outcome(record.readings[f"q{row}"]) for row in range(1, 15)} == {("", None)}
    assert [fault.code for fault in record.faults] == ["streak"]
