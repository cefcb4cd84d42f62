import pytest

from pipeline.fingerprint import Likeness, compare
from pipeline.page import read_frame
from pipeline.raster import Raster


def fills(sheet):
    for row in range(1, 11):
        sheet.fill(f"q{row}", "ABCD"[row % 4])


def crosses(sheet):
    for row in range(1, 27):
        sheet.cross(f"q{row}", "ABCD"[row % 4], reach=1.3)


def numbers(sheet):
    sheet.write("n1", "2048", indent=sheet.rng.uniform(2, 9))
    sheet.write("n2", "356", indent=sheet.rng.uniform(2, 9))


def fingerprint(sheet, **settings):
    return read_frame(Raster(sheet.scan(**settings)), [sheet.form])[0].fingerprint


@pytest.mark.parametrize("answer", [fills, crosses, numbers])
def test_one_sheet_is_known_again_and_another_with_the_same_answers_is_not(plain_form, desk, answer):
    sheet, other = desk(plain_form, seed=1), desk(plain_form, seed=2)
    answer(sheet)
    answer(other)
    first = fingerprint(sheet, dpi=300)
    assert compare(first, fingerprint(sheet, dpi=200)) is Likeness.SAME
    assert compare(first, fingerprint(other, dpi=300)) is not Likeness.SAME


def test_other_answers_are_another_sheet(plain_form, desk):
    sheet, other = desk(plain_form, seed=1), desk(plain_form, seed=2)
    numbers(sheet)
    other.write("n3", "719")
    assert compare(fingerprint(sheet), fingerprint(other)) is Likeness.DIFFERENT


def test_too_little_ink_tells_nothing(plain_form, desk):
    sheet = desk(plain_form)
    sheet.fill("q1", "A")
    assert compare(fingerprint(sheet), fingerprint(sheet)) is Likeness.UNTOLD
