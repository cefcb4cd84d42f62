import itertools
from collections import Counter

import cv2
import numpy as np
import pytest

from daemon.batch import grade
from pipeline import models
from pipeline.exam import NumberField
from pipeline.readers.ctc import spell
from pipeline.readers.handwriting import BESIDE, SPILLS, allowed
from pipeline.readers.streaked import STREAKED
from pipeline.simulator.glyphs import glyph
from pipeline.simulator.pen import PAPER_PX_PER_MM, Pen, loop, polyline
from pipeline.simulator.writing import Hand, cancel


def outcome(reading):
    return reading.value, reading.reason


@pytest.mark.parametrize("settings", [{"dpi": 200}, {"dpi": 300, "bilevel": False}])
def test_numbers_are_read_as_written(plain_form, desk, settings):
    sheet = desk(plain_form)
    sheet.write("n1", "007")
    sheet.write("n2", "-2,50")
    sheet.write("letter", "E")
    readings = sheet.read(**settings)
    assert [outcome(readings[name]) for name in ("n1", "n2", "n3", "letter")] == [
        ("007", None),
        ("-2.50", None),
        ("", None),
        ("E", None),
    ]


def test_pencil_that_crosses_the_line_and_leaves_the_box_is_read(plain_form, desk):
    sheet = desk(plain_form)
    sheet.draw(sheet.writing("n1", "3568", height=9) + np.array([0, 2.5]), Pen(0.45, 0.45, 0.3))
    assert outcome(sheet.read(bilevel=False)["n1"]) == ("3568", None)


def test_what_is_not_one_plain_number_goes_to_review(plain_form, desk):
    sheet = desk(plain_form)
    first = sheet.writing("n1", "42")
    sheet.draw(np.vstack([first, 6 * cancel(first / 6, sheet.rng)]))
    sheet.write("n1", "57", indent=20)
    sheet.write("n2", "3/4")
    sheet.write("n3", "NA")
    sheet.write("letter", "X")
    readings = sheet.read()
    assert [readings[name].review for name in ("n1", "n2", "n3", "letter")] == [True] * 4
    assert readings["n1"].value == "57"


def test_a_number_that_runs_on_past_its_box_is_not_cut_short_unnoticed(plain_form, desk):
    sheet = desk(plain_form)
    sheet.write("n1", "236840", indent=42)
    assert sheet.read()["n1"].review


def test_a_number_that_its_field_does_not_allow_goes_to_review(sheet_form, desk):
    sheet = desk(sheet_form(changes={"number": {"length": 3}}))
    sheet.write("n1", "258")
    sheet.write("n2", "25836")
    readings = sheet.read()
    assert outcome(readings["n1"]) == ("258", None)
    assert readings["n2"].review


@pytest.mark.parametrize(
    ("settings", "good", "bad"),
    [
        ({}, ["", "7", "-2.50", ".5"], ["-", "1.2.3", "1-2", "5."]),
        ({"integer": True, "signed": False}, ["007"], ["-7", "1.5"]),
        ({"length": 2}, ["12", "-1.2"], ["1", "123"]),
        ({"length": (2, 3)}, ["12", "123"], ["1", "1234"]),
    ],
)
def test_a_field_narrows_what_is_allowed(settings, good, bad):
    pattern = allowed(NumberField(id="n", type="number", page=1, box=(0, 0, 9, 9), **settings))
    assert [text for text in good + bad if pattern.fullmatch(text)] == good


@pytest.mark.parametrize("seed", range(5))
def test_spelling_sums_over_all_paths(seed):
    steps = np.random.default_rng(seed).dirichlet(np.ones(3), size=3)
    expected = Counter()
    for path in itertools.product(range(3), repeat=len(steps)):
        text = "".join("ab"[symbol] for symbol, _ in itertools.groupby(path) if symbol < 2)
        expected[text] += steps[range(len(steps)), path].prod()
    assert {text: chance for text, chance in spell(steps, "ab").items() if chance} == pytest.approx(expected, abs=1e-4)


def test_the_models_are_int8_throughout_and_fit_in_two_megabytes():
    files = list(models.FOLDER.glob("*.tflite"))
    tensors = [tensor for file in files for tensor in models.Interpreter(model_path=str(file)).get_tensor_details()]
    assert len(files) == 4
    assert sum(file.stat().st_size for file in files) <= 2_000_000
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}


def test_a_one_that_a_streak_hides_is_not_lost_unnoticed(plain_form, desk):
    sheet = desk(plain_form)
    sheet.write("n1", "26")
    sheet.write("n2", "26", indent=35)
    sheet.ink[:, 1712:1718] = 255
    readings = sheet.read(severity=0)
    assert readings["n1"].reason == STREAKED
    assert outcome(readings["n2"]) == ("26", None)


@pytest.mark.parametrize("text", ["126", "216", "261"])
@pytest.mark.parametrize("width", [1, 3, 6])
def test_a_streak_along_any_one_gives_the_right_number_or_a_review(plain_form, desk, text, width):
    sheet = desk(plain_form)
    path = sheet.writing("n1", text, hand=Hand(slant=0, unevenness=0.005, gap=0.28))
    sheet.draw(path)
    columns = np.rint(path[:, 0] * PAPER_PX_PER_MM).astype(int)
    one = np.convolve(np.bincount(columns), np.ones(3), "same").argmax()
    sheet.ink[:, one - width // 2 : one - width // 2 + width] = 255
    reading = sheet.read(severity=0, dpi=300)["n1"]
    assert reading.review or reading.value == text


def test_a_streak_that_crosses_a_digit_needs_no_review(plain_form, desk):
    sheet = desk(plain_form)
    path = sheet.writing("n1", "303")
    sheet.draw(path)
    middle = round((path[:, 0].min() + path[:, 0].max()) / 2 * PAPER_PX_PER_MM)
    sheet.ink[:, middle - 1 : middle + 2] = 255
    assert outcome(sheet.read(severity=0)["n1"]) == ("303", None)


def test_a_point_that_stands_far_ahead_of_its_digits_is_not_lost_unnoticed(plain_form, desk):
    sheet = desk(plain_form)
    sheet.draw(loop((132, 68.7), (0.15, 0.15), sheet.rng))
    sheet.write("n1", "25", indent=9)
    reading = sheet.read(severity=0)["n1"]
    assert reading.review or reading.value == ".25"


def test_a_minus_that_a_streak_hides_is_not_lost_unnoticed(plain_form, desk):
    sheet = desk(plain_form)
    sheet.write("n1", "26", indent=9)
    sheet.draw(polyline([(132, 66), (135.5, 66)]))
    sheet.ink[789:795] = 255
    assert sheet.read(severity=0)["n1"].reason == STREAKED


def test_a_digit_that_is_cut_off_below_its_box_goes_to_review(plain_form, desk):
    sheet = desk(plain_form)
    nine = [loop((140, 72.5), (2.5, 3.5), sheet.rng), polyline([(142.4, 72), (142, 77), (141, 84)])]
    sheet.draw(np.vstack(nine))
    assert sheet.read(severity=0)["n1"].reason == SPILLS


def test_a_digit_that_touches_the_answer_below_is_not_dropped_unnoticed(sheet_form, desk):
    sheet = desk(sheet_form(changes={"n1": {"box": [128, 80, 57, 9.5]}, "n2": {"box": [128, 89.5, 57, 10]}}))
    sheet.write("n1", "26", indent=9)
    sheet.draw(polyline([(133.5, 83), (133.5, 90)]))
    sheet.draw(sheet.writing("n2", "88", hand=Hand(gap=-0.05, unevenness=0.01), height=5) - (0, 2.8))
    reading = sheet.read(severity=0)["n1"]
    assert reading.review or reading.value == "126"


def test_an_answer_written_beside_its_empty_box_is_not_taken_for_blank(plain_form, desk):
    sheet = desk(plain_form)
    sheet.write("letter", "B", indent=13)
    sheet.draw(sheet.writing("n1", "42") + np.array([0, 10.3]))
    readings = sheet.read()
    assert [outcome(readings[name]) for name in ("letter", "n1", "n2")] == [("", BESIDE), ("", BESIDE), ("", None)]


def test_digits_are_read_one_to_a_cell_of_a_comb_or_as_fields_of_their_own(make_form, answer_page, desk):
    page, cells = answer_page.copy(), [[128 + 8 * at, 240, 8, 12] for at in range(5)]
    for x, y, width, height in (np.multiply(cells, PAPER_PX_PER_MM)).tolist():
        cv2.rectangle(page, (x, y), (x + width, y + height), 0, 3)
    boxes = {f"cell{at}": box for at, box in enumerate(cells)}
    apart, comb = (
        make_form([page], fields=[{"id": name, "type": "number", "page": 1, "box": box} for name, box in each.items()])
        for each in (boxes, {"all": [128, 240, 40, 12]})
    )
    sheet = desk(apart)
    for name, digit in zip(boxes, "2058", strict=False):
        sheet.write(name, digit, indent=2)
    assert [outcome(reading) for reading in sheet.read().values()] == [(digit, None) for digit in [*"2058", ""]]
    sheet.form = comb
    assert sheet.read()["all"].value == "2058"


def test_continental_touching_and_slanted_digits_are_read(plain_form, desk):
    sheet = desk(plain_form)
    # A 1 with an upstroke, a crossed 7, a 9 with a hook and a slashed 0.
    shapes = [glyph(digit, style, sheet.rng, 0.12) for digit, style in zip("1790", (3, 1, 1, 2), strict=True)]
    sheet.draw(6 * np.vstack(Hand(gap=0.28).join(shapes, sheet.rng)) + (131, 63))
    sheet.write("n2", "2536", hand=Hand(gap=-0.04, unevenness=0.02))
    sheet.write("n3", "4862", hand=Hand(slant=0.35, unevenness=0.02))
    readings = sheet.read()
    assert [readings[name].value for name in ("n1", "n2", "n3")] == ["1790", "2536", "4862"]


def test_a_digit_that_is_written_over_goes_to_review(plain_form, desk):
    sheet = desk(plain_form)
    sheet.write("n1", "436")
    sheet.write("n1", "2")
    assert sheet.read()["n1"].review


def test_a_result_names_the_models_that_read_it(plain_form, desk, tmp_path):
    cv2.imwrite(str(tmp_path / "scan.png"), desk(plain_form).scan())
    (result,) = grade([tmp_path / "scan.png"], [plain_form.pack])
    assert result["versions"]["model"] == models.version()
