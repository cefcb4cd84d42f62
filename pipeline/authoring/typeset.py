"""Typesets a booklet: breaks the questions into pages, draws them, and notes where every field is."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from pipeline.authoring.description import PAPERS, Description, Question
from pipeline.authoring.fonts import CENTRE, RIGHT, Fonts, load_fonts
from pipeline.authoring.furniture import CODE_MM, code_pattern, draw_furniture
from pipeline.authoring.packing import BLANK_PDF, KeyRow
from pipeline.authoring.questions import Placed, Row, Setter
from pipeline.authoring.sheet import Sheet, height_of
from pipeline.errors import PackError
from pipeline.exam import Box, Candidate, EssayField, Exam, Sticker

SIDE_MM, TOP_MM, BOTTOM_MM = 18, 28, 19
PADDING_MM, NUMBER_MM, POINTS_MM, BETWEEN_MM = 3, 9, 13, 4
# Takes the common 63.5 x 38.1 mm label with room to stick it on crooked.
STICKER_MM = (74, 44)
HOW_TO_MARK = {
    "fill": "Fill in the {shape} of your answer. To take a mark back, cross it out and fill in another.",
    "cross": "Put a cross in the {shape} of your answer. To take a mark back, black it out and cross another.",
}
HOW_TO_WRITE = "Write numbers on their lines, and capital letters in their boxes. Do not write on the codes."


@dataclass(frozen=True)
class Booklet:
    exam: Exam
    blank: bytes
    key: tuple[KeyRow, ...]
    code: Box  # where each page has its code


@dataclass(frozen=True)
class Piece:
    """The part of a question that is on one page."""

    number: int
    page: int
    top: float
    rows: tuple[Row, ...]
    continued: bool

    @property
    def height(self) -> float:
        return _height(self.rows)


def typeset(description: Description, folder: Path = Path()) -> Booklet:
    """`folder` holds the pictures and fonts that the description names."""
    fonts = load_fonts(description.style.font, description.style.bold_font, folder)
    sheet = Sheet(PAPERS[description.paper], description.title)
    code, pattern = Box(sheet.width - SIDE_MM - CODE_MM, 9, CODE_MM, CODE_MM), code_pattern(description.serials)
    sticker, top = _draw_cover(sheet, description, fonts)
    pieces = list(_break_pages(description, fonts, folder, top))
    placed: list[Placed] = []
    for page in range(1, pieces[-1].page + 1):
        draw_furniture(sheet, code, pattern, description.id)
        _draw_margins(sheet, description, fonts, pieces[-1].page)
        for piece in pieces:
            if piece.page == page:
                placed += _draw_piece(sheet, description, fonts, piece)
        sheet.end_page()
    placed = list(_join_essays(placed))
    exam = Exam(
        format=1,
        id=description.id,
        title=description.title,
        language=description.language,
        blank=(BLANK_PDF,),
        page_size=(sheet.width, sheet.height),
        page_code=pattern,
        candidate=Candidate(barcode=Sticker(page=1, box=sticker)) if sticker else None,
        fields=tuple(item.field for item in placed),
    )
    key = tuple(KeyRow(item.field.id, item.answer, item.points) for item in placed if item.answer is not None)
    # Essays make no key while other fields wait for theirs, or those would all score nothing.
    has_key = any(row.answer for row in key) or len(key) == len(placed)
    return Booklet(exam, sheet.pdf(), key if has_key else (), code)


def _height(rows: Sequence[Row]) -> float:
    return sum(row.height for row in rows) + 2 * PADDING_MM


def _break_pages(description: Description, fonts: Fonts, folder: Path, top: float) -> Iterator[Piece]:
    """A question stays whole if any page could hold it, and otherwise runs on from where it is."""
    width, height = PAPERS[description.paper]
    left, bottom, page = SIDE_MM + PADDING_MM + NUMBER_MM, height - BOTTOM_MM, 1
    for number, question in enumerate(description.question, 1):
        try:
            rows = Setter(description, fonts, folder, number, question, left, width - left - SIDE_MM - POINTS_MM).rows()
        except PackError as error:
            raise PackError(f"question {number}: {error}") from error
        if (question.new_page and top > TOP_MM) or bottom - top < _height(rows) <= bottom - TOP_MM:
            page, top = page + 1, TOP_MM
        continued = False
        while rows:
            count = sum(top + _height(rows[: index + 1]) <= bottom for index in range(len(rows)))
            if 0 < count < len(rows) and rows[count].heading is rows[count - 1]:
                count -= 1
            if not count and top == TOP_MM:
                raise PackError(f"question {number}: its options, or one passage or part, are taller than a page")
            if count:
                yield Piece(number, page, top, tuple(rows[:count]), continued)
                top, rows, continued = top + _height(rows[:count]) + BETWEEN_MM, rows[count:], True
            if rows:
                page, top = page + 1, TOP_MM
                rows = [rows[0].heading, *rows] if rows[0].heading else rows


def _draw_piece(sheet: Sheet, description: Description, fonts: Fonts, piece: Piece) -> Iterator[Placed]:
    style, right, top = description.style, sheet.width - SIDE_MM, piece.top + PADDING_MM
    if style.frames:
        sheet.outline(Box(SIDE_MM, piece.top, right - SIDE_MM, piece.height), radius=1.5)
    sheet.text(fonts.paragraph(f"{piece.number}.", style.size, bold=True), SIDE_MM + PADDING_MM, top, 2 * NUMBER_MM)
    if piece.continued:
        sheet.text(fonts.paragraph(description.words.continued, 7.5), SIDE_MM + PADDING_MM, piece.top - 4, 60)
    else:
        points = f"{_points(description.question[piece.number - 1]):g} {description.words.points}"
        sheet.text(fonts.paragraph(points, 7.5, align=RIGHT), right - POINTS_MM, top + 0.8, POINTS_MM - 2)
    for row in piece.rows:
        if placed := row.draw(sheet, top):
            yield placed
        top += row.height


def _points(question: Question) -> float:
    each = [question.points if part.points is None else part.points for part in question.parts]
    return sum(each) if each else question.points


def _join_essays(placed: Sequence[Placed]) -> Iterator[Placed]:
    """An essay is one field on each page that it reaches. The first carries its points."""
    for name, rows in groupby(placed, key=lambda item: item.field.id):
        pages = [list(items) for _, items in groupby(rows, key=lambda item: item.field.page)]
        for index, items in enumerate(pages):
            first, last = items[0].field, items[-1].field.box
            if not isinstance(first, EssayField):
                yield items[0]
                continue
            box = first.box._replace(height=round(last.y + last.height - first.box.y, 2))
            names = {"id": f"{name}-{index + 1}", "question": name} if len(pages) > 1 else {}
            field = first.model_copy(update={"box": box, **names})
            yield replace(items[0], field=field, answer="", points=0 if index else items[0].points)


def _draw_cover(sheet: Sheet, description: Description, fonts: Fonts) -> tuple[Box | None, float]:
    """The head of the first page. Gives the place for the sticker, and where the questions may start."""
    style, width = description.style, sheet.width - 2 * SIDE_MM
    sticker = Box(round(SIDE_MM + width - STICKER_MM[0], 2), TOP_MM, *STICKER_MM) if description.sticker else None
    room, top = width - (sticker.width + 2 * BETWEEN_MM if sticker else 0), float(TOP_MM)
    for text, size in ((description.title, 21), (description.subtitle, style.size + 1)):
        heading = fonts.paragraph(text, size, bold=size == 21)
        sheet.text(heading, SIDE_MM, top, room)
        top += height_of(heading, room) + PADDING_MM
    if sticker:
        sheet.outline(sticker, radius=3)
        sheet.text_in(fonts.paragraph(description.words.sticker, 8, align=CENTRE), sticker)
        top = max(top, sticker.y + sticker.height + BETWEEN_MM)
    standard = f"{HOW_TO_MARK[style.marking].format(shape=style.shape)}\n{HOW_TO_WRITE}"
    instructions = fonts.paragraph(standard if description.instructions is None else description.instructions, 9, 1.4)
    sheet.text(instructions, SIDE_MM, top, width)
    top += height_of(instructions, width) + BETWEEN_MM
    if top > sheet.height - BOTTOM_MM + BETWEEN_MM:
        raise PackError("instructions: with the title they do not fit on the first page")
    return sticker, top


def _draw_margins(sheet: Sheet, description: Description, fonts: Fonts, page_count: int) -> None:
    width = sheet.width - 2 * SIDE_MM
    heading = description.id if sheet.page == 1 else f"{description.id}  ·  {description.title}".rstrip(" ·")
    sheet.text_in(fonts.paragraph(heading, 8), Box(SIDE_MM, 9, width - 3 * CODE_MM, CODE_MM))
    sheet.text(fonts.paragraph(f"{sheet.page} / {page_count}", 8, align=CENTRE), SIDE_MM, sheet.height - 14, width)
