"""The quick way through a PDF shows what rendering would, or is not taken."""

import io

import cv2
import numpy as np
import pikepdf
import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from pipeline.errors import ScanError
from pipeline.scans import open_scan
from pipeline.scans import pdf as pdfs
from pipeline.scans.writing import bind, encode_frame

WIDTH, HEIGHT = 144.1, 216.1  # points


def pdf(*, dpi=300, mode="L", kind="JPEG", rotation=0, before=lambda canvas: None, after=lambda canvas: None):
    picture = np.full((3 * dpi, 2 * dpi), 240, np.uint8)
    picture[dpi // 4 : dpi, dpi // 4 : dpi // 2] = 20
    image = Image.fromarray(picture).convert(mode)
    if mode == "LA":
        image.putalpha(Image.fromarray(picture))  # hides the mark
    image.save(jpeg := io.BytesIO(), kind)
    canvas = Canvas(file := io.BytesIO(), (WIDTH, HEIGHT))
    canvas.saveState()
    before(canvas)
    canvas.drawImage(ImageReader(io.BytesIO(jpeg.getvalue())), 0, 0, WIDTH, HEIGHT, mask="auto")
    canvas.restoreState()
    after(canvas)
    canvas.save()
    return file.getvalue().replace(b"/Rotate 0 ", b"/Rotate %d" % rotation if rotation else b"/Rotate 0 ")


def fax(dpi=300):
    picture = np.ones((3 * dpi, 2 * dpi), bool)
    picture[dpi // 4 : dpi, dpi // 4 : dpi // 2] = False
    Image.fromarray(picture).save(file := io.BytesIO(), "PDF", resolution=dpi)
    return file.getvalue()


def changed(content, change):
    with pikepdf.open(io.BytesIO(content)) as document:
        change(next(iter(document.pages[0].Resources.XObject.values())))
        document.save(file := io.BytesIO(), compress_streams=False)
    return file.getvalue()


def invert(picture):
    picture.Decode = [1, 0]


def swap_bits(picture):
    picture.DecodeParms[0].BlackIs1 = False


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
    "fax": fax(),
    "fax, 200 dpi": fax(200),
    "fax, the other bit black": changed(fax(), swap_bits),
    "lossless, inverted": changed(pdf(kind="PNG"), invert),
    "fax, inverted": changed(fax(), invert),
    "fax, inverted twice": changed(changed(fax(), invert), swap_bits),
    "lossless, in colour": pdf(mode="RGB", kind="PNG"),
}
RENDERED = {
    "mirrored": pdf(before=lambda canvas: canvas.transform(-1, 0, 0, 1, WIDTH, 0)),
    "with margins": pdf(before=lambda canvas: canvas.scale(0.9, 0.9)),
    "written on": pdf(after=lambda canvas: canvas.drawString(20, 20, "B")),
    "annotated": pdf(after=lambda canvas: canvas.textAnnotation("B", (20, 20, 40, 40))),
    "with a soft mask": pdf(mode="LA", kind="PNG"),
    "with a colour masked": changed(pdf(kind="PNG"), lambda picture: setattr(picture, "Mask", [0, 30])),
    "half transparent": pdf(before=lambda canvas: canvas.setFillAlpha(0.5)),
    "inverted": changed(pdf(), invert),
    "CMYK": pdf(mode="CMYK"),
}
CASES = QUICK | RENDERED


@pytest.mark.parametrize("case", CASES)
def test_a_page_looks_as_it_does_when_rendered(case, monkeypatch):
    content = CASES[case]
    page = pypdfium2.PdfDocument(content)[0]
    rendered = np.array(page.render(scale=300 / 72, grayscale=True).to_numpy())
    if case in QUICK:
        monkeypatch.delattr(pdfs, "_render")
    decoded = open_scan(io.BytesIO(content)).page(0)
    assert np.allclose(decoded.shape, rendered.shape, atol=1)  # rendering rounds the size up
    assert cv2.absdiff(cv2.resize(decoded, rendered.shape[::-1]), rendered).mean() < 1


@pytest.mark.parametrize("case", ["grey", "fax"])
def test_a_damaged_picture_is_no_blank_page(case):
    def damage(picture):
        picture.write(b"\xaa" * 99, filter=pikepdf.Name.DCTDecode if case == "grey" else pikepdf.Name.JBIG2Decode)

    with pytest.raises(ScanError, match="damaged"):
        open_scan(io.BytesIO(changed(QUICK[case], damage))).page(0)


@pytest.mark.parametrize(
    "case", ["grey", "colour", "200 dpi", "a picture that is turned", *(c for c in CASES if "fax" in c)]
)
def test_an_upright_jpeg_or_fax_is_filed_as_it_is(case):
    scan = open_scan(io.BytesIO(CASES[case]))
    bind(file := io.BytesIO(), [encode_frame(scan, 0)] * 2)
    jpeg = next(pypdfium2.PdfDocument(CASES[case])[0].get_objects()).get_data(decode_simple=True)
    assert (bytes(jpeg) in file.getvalue()) == ("turned" not in case)
    with Image.open(io.BytesIO(file.getvalue())) as filed:
        filed.seek(1)
        assert filed.info["dpi"][0] == pytest.approx(filed.width / 2, abs=1)
        seen = [np.array(filed.convert("L")), open_scan(file).page(1)]
    assert all(cv2.absdiff(cv2.resize(each, scan.page(0).shape[::-1]), scan.page(0)).mean() < 2 for each in seen)


def test_a_picture_that_the_pdf_turns_and_the_reader_turns_back_is_filed_as_it_is():
    turned, upright = (open_scan(io.BytesIO(QUICK[case])) for case in ("a page that is turned", "grey"))
    assert encode_frame(turned, 0, turn=1) == encode_frame(upright, 0)


def test_a_black_and_white_page_stays_so():
    Image.fromarray(np.arange(2480 * 40).reshape(40, -1) % 7 > 0).save(file := io.BytesIO(), "PDF", resolution=300)
    info = Image.open(io.BytesIO(encode_frame(open_scan(file), 0, 2))).info
    assert (info["compression"], info["dpi"]) == ("group4", (300, 300))


def test_the_text_of_ocr_leaves_a_page_the_same_page():
    assert len({open_scan(io.BytesIO(QUICK[case])).digest(0) for case in ("grey", "searchable")}) == 1
