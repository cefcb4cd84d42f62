"""A PDF page that is one JPEG and no more, as most scanners write it. Decoding that takes a tenth of rendering it."""

import io

import cv2
import numpy as np
import pypdfium2
from PIL import Image
from pypdfium2 import raw

from pipeline.limits import MAX_PIXELS
from pipeline.scans.base import Grey, load_in_place, turned

# Page sizes are rounded, and rendering rounds them up again.
SLACK_PX = 3
# PDFium does not tell whether a picture has a mask or is to be inverted. Such a one is a coarse layer or is dark,
# so only a picture with this share of the rendered width, and of this median brightness, is taken for the page.
COARSEST, PAPER = 0.45, 128


def sole_jpeg(page: pypdfium2.PdfPage, size: tuple[int, int]) -> Grey | None:
    """The page in so many pixels, or None if it has to be rendered."""
    visible = [part for part in page.get_objects() if not _is_hidden_text(part)]
    if len(visible) != 1 or raw.FPDFPage_GetAnnotCount(page) or not isinstance(part := visible[0], pypdfium2.PdfImage):
        return None
    if part.get_filters(skip_simple=True) != ["DCTDecode"] or (turn := _turn(page, part, size)) is None:
        return None
    width, height = size[::-1] if turn % 2 else size
    try:
        image = Image.open(io.BytesIO(part.get_data(decode_simple=True)), formats=["JPEG"])
        image.draft("L", (max(1, width - SLACK_PX), max(1, height - SLACK_PX)))  # spares colour and surplus pixels
        if image.mode != "L" or image.width < COARSEST * width or image.width * image.height > MAX_PIXELS:
            return None
        grey = load_in_place(image)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return None
    return turned(_sized(grey, width, height), turn) if np.median(grey[::32, ::32]) > PAPER else None


def _is_hidden_text(part: pypdfium2.PdfObject) -> bool:
    """As a scanner's OCR lays over the picture."""
    is_text = part.type == raw.FPDF_PAGEOBJ_TEXT
    return bool(is_text and raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def _turn(page: pypdfium2.PdfPage, picture: pypdfium2.PdfImage, size: tuple[int, int]) -> int | None:
    """The quarter turns anticlockwise with which the picture just fills the page, if it does."""
    clockwise = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    converter, matrix = pypdfium2.PdfPosConv(page, (0, 0, *size, 0)), picture.get_matrix()
    corners = np.array([converter.to_bitmap(*matrix.on_point(x, 1 - y)) for x, y in clockwise.tolist()])
    errors = [abs(corners - np.roll(clockwise, turn, 0) * size).max() for turn in range(4)]
    return int(np.argmin(errors)) if min(errors) <= SLACK_PX else None


def _sized(grey: Grey, width: int, height: int) -> Grey:
    down, across = height - grey.shape[0], width - grey.shape[1]
    if min(down, across) >= 0 and max(down, across) <= SLACK_PX:
        return np.pad(grey, ((0, down), (0, across)), "edge")
    method = cv2.INTER_AREA if across < 0 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(grey, (width, height), interpolation=method), np.uint8)
