import io
import json

import cv2
import numpy as np
import pypdfium2
import pytest

from pipeline.authoring import zoning
from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.typeset import typeset
from pipeline.authoring.zoning.codes import Codes, infer_codes
from pipeline.measure.zoning import compare, zone_blank_of
from pipeline.pack import load_pack
from pipeline.readers.words import words_of
from pipeline.simulator.paper import fill_in
from pipeline.simulator.sample import sample_description
from pipeline.simulator.scanner import sense, threshold

CIRCLE = (
    '<i style="display:inline-block;width:4mm;height:4mm;border:1px solid;border-radius:50%;vertical-align:middle"></i>'
)
SQUARE = CIRCLE.replace("50%", "0")


def summary(exam):
    return [(field.id, field.type, len(getattr(field, "options", ()))) for field in exam.fields]


def passages(blank, exam):
    return [words_of(blank.as_pack("eng"), field) for field in exam.fields if field.type == "underline"]


def as_picture(grey):
    return BlankForm.read([("blank.png", cv2.imencode(".png", grey)[1].tobytes())])


@pytest.fixture
def without_words(monkeypatch):
    """The picture alone must be enough, whatever the language."""
    monkeypatch.setattr(zoning, "page_words", lambda *_: [])


@pytest.fixture(scope="module")
def printed(chromium):
    """A form as another program sets it."""

    def make(body):
        page = chromium.new_page()
        page.set_content(f'<body style="font:11pt sans-serif">{body}')
        return BlankForm.read([("", page.pdf(format="A4", margin=dict.fromkeys(["top", "left", "right"], "25mm")))])

    return make


def listed(shape, count):
    return "".join(f'<p style="margin:2mm 6mm">{shape} Option {"long " * index}</p>' for index in range(count))


def test_the_command_writes_a_pack_like_the_composed_one(composed, tmp_path, run_command):
    result = run_command("zone", composed / "blank.pdf", "--out", tmp_path / "pack")
    truth, pack = load_pack(composed), load_pack(tmp_path / "pack")
    assert summary(pack.exam) == summary(truth.exam)
    assert compare(truth.exam, pack.exam).found == 6
    assert (pack.exam.id, pack.exam.page_code) == ("GEO1", "{exam}/{copy}/{page}")
    assert pack.exam.sticker.box == pytest.approx(truth.exam.sticker.box, abs=0.3)
    assert [pack.exam.field_by_id[name].select for name in ("q1", "q6")] == ["one", "many"]
    assert words_of(pack, pack.exam.field_by_id["q3"]) == words_of(truth, truth.exam.field_by_id["q3"])
    assert len(pypdfium2.PdfDocument(tmp_path / "pack/preview.pdf")) == 2
    assert "underlined in q3" in result.stdout
    assert "exists already" in run_command("zone", composed / "blank.pdf", "--out", tmp_path / "pack").stderr


@pytest.mark.parametrize("seed", [0, 5])
def test_other_layouts(seed):
    booklet = typeset(sample_description(seed=seed))
    blank = BlankForm.read([("", booklet.blank)])
    exam = zoning.zone(blank, "x").exam
    assert passages(blank, exam) == passages(blank, booklet.exam)
    assert summary(exam) == summary(booklet.exam)
    assert (result := compare(booklet.exam, exam)).found == result.fields
    assert exam.field_by_id["q12"].marking == booklet.exam.field_by_id["q12"].marking


def test_a_crooked_black_and_white_scan_is_zoned_through_ocr(composed):
    truth = load_pack(composed)
    ink = 255 - BlankForm.read([("", truth.blanks[0])]).grey(1, 12)
    turn = cv2.getRotationMatrix2D((105, 148.5), 1.5, 1)
    ink = sense(
        cv2.warpAffine(ink, turn * (1, 1, 12), ink.shape[::-1]),
        np.random.default_rng(0),
        severity=0.5,
        dpi=200,
        dust=0.001,
    )
    exam = zoning.zone(as_picture(255 - threshold(ink, 110)), "x").exam
    assert summary(exam) == summary(truth.exam)[:4]
    for found, wanted in zip(exam.field_by_id["q2b"].options, truth.exam.field_by_id["q2b"].options, strict=True):
        assert found.box.centre == pytest.approx(tuple(turn @ (*wanted.box.centre, 1)), abs=0.3)


def test_a_blank_without_its_text_gives_the_same_fields(composed, without_words):
    truth, file = load_pack(composed), io.BytesIO()
    document = pypdfium2.PdfDocument(truth.blanks[0])
    for page in document:
        for text in list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT])):
            page.remove_obj(text)
        page.gen_content()
    document.save(file)
    exam = zoning.zone(BlankForm.read([("", file.getvalue())]), "x").exam
    lists = truth.exam.model_copy(update={"fields": truth.exam.fields[:-1]})  # two bare columns look like a matrix
    assert (result := compare(lists, exam)).found == result.fields == 5
    assert exam.sticker


def test_a_word_processors_page(printed):
    blank = printed(f"""
        <p>Name: ____________________</p>
        <p>1. The capital of Norway is .............</p>{listed(SQUARE, 3)}
        <p>2. Select all that apply.</p>{listed(SQUARE, 4)}
        <p>3. Pick <u>only one of these</u>.</p><p>{f"{CIRCLE} Maybe so &emsp;&emsp;" * 3}</p>
        <p>4. What is 6 x 7?<br><br>Answer: ______________</p>
        <p>5. And 6 x 8? .......................... cm</p>
        <p>6. Explain.</p><p style="line-height:2.2">{("_" * 60 + "<br>") * 3}</p>
        <p style="break-before:page;margin-top:90mm">This page is blank.</p>
    """)
    exam = zoning.zone(blank, "x").exam
    choices = [("q1", "choice", 3), ("q2", "choice", 4), ("q3", "choice", 3)]
    assert summary(exam) == [*choices, ("q4", "number", 0), ("q5", "number", 0), ("q6", "essay", 0)]
    assert exam.optional_pages == (2,)


def test_the_walk_through(printed, tmp_path, run_command, scan_to_tiff, graded):
    form = printed(f"""
        <h1>Biology</h1><div style="border:1px solid;width:75mm;height:40mm"></div>
        <p>1. Which is a mammal?</p>{listed(CIRCLE, 4)}
        <p>2. Underline the animals.</p><p style="line-height:2">{"A heron stood beside an otter. " * 5}</p>
        <p style="break-before:page">3. How many legs has a spider?<br><br><br>________________________</p>
        <p>4. Write the letter of the largest.</p><div style="border:1px solid;width:12mm;height:12mm"></div>
    """)
    (tmp_path / "biology.pdf").write_bytes(form.files[0])
    run_command("stamp", tmp_path / "biology.pdf", "--id", "BIO27", "--copies", 2, "--out", tmp_path / "stamped")
    run_command("zone", tmp_path / "stamped/blank.pdf", "--out", tmp_path / "bio27")
    pack = load_pack(tmp_path / "bio27")
    assert summary(pack.exam) == [("q1", "choice", 4), ("q2", "underline", 0), ("q3", "number", 0), ("q4", "letter", 0)]

    paper = fill_in(pack, "100234", seed=1, copy=2)
    [result] = graded(tmp_path / "bio27", scan_to_tiff(tmp_path / "scan.tif", paper.pages[::-1]))
    assert [result[key] for key in ("exam", "candidate", "copy", "status")] == ["BIO27", "100234", "0002", "complete"]
    assert {name: answer["value"] for name, answer in result["answers"].items()} == json.loads(
        json.dumps(paper.answers)
    )


def test_two_columns_and_a_matrix_with_captions(printed):
    lists = "".join(f'<div style="break-inside:avoid"><p>{n}. Which?</p>{listed(CIRCLE, 4)}</div>' for n in range(1, 5))
    row = f'<p><span style="display:inline-block;width:90mm">A statement</span>{CIRCLE} True &emsp; {CIRCLE} False</p>'
    exam = zoning.zone(printed(f'<div style="columns:2">{lists}</div><p>5. True or false?</p>{row * 2}'), "x").exam
    assert summary(exam) == [(f"q{n}", "choice", 4) for n in range(1, 5)] + [("q5a", "choice", 2), ("q5b", "choice", 2)]
    assert exam.field_by_id["q2"].box.x < 100 < exam.field_by_id["q3"].box.x


def test_a_grid_of_digits_is_read_downwards_as_the_candidates_number(printed, without_words):
    bubble = CIRCLE.replace('"></i>', ';margin:1mm;font:7pt/4mm sans-serif;text-align:center">{}</i>')
    grid = "<br>".join(bubble.format(digit) * 6 for digit in range(10))
    rows = "".join(
        f'<p><b style="display:inline-block;width:8mm">{n}</b>{bubble.format("") * 4}</p>' for n in range(1, 7)
    )
    exam = zoning.zone(printed(f"{grid}<p style='height:25mm'></p>{rows}"), "x").exam
    assert len(exam.candidate.fields) == 6
    assert [option.label for option in exam.field_by_id[exam.candidate.fields[0]].options] == list("0123456789")
    assert summary(exam)[6:] == [(f"q{n}", "choice", 4) for n in range(1, 7)]


def test_a_printed_o_is_no_circle(printed, monkeypatch):
    sizes = ["12pt serif", "16pt sans-serif", "bold 22pt sans-serif", "30pt serif", "28pt sans-serif"]
    spaced, words = (
        printed("".join(f'<p style="font:{size}">{text}</p>' for size in sizes))
        for text in ("o o o O O O 0 0 0", "GOOD zoo 2000<br>Oslo<br>Oporto<br>Biology<br>Botany")
    )
    assert zoning.zone(spaced, "x").exam.fields == ()
    monkeypatch.setattr(zoning, "page_words", lambda *_: [])
    assert zoning.zone(as_picture(words.grey(1, 10)), "x").exam.fields == ()


def test_an_option_that_is_in_no_field_is_pointed_out(printed):
    found = zoning.zone(printed(f"<p>{SQUARE} I have read the rules.</p>"), "x")
    assert "Page 1 has circles or squares that are in no field: 1." in found.notes


@pytest.mark.parametrize(
    ("texts", "codes"),
    [
        ({1: ["B1/1"], 2: ["B1/2", "https://example.org"], 3: []}, Codes("B1", "{exam}/{page}")),
        ({1: ["2027-1-1"], 2: ["2027-1-2"]}, Codes("2027-1", "{exam}-{page}")),
        ({1: ["p1of2"], 2: ["p2of2"]}, Codes(None, "p{page}of2")),
        ({1: ["kx", "link"], 2: ["ab", "link"]}, Codes(by_page={1: "kx", 2: "ab"})),
        ({1: ["link"], 2: ["link"]}, Codes()),
        ({1: [], 2: []}, Codes()),
    ],
)
def test_page_codes(texts, codes):
    assert infer_codes(texts) == codes


def test_a_file_that_is_no_blank_is_refused_by_name(tmp_path, run_command):
    (tmp_path / "exam.docx").write_bytes(b"PK\x03\x04")
    result = run_command("zone", tmp_path / "exam.docx", "--out", tmp_path / "pack")
    assert "exam.docx: the file is not a TIFF, PDF, JPEG or PNG" in result.stderr
    assert not (tmp_path / "pack").exists()


@pytest.mark.parametrize("name", ["paper", "written", "gray", "rough", "rough-gray", "mishaps"])
def test_the_corpus_booklets(shared, name):
    pack = load_pack(shared / f"corpus/booklet-{name}/exam")
    exam, blank = zone_blank_of(pack), BlankForm.read([("", pack.blanks[0])])
    assert passages(blank, exam) == passages(blank, pack.exam)
    result = compare(pack.exam, exam)
    assert result.found >= 0.99 * result.fields
    assert result.false <= 0.02 * result.fields


@pytest.mark.parametrize("name", ["indiana", "openmcr-batch", "moratuwa", "sdaps"])
def test_the_corpus_real_forms(shared, name, without_words):
    pack = load_pack(shared / f"corpus/real-{name}/exam")
    result = compare(pack.exam, zone_blank_of(pack))
    assert result.options_found >= 0.95 * result.options
