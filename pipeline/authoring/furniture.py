"""What gradebox prints on every page: corner marks, and the code that names the page."""

import gc
from collections.abc import Iterable
from contextlib import closing
from itertools import product

import pypdfium2
from reportlab.lib.units import mm

from pipeline.authoring.fonts import RIGHT, load_fonts
from pipeline.authoring.layers import laid_under
from pipeline.authoring.sheet import Sheet
from pipeline.authoring.symbols import qr_code
from pipeline.exam import Box

# Office printers cannot reach the outer 5 mm of a sheet.
INSET_MM = 7
ARM_MM, ARM_WEIGHT_MM = 7, 1
# The longest code has 33 dots a side, which at this size are over 3 pixels each in a 200 dpi scan.
CODE_MM = 14
QUIET_MM = 2
SERIAL_MM = 13  # room for the serial in figures, left of the code
# The blank in a pack carries this serial, and printed booklets count from 1.
BLANK_SERIAL = 0


def code_pattern(serials: bool) -> str:
    return "{exam}/{copy}/{page}" if serials else "{exam}/{page}"


def serial_text(serial: int) -> str:
    return f"{serial:04}"


def corner_marks(width: float, height: float) -> list[Box]:
    """The two arms of each of the four L shapes."""
    arms = ((ARM_MM, ARM_WEIGHT_MM), (ARM_WEIGHT_MM, ARM_MM))
    return [
        Box(
            width - INSET_MM - across if right else INSET_MM,
            height - INSET_MM - down if low else INSET_MM,
            across,
            down,
        )
        for right, low, (across, down) in product((False, True), (False, True), arms)
    ]


def code_area(code: Box) -> Box:
    """All that a page code needs to itself: its quiet zone and its serial."""
    return Box(code.x - SERIAL_MM, code.y, code.width + SERIAL_MM, code.height).grown(QUIET_MM)


def draw_furniture(sheet: Sheet, code: Box, pattern: str, exam_id: str) -> None:
    for arm in corner_marks(sheet.width, sheet.height):
        sheet.block(arm)
    sheet.modules(qr_code(pattern.format(exam=exam_id, page=sheet.page, copy=serial_text(BLANK_SERIAL))), code)


def print_copies(blank: bytes, exam_id: str, code: Box, serials: Iterable[int]) -> bytes:
    """One PDF of whole booklets, each with its own serial. All copies share one stored set of pages."""
    with closing(pypdfium2.PdfDocument(blank)) as original:
        page_count, (width, height) = len(original), original.get_page_size(0)
    spare = page_count % 2  # so that two-sided printing never puts two booklets on one sheet

    def codes() -> bytes:
        sheet = Sheet((width / mm, height / mm), exam_id)
        for serial in serials:
            _cover_codes(sheet, exam_id, code, serial, page_count)
            if spare:
                sheet.end_page()
        return sheet.pdf()

    upper = codes()
    gc.collect()  # or ReportLab's pages would stay beside qpdf's
    return laid_under(blank, upper, spare)


def _cover_codes(sheet: Sheet, exam_id: str, code: Box, serial: int, page_count: int) -> None:
    """Adds pages that cover the blank's codes with one booklet's."""
    copy = serial_text(serial)
    figures = load_fonts("Helvetica").paragraph(copy, 8, align=RIGHT)
    for page in range(1, page_count + 1):
        sheet.block(code.grown(0.5), grey=1)
        sheet.modules(qr_code(code_pattern(serials=True).format(exam=exam_id, page=page, copy=copy)), code)
        sheet.text_in(figures, Box(code.x - QUIET_MM - SERIAL_MM, code.y, SERIAL_MM - 0.5, code.height))
        sheet.end_page()
