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
from pipeline.scans.pdf_jpeg import sole_jpeg

WIDTH, HEIGHT = 144.1, 216.1  # points


def pdf(*, dpi=300, mode="L", rotation=0, before=lambda canvas: None, after=lambda canvas: None):
    picture = np.full((3 * dpi, 2 * dpi), 240, np.uint8)
    picture[dpi // 4 : dpi, dpi // 4 : dpi // 2] = 20
    Image.fromarray(picture).convert(mode).save(jpeg := io.BytesIO(), "JPEG")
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
    "CMYK": pdf(mode="CMYK"),
}


@pytest.mark.parametrize("case", [*QUICK, *RENDERED])
def test_a_page_looks_as_it_does_when_rendered(case):
    content = (QUICK | RENDERED)[case]
    page = pypdfium2.PdfDocument(content)[0]
    rendered = np.array(page.render(scale=300 / 72, grayscale=True).to_numpy())
    assert (sole_jpeg(page, rendered.shape[::-1]) is not None) == (case in QUICK)
    decoded = open_scan(io.BytesIO(content)).page(0)
    assert decoded.shape == rendered.shape and cv2.absdiff(decoded, rendered).mean() < 1
