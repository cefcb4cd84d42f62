"""Prints candidates' stickers on label sheets, and reads each one back before it is trusted."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import pypdfium2

from pipeline.authoring.blanks import Size
from pipeline.authoring.description import PAPERS
from pipeline.authoring.fonts import CENTRE, Fonts
from pipeline.authoring.sheet import Sheet, height_of
from pipeline.authoring.symbols import code128
from pipeline.errors import PackError
from pipeline.exam import MM_PER_INCH, Box
from pipeline.pack.roster import ROSTER_COLUMNS, refuse_rounded
from pipeline.pack.tables import read_table
from pipeline.vision.codes import zbar, zxing
from pipeline.vision.patch import Image

# Bars are whole dots of a 600 dpi printer. The narrowest is 2.3 pixels in a 200 dpi scan.
MODULES_MM = tuple(dots * MM_PER_INCH / 600 for dots in (12, 10, 8, 7))
QUIET_MODULES = 10
# Printers miss the labels by up to this much.
PADDING_MM = 2.2
TALLEST_BARS_MM = 14
# Each sticker is read back as the poorest usual scan would show it.
PROOF_DPI = 200
# Bars are the same from top to bottom, so a row to a millimetre shows all that there is to see.
PROOF_ROWS_PER_MM = 1
ID = re.compile(r"[A-Za-z0-9]+([./_ -][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class LabelSheet:
    paper: Size
    first: Box
    columns: int
    rows: int
    pitch: float  # from column to column; rows touch

    @property
    def count(self) -> int:
        return self.columns * self.rows

    def label(self, index: int) -> Box:
        row, column = divmod(index % self.count, self.columns)
        return self.first._replace(x=self.first.x + column * self.pitch, y=self.first.y + row * self.first.height)


# By Avery's codes, which other makers also print on their packets.
SHEETS = {
    "L7160": LabelSheet(PAPERS["A4"], Box(7.21, 15.15, 63.5, 38.1), 3, 7, 66.04),
    "L7159": LabelSheet(PAPERS["A4"], Box(7.21, 12.9, 63.5, 33.9), 3, 8, 66.04),
    "L7651": LabelSheet(PAPERS["A4"], Box(4.67, 10.7, 38.1, 21.2), 5, 13, 40.64),
    "3474": LabelSheet(PAPERS["A4"], Box(0, 0.5, 70, 37), 3, 8, 70),
    "5160": LabelSheet(PAPERS["Letter"], Box(4.76, 12.7, 66.68, 25.4), 3, 10, 69.85),
}


class Person(NamedTuple):
    candidate: str
    name: str


def read_roster(name: str, content: bytes) -> list[Person]:
    people: dict[str, Person] = {}
    for line, row in read_table(name, content, ROSTER_COLUMNS):
        try:
            refuse_rounded(candidate := row["candidate"])
            if not ID.fullmatch(candidate):
                raise ValueError(f"the candidate {candidate!r} must be digits and letters A to Z, with . / _ - between")
            if candidate in people:
                raise ValueError(f"the candidate {candidate} has an earlier row")
        except ValueError as error:
            raise PackError(f"{name}: row {line}: {error}") from error
        people[candidate] = Person(candidate, row.get("name", ""))
    if not people:
        raise PackError(f"{name}: it lists no candidate")
    return list(people.values())


def print_labels(
    people: Sequence[Person], layout: LabelSheet, fonts: Fonts, skip: int = 0, progress: Callable[[], object] = tuple
) -> bytes:
    """`skip` leaves the first labels free, for a sheet that is partly used."""
    sheet = Sheet(layout.paper, "Candidate stickers")
    for index, person in enumerate(people, skip % layout.count):
        if index // layout.count == sheet.page:
            sheet.end_page()
        try:
            _draw(sheet, layout.label(index).grown(-PADDING_MM), person, fonts)
        except PackError as error:
            raise PackError(f"candidate {person.candidate}: {error}") from error
    pdf = sheet.pdf()
    proofread(pdf, [person.candidate for person in people], layout, skip % layout.count, progress)
    return pdf


def _draw(sheet: Sheet, box: Box, person: Person, fonts: Fonts) -> None:
    bars = code128(person.candidate)
    room = box.width + PADDING_MM  # the quiet zone may reach into the padding
    module = next((size for size in MODULES_MM if size * (bars.size + 2 * QUIET_MODULES) <= room), None)
    if module is None:
        raise PackError("the id is too long for bars that can be read on this label; choose a wider one")
    size = min(10, box.height / 2.2)
    number = fonts.paragraph(person.candidate, size, bold=True, align=CENTRE)
    names = (fonts.paragraph(person.name, size * share, 1.1, align=CENTRE) for share in (0.9, 0.75, 0.6))
    if (name := next((name for name in names if height_of(name, box.width) < box.height / 3.5), None)) is None:
        raise PackError("the name is too long for this label; shorten it, or leave the names out")
    text = height_of(number, box.width) + height_of(name, box.width) + 1
    height = min(TALLEST_BARS_MM, box.height - text)
    top = box.y + (box.height - height - text) / 2
    sheet.modules(bars, Box(box.centre[0] - module * bars.size / 2, top, module * bars.size, height))
    sheet.text(number, box.x, top + height + 1, box.width)
    sheet.text(name, box.x, top + height + 1 + height_of(number, box.width), box.width)


def proofread(pdf: bytes, ids: Sequence[str], layout: LabelSheet, skip: int, progress: Callable[[], object]) -> None:
    """Both decoders must read each label as the id that it should bear."""
    scale = (PROOF_DPI / MM_PER_INCH, PROOF_ROWS_PER_MM)
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        for index, candidate in enumerate(ids, skip):
            if index == skip or index % layout.count == 0:
                page = _as_scanned(document, index // layout.count, layout.paper)
            x, y, width, height = (round(side * px) for side, px in zip(layout.label(index), 2 * scale, strict=True))
            label = cv2.resize(page[y : y + height, x : x + width], None, fx=2, fy=1, interpolation=cv2.INTER_CUBIC)
            if not [code.text for code in zxing(label, "code128")] == zbar(label, "code128") == [candidate]:
                raise PackError(f"candidate {candidate}: the sticker does not read back; choose a wider label")
            progress()


def _as_scanned(document: pypdfium2.PdfDocument, index: int, paper: Size) -> Image:
    """Printed with three dots to a pixel across."""
    size = round(paper[0] * 3 * PROOF_DPI / MM_PER_INCH), round(paper[1] * PROOF_ROWS_PER_MM)
    bitmap = pypdfium2.PdfBitmap.new_native(*size, pypdfium2.raw.FPDFBitmap_Gray)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, *size)
    with closing(document[index]) as page:
        pypdfium2.raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *size, 0, 0)
    printed: Image = bitmap.to_numpy()
    return cv2.resize(printed, None, fx=1 / 3, fy=1, interpolation=cv2.INTER_AREA)
