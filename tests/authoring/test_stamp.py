import io

import numpy as np
import PIL.Image
import pypdfium2
import pytest
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from pipeline.authoring.blanks import BlankForm
from pipeline.vision.codes import zxing

PX_PER_MM = 8


def pages_of(path):
    blank = BlankForm.read([("", path.read_bytes())])
    return [blank.grey(page, PX_PER_MM) for page in range(1, len(blank.pages) + 1)]


def codes_of(path):
    return [code.text for page in pages_of(path) for code in zxing(page)]


def document(*pages):
    """Each page is a list of black boxes, in mm from its top left."""
    file = io.BytesIO()
    canvas = Canvas(file, A4)
    for boxes in pages:
        canvas.drawString(30 * mm, 200 * mm, "1. A question")
        for x, y, width, height in boxes:
            canvas.rect(x * mm, A4[1] - (y + height) * mm, width * mm, height * mm, fill=1)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


@pytest.fixture
def stamp(tmp_path, run_command):
    def run(content, *options):
        (tmp_path / "form.pdf").write_bytes(content)
        return run_command(
            "stamp", tmp_path / "form.pdf", "--id", "HIS3", "--out", tmp_path / "out", "--copies", 2, *options
        )

    return run


def test_each_copy_gets_its_codes_and_the_content_stays(stamp, tmp_path):
    assert stamp(document([(20, 20.5, 170, 256)], [])).exit_code == 0
    assert codes_of(tmp_path / "out/print.pdf") == ["HIS3/0001/1", "HIS3/0001/2", "HIS3/0002/1", "HIS3/0002/2"]
    body = np.s_[20 * PX_PER_MM : -20 * PX_PER_MM]
    for before, after in zip(pages_of(tmp_path / "form.pdf") * 2, pages_of(tmp_path / "out/print.pdf"), strict=True):
        assert np.array_equal(before[body], after[body])


def test_the_code_avoids_a_header_on_any_page(stamp, tmp_path):
    stamp(document([], [(25, 12, 160, 4)]), "--no-serials")
    codes = [code for page in pages_of(tmp_path / "out/print.pdf") for code in zxing(page)]
    assert [code.text for code in codes] == ["HIS3/1", "HIS3/2"]
    assert all(code.corners[:, 1].min() > 270 * PX_PER_MM for code in codes)


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [([(8, 8, 3, 3)], "a corner mark would"), ([(25, 12, 160, 4), (25, 281, 160, 4)], "the code would")],
)
def test_it_refuses_to_cover_content_unless_that_is_shrunk_away(stamp, tmp_path, boxes, cause):
    assert f"{cause} cover something on page 2" in stamp(document([], boxes)).stderr
    assert not (tmp_path / "out").exists()
    assert stamp(document([], boxes), "--shrink").exit_code == 0
    assert codes_of(tmp_path / "out/blank.pdf") == ["HIS3/0000/1", "HIS3/0000/2"]


def test_a_turned_and_cropped_page_keeps_its_look(stamp, tmp_path):
    source, file = pypdfium2.PdfDocument(document([(60, 100, 30, 10)])), io.BytesIO()
    source[0].set_cropbox(30, 40, 560, 800)
    source[0].set_rotation(90)
    source.save(file)
    stamp(file.getvalue())
    middle = np.s_[25 * PX_PER_MM : -25 * PX_PER_MM]
    before, after = (pages_of(tmp_path / name)[0][middle] < 128 for name in ("form.pdf", "out/print.pdf"))
    assert (before != after).sum() < 0.02 * before.sum()


def test_check_boxes_of_a_pdf_form_are_printed(stamp, tmp_path):
    file = io.BytesIO()
    canvas = Canvas(file, A4)
    canvas.acroForm.checkbox(x=100 * mm, y=147 * mm, size=6 * mm)
    canvas.showPage()
    canvas.save()
    stamp(file.getvalue())
    assert pages_of(tmp_path / "out/print.pdf")[0][143 * PX_PER_MM : 151 * PX_PER_MM].min() < 128


def test_what_is_no_whole_pdf_is_refused(stamp):
    picture = io.BytesIO()
    PIL.Image.new("L", (210, 297)).save(picture, "PNG")
    assert "only a PDF can be stamped" in stamp(picture.getvalue()).stderr
    assert "cut off" in stamp(document([])[:500]).stderr
