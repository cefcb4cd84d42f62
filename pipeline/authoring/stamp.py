"""Adds corner marks and page codes to a PDF from any program, and never covers what is on it."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import closing

import pypdfium2
from reportlab.lib.units import mm

from pipeline.authoring.blanks import BlankForm, Size
from pipeline.authoring.description import EXAM_ID
from pipeline.authoring.furniture import (
    CODE_MM,
    QUIET_MM,
    SERIAL_MM,
    code_area,
    code_pattern,
    corner_marks,
    draw_furniture,
    print_copies,
)
from pipeline.authoring.layers import laid_under
from pipeline.authoring.packing import BLANK_PDF, PRINT_PDF, Files
from pipeline.authoring.sheet import Sheet
from pipeline.errors import PackError
from pipeline.exam import Box
from pipeline.vision.patch import Image

PX_PER_MM = 6
# Even pale shading counts as content.
PAPER_WHITE = 245
CLEARANCE_MM = 1
SIDE_MM = 18
# The code's size and its distance from the edge. The second pair fits the 20 mm margins of many word processors.
CODE_SIZES = ((CODE_MM, 8), (12, 6))
# What `shrink` leaves free above and below the page's content.
SHRUNK_MARGIN_MM = 21


def stamp(name: str, content: bytes, exam_id: str, serials: Iterable[int] | None, shrink: bool = False) -> Files:
    """The blank to zone, and the booklets to print. Without `serials` all booklets are alike."""
    if not re.fullmatch(EXAM_ID, exam_id):
        raise PackError(f"the id {exam_id!r} must be 1 to 24 letters A to Z, digits, dots, dashes or underscores")
    if BlankForm.read([(name, content)]).names != (BLANK_PDF,):
        raise PackError(f"{name}: only a PDF can be stamped; export the form from its program as one")
    body, size = _flattened(content, shrink)
    form, sheet = BlankForm.read([(name, body)], size), Sheet(size, exam_id)
    code = _place_code(name, form)
    for _ in form.pages:
        draw_furniture(sheet, code, code_pattern(serials is not None), exam_id)
        sheet.end_page()
    blank = laid_under(body, sheet.pdf())
    return {BLANK_PDF: blank, PRINT_PDF: blank if serials is None else print_copies(blank, exam_id, code, serials)}


def _flattened(content: bytes, shrink: bool) -> tuple[bytes, Size]:
    """Upright pages of one size, in which form fields and other annotations are ordinary print."""
    with closing(pypdfium2.PdfDocument(content)) as source, closing(pypdfium2.PdfDocument.new()) as flat:
        source.init_forms()
        width, height = source.get_page_size(0)
        room = 1 - 2 * SHRUNK_MARGIN_MM * mm / height if shrink else 1
        for index in range(len(source)):
            with closing(source[index]) as page:
                pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_PRINT)
            across, down = source.get_page_size(index)
            scale = room * min(width / across, height / down)
            layer = source.page_as_xobject(index, flat).as_pageobject()
            shift = (width - scale * across) / 2, (height - scale * down) / 2
            layer.transform(pypdfium2.PdfMatrix().scale(scale, scale).translate(*shift))
            with closing(flat.new_page(width, height)) as page:
                page.insert_obj(layer)
                page.gen_content()
        flat.save(file := io.BytesIO())
        return file.getvalue(), (width / mm, height / mm)


def _place_code(name: str, body: BlankForm) -> Box:
    """The best place that is free on every page."""
    free = list(_code_places(*body.size))
    for page in range(1, len(body.pages) + 1):
        grey = body.grey(page, PX_PER_MM)

        def is_free(box: Box, grey: Image = grey) -> bool:
            left, top, width, height = (round(side * PX_PER_MM) for side in box)
            return bool(grey[max(0, top) : top + height, max(0, left) : left + width].min() >= PAPER_WHITE)

        advice = "widen its margins to 20 mm, or use --shrink"
        if not all(is_free(arm.grown(CLEARANCE_MM)) for arm in corner_marks(*body.size)):
            raise PackError(f"{name}: a corner mark would cover something on page {page}; {advice}")
        if not (free := [code for code in free if is_free(code_area(code))]):
            raise PackError(f"{name}: the code would cover something on page {page}; {advice}")
    return free[0]


def _code_places(width: float, height: float) -> Iterator[Box]:
    # Top left comes last, since the staple goes there.
    for size, inset in CODE_SIZES:
        for x in (width - SIDE_MM - size, (width - size) / 2, SIDE_MM + QUIET_MM + SERIAL_MM):
            yield from (Box(x, y, size, size) for y in (inset, height - inset - size)[:: -1 if x < width / 3 else 1])
