"""The quick way through a PDF shows what rendering would, or is not taken."""

import io

import cv2
import numpy as np
import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from pipeline.scans import open_scan
from pipeline.scans.pdf_picture import SolePicture
from pipeline.scans.writing import bind, encode_frame

WIDTH, HEIGHT = 144.1, 216.1  # points


def pdf(*, dpi=300, mode="L", kind="JPEG", rotation=0, before=lambda canvas: None, after=lambda canvas: None):
    picture = np.full((3 * dpi, 2 * dpi), 240, np.uint8)
    picture[dpi // 4 : dpi, dpi // 4 : dpi // 2] = 20
    Image.fromarray(picture).convert(mode).save(jpeg := io.BytesIO(), kind)
    canvas = Canvas(file := io.BytesIO(), (WIDTH, HEIGHT))
    canvas.saveState()
    before(canvas)
    canvas.drawImage(ImageReader(io.BytesIO(jpeg.getvalue())), 0, 0, WIDTH, HEIGHT)
    canvas.restoreState()
    after(canvas)
    canvas.save()
    return file.getvalue().replace(b"/Rotate 0 ", b"/Rotate %d" % rotation if rotation else b"/Rotate 0 ")


def hidden_text(canvas):
    canvas.drawString(20, 20, "OCR", mode=3)


QUICK = {
    "grey": pdf(),
    "colour": pdf(mode="RGB"),
    "lossless": pdf(kind="PNG"),
    "200 dpi": pdf(dpi=200),
    "400 dpi": pdf(dpi=400),
    "600 dpi": pdf(dpi=600, mode="RGB"),
    "a page that is turned": pdf(rotation=90),
    "a picture that is turned": pdf(before=lambda canvas: canvas.transform(-1, 0, 0, -1, WIDTH, HEIGHT)),
    "searchable": pdf(after=hidden_text),
}
RENDERED = {
    "mirrored": pdf(before=lambda canvas: canvas.transform(-1, 0, 0, 1, WIDTH, 0)),
    "with margins": pdf(before=lambda canvas: canvas.scale(0.9, 0.9)),
    "written on": pdf(after=lambda canvas: canvas.drawString(20, 20, "B")),
    "annotated": pdf(after=lambda canvas: canvas.textAnnotation("B", (20, 20, 40, 40))),
    "a coarse layer": pdf(dpi=100),
    "lossless, in colour": pdf(mode="RGB", kind="PNG"),
    "CMYK": pdf(mode="CMYK"),
}


@pytest.mark.parametrize("case", [*QUICK, *RENDERED])
def test_a_page_looks_as_it_does_when_rendered(case):
    content = (QUICK | RENDERED)[case]
    page = pypdfium2.PdfDocument(content)[0]
    rendered = np.array(page.render(scale=300 / 72, grayscale=True).to_numpy())
    picture = SolePicture.of(page, rendered.shape[::-1])
    assert (picture is not None and picture.page() is not None) == (case in QUICK)
    decoded = open_scan(io.BytesIO(content)).page(0)
    assert decoded.shape == rendered.shape and cv2.absdiff(decoded, rendered).mean() < 1


@pytest.mark.parametrize("case", ["grey", "colour", "200 dpi", "a picture that is turned"])
def test_an_upright_jpeg_is_filed_as_it_is(case):
    scan = open_scan(io.BytesIO(QUICK[case]))
    bind(file := io.BytesIO(), [encode_frame(scan, 0)] * 2)
    jpeg = next(pypdfium2.PdfDocument(QUICK[case])[0].get_objects()).get_data(decode_simple=True)
    assert (bytes(jpeg) in file.getvalue()) == ("turned" not in case)
    with Image.open(io.BytesIO(file.getvalue())) as filed:
        filed.seek(1)
        assert filed.info["dpi"][0] == pytest.approx(filed.width / 2, abs=1)
        seen = [np.array(filed.convert("L")), open_scan(file).page(1)]
    assert all(cv2.absdiff(cv2.resize(each, (601, 901)), scan.page(0)).mean() < 2 for each in seen)


def test_a_black_and_white_page_stays_so():
    Image.fromarray(np.arange(2480 * 40).reshape(40, -1) % 7 > 0).save(file := io.BytesIO(), "PDF", resolution=300)
    assert Image.open(io.BytesIO(encode_frame(open_scan(file), 0))).info["compression"] == "group4"


def test_the_text_of_ocr_leaves_a_page_the_same_page():
    assert len({open_scan(io.BytesIO(QUICK[case])).digest(0) for case in ("grey", "searchable")}) == 1
