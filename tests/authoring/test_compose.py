import random
from decimal import Decimal
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pypdfium2
import pytest

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.fonts import load_fonts
from pipeline.authoring.sheet import height_of
from pipeline.pack import load_pack
from pipeline.readers.words import words_of
from pipeline.simulator.paper import fill_in
from pipeline.simulator.pen import PAPER_PX_PER_MM
from pipeline.vision.codes import zbar, zxing

DEJAVU = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
needs_dejavu = pytest.mark.skipif(not DEJAVU.exists(), reason="needs the DejaVu fonts")


def text_of(path):
    return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]


@pytest.fixture
def compose(tmp_path, run_command):
    def run(content, *options):
        (tmp_path / "exam.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return run_command("compose", tmp_path / "exam.toml", "--copies", 2, *options)

    return run


def test_ten_printed_copies_shuffled_together_give_back_every_answer(composed, tmp_path, scan_to_tiff, graded):
    pack = load_pack(composed)
    printed = BlankForm.read([("print.pdf", (composed / "print.pdf").read_bytes())])
    papers = {f"70{copy:04}": fill_in(pack, f"70{copy:04}", copy) for copy in range(10)}
    header, pages = slice(26 * PAPER_PX_PER_MM), []
    for page in (page for paper in papers.values() for page in paper.pages):
        page[header] = printed.grey(len(pages) + 1, PAPER_PX_PER_MM)[header]  # the code as it comes off the printer
        pages.append(page)
    random.Random(0).shuffle(pages)

    results = graded(composed, scan_to_tiff(tmp_path / "stack.tif", pages))

    assert sorted(result["candidate"] for result in results) == sorted(papers)
    for result in results:
        answers = {name: answer["value"] for name, answer in result["answers"].items()}
        written = papers[result["candidate"]].answers
        assert answers == {name: list(value) if isinstance(value, tuple) else value for name, value in written.items()}
        assert result["status"] == "complete"
        assert int(result["copy"]) == int(result["candidate"][2:]) + 1


def test_the_key_holds_the_answers_and_points(composed):
    key = load_pack(composed).key
    assert {name: set(entry.answers) for name, entry in key.items()} == {
        "q1": {frozenset("B")},
        "q2a": {frozenset("A")},
        "q2b": {frozenset("C")},
        "q3": {frozenset({"Danube", "Rhine"})},
        "q4": {Decimal(360)},
        "q5": {"C"},
        "q6": {frozenset("AC")},
    }
    assert sum(entry.points for entry in key.values()) == 8


def test_the_manuals_example_composes(compose, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/authoring.md").read_text()
    result = compose(manual.split("```toml")[1].split("```")[0])
    assert (result.exit_code, result.stderr) == (0, "")
    assert len({field.type for field in load_pack(tmp_path / "exam").exam.fields}) == 5


def test_a_number_is_printed_and_keyed_as_typed(compose, exam_text, tmp_path):
    text = exam_text.replace('"The Danube", "The Nile"', "0.50, 0.00002")
    assert compose(text.replace("integer = true", "").replace("360", "0.00001")).exit_code == 0
    assert {"0.50", "0.00002"} <= set(text_of(tmp_path / "exam/blank.pdf")[0].split())
    assert load_pack(tmp_path / "exam").key["q4"].answers == {Decimal("0.00001")}


def test_text_is_never_markup(composed):
    assert "Geography <b>& more</b>" in text_of(composed / "blank.pdf")[1]


def test_an_odd_booklet_gets_a_blank_back_and_later_copies_fit_the_same_pack(compose, exam_text, tmp_path):
    one_page = exam_text.partition('[[question]]\ntype = "number"')[0]
    compose(one_page)
    compose(one_page, "--first", 31, "--out", tmp_path / "more")
    printed = BlankForm.read([("", (tmp_path / "more/print.pdf").read_bytes())])
    pages = [printed.grey(page, 8) for page in range(1, len(printed.pages) + 1)]
    assert [zbar(page) for page in pages] == [["GEO1/0031/1"], [], ["GEO1/0032/1"], []]
    assert load_pack(tmp_path / "exam") == load_pack(tmp_path / "more")


def test_long_questions_run_over_pages(compose, tmp_path):
    rows = ", ".join(f'{{ text = "Statement {index} {"long " * 22}", answer = "A" }}' for index in range(26))
    result = compose(f"""
        id = "LONG"
        paper = "Letter"
        serials = false
        [[question]]
        type = "choice"
        text = "{"A long introduction. " * 150}"
        options = ["Yes", "No"]
        parts = [{rows}]
        [[question]]
        type = "essay"
        text = "Discuss."
        lines = 40
        points = 12
    """)
    assert result.exit_code == 0
    pack, text = load_pack(tmp_path / "exam"), text_of(tmp_path / "exam/blank.pdf")
    matrix, essay = ([field for field in pack.exam.fields if field.question == name] for name in ("q1", "q2"))
    assert len(matrix) == 26
    assert len({field.page for field in matrix}) > 1
    assert all("Yes" in text[field.page - 1] for field in matrix)
    assert " ".join(" ".join(text).split()).count("introduction") == 150
    assert len(essay) > 1
    assert sum(field.box.height for field in essay) == 40 * 9
    assert sum(pack.key[field.id].points for field in essay) == 12
    assert max(field.box.y + field.box.height for field in pack.exam.fields) < 279.4 - 18
    first = BlankForm.read([("", pack.blanks[0])]).grey(1, 8)
    assert [code.text for code in zxing(first)] == ["LONG/1"]


def test_an_exam_of_essays_alone_has_a_key_with_their_points(compose, tmp_path):
    compose('id = "ESSAY"\n[[question]]\ntype = "essay"\ntext = "Discuss."\npoints = 12')
    assert load_pack(tmp_path / "exam").key["q1"].points == 12


def test_a_picture_is_printed_at_its_width(compose, exam_text, tmp_path):
    PIL.Image.new("RGB", (300, 100), "black").save(tmp_path / "map.png")
    compose(exam_text.replace('answer = "B"', 'answer = "B"\npicture = "map.png"\npicture_width = 90'))
    ink = BlankForm.read([("", (tmp_path / "exam/blank.pdf").read_bytes())]).grey(1, 2) < 128
    solid = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((21, 21)))
    assert cv2.boundingRect(solid)[2:] == pytest.approx((180, 60), abs=2)


@needs_dejavu
def test_cyrillic_needs_a_font_that_has_it(compose, exam_text, tmp_path):
    serbian = exam_text.replace("Danube", "Дунав")
    assert "question 1: the font has no 'Д'" in compose(serbian).stderr
    assert compose(serbian.replace("[[question]]", f'[style]\nfont = "{DEJAVU}"\n[[question]]', 1)).exit_code == 0
    pack = load_pack(tmp_path / "exam")
    assert "Дунав" in [word.name for word in words_of(pack, pack.exam.field_by_id["q3"])]


@needs_dejavu
def test_right_to_left_words_are_set_in_their_order():
    paragraph = load_fonts(str(DEJAVU)).paragraph("אחת שתים New York שלוש", 10)
    height_of(paragraph, 150)
    assert paragraph.text.split() == ["שלוש", "New", "York", "שתים", "אחת"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('answer = "B"', 'answer = "F"', "q1 has no option 'F'"),
        ('"Rhine"]', '"Rhone"]', "the passage of q3 has no word 'Rhone'"),
        ("answer = 360", 'answer = "1,234"', "can be read two ways"),
        ("columns = 2", "colums = 2", "question 6: choice.colums"),
        ('id = "GEO1"', 'id = "GEO/1"', "id: String should match"),
        ("points = 2", "points = ", "line 22"),
        ('answer = "B"', 'picture = "none.png"', "question 1: picture: none.png"),
        ("From the hills", "Word " * 900, "question 3: its options, or one passage or part, are taller than a page"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_description_is_refused_with_its_cause(compose, exam_text, tmp_path, old, new, cause):
    result = compose(exam_text.replace(old, new))
    assert result.exit_code == 3
    assert cause in result.stderr
    assert not (tmp_path / "exam").exists()


def test_a_file_saved_by_notepad_gives_the_same_pack(compose, exam_text, composed, tmp_path):
    compose(exam_text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_pack(tmp_path / "exam") == load_pack(composed)


def test_a_missing_answer_is_pointed_out(compose, exam_text):
    assert "earn nothing: q5" in compose(exam_text.replace('"Pacific"]\nanswer = "C"', '"Pacific"]')).stderr


def test_an_existing_folder_is_left_alone(compose, exam_text, tmp_path):
    (tmp_path / "exam").mkdir()
    (tmp_path / "exam/key.csv").write_text("mine")
    assert "exists already" in compose(exam_text).stderr
    assert [path.read_text() for path in (tmp_path / "exam").iterdir()] == ["mine"]
