"""Lays each kind of question out as rows, between which a page may end."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any, cast

import PIL.Image
import PIL.ImageOps
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Paragraph

from pipeline.authoring.description import Choice, Description, Essay, Letter, Number, Part, Question, Underline
from pipeline.authoring.fonts import CENTRE, LEFT, RIGHT, Align, Fonts
from pipeline.authoring.sheet import Sheet, height_of
from pipeline.errors import PackError
from pipeline.exam import Box, ChoiceField, EssayField, Field, LetterField, NumberField, Option, UnderlineField

GAP_MM = 2
# Between options: a mark that overshoots, or a cross over a fill, must not reach the next one.
OPTION_GAP_MM = 3
OPTION_WEIGHT_MM = 0.3
LABEL_MM = 7
# Adults write digits 4 to 7 mm high; this takes eight of them with room to strike some out.
NUMBER_MM = (48, 12)
LETTER_MM = 11
ESSAY_LINE_MM = 9
# Long text and essays are cut into rows of about this size, so that little of a page is left empty.
TEXT_ROW_MM, ESSAY_ROW_LINES = 40, 2
TALLEST_PICTURE_MM = 150


@dataclass(frozen=True)
class Placed:
    field: Field
    answer: str | None
    points: float


@dataclass(frozen=True)
class Row:
    height: float
    draw: Callable[[Sheet, float], Placed | None]  # given the sheet and the row's top
    heading: "Row | None" = None  # is repeated if a page starts with this row


@dataclass(frozen=True)
class Setter:
    """Sets one question in a column of the page."""

    description: Description
    fonts: Fonts
    folder: Path
    number: int
    question: Question
    left: float
    width: float

    def rows(self) -> list[Row]:
        rows = [*self._prose(self.question.text), *self._picture()]
        match self.question:
            case Choice() as choice:
                rows += self._matrix(choice) if choice.parts else [self._options(choice)]
            case Underline() as underline:
                rows += [self._passage(index, part) for index, part in self._parts(underline.passage)]
            case Number() as number:
                rows += [self._number(number, *part) for part in self._parts(self.description.words.answer)]
            case Letter() as letter:
                rows += [self._legend(letter)]
                rows += [self._letter(letter, *part) for part in self._parts(self.description.words.answer)]
            case Essay() as essay:
                rows += [self._ruled(min(ESSAY_ROW_LINES, left)) for left in range(essay.lines, 0, -ESSAY_ROW_LINES)]
        return rows

    def _parts(self, text: str = "") -> list[tuple[int | None, Part]]:
        return list(enumerate(self.question.parts)) or [(None, Part(text=text, answer=self.question.answer))]

    def _place(self, kind: type[Field], sheet: Sheet, box: Box, index: int | None, part: Part, **more: Any) -> Placed:
        name = f"q{self.number}"
        names = {"id": name} if index is None else {"id": name + ascii_lowercase[index], "question": name}
        settings = {"type": self.question.type, "page": sheet.page, "box": _rounded(box), **names, **more}
        points = self.question.points if part.points is None else part.points
        return Placed(kind.model_validate(settings), part.answer, points)

    def _text(self, text: str, *, bold: bool = False, align: Align = LEFT) -> Paragraph:
        style = self.description.style
        return self.fonts.paragraph(text, style.size, style.leading, bold=bold, align=align)

    def _prose(self, text: str) -> Iterator[Row]:
        for block in re.split(r"\n\s*\n", text.strip()):
            rest = self._text(block)
            while height_of(rest, self.width) > 1.5 * TEXT_ROW_MM:
                first, rest = cast(list[Paragraph], rest.split(self.width * mm, TEXT_ROW_MM * mm))
                yield self._paragraph(first, 0)
            yield self._paragraph(rest, GAP_MM)

    def _paragraph(self, text: Paragraph, gap: float) -> Row:
        return Row(height_of(text, self.width) + gap, lambda sheet, top: sheet.text(text, self.left, top, self.width))

    def _picture(self) -> Iterator[Row]:
        if self.question.picture is None:
            return
        try:
            with PIL.Image.open(self.folder / self.question.picture) as file:
                picture = PIL.ImageOps.exif_transpose(file).convert("RGBA")
        except (OSError, PIL.Image.DecompressionBombError) as error:
            raise PackError(f"picture: {self.question.picture} cannot be read as PNG or JPEG ({error})") from error
        aspect = picture.height / picture.width
        width = min(self.question.picture_width, self.width, TALLEST_PICTURE_MM / aspect)
        box = Box(self.left + (self.width - width) / 2, 0, width, width * aspect)
        yield Row(box.height + GAP_MM, lambda sheet, top: sheet.picture(ImageReader(picture), box._replace(y=top)))

    def _option(self, sheet: Sheet, index: int, x: float, y: float) -> Option:
        style = self.description.style
        box = Box(x, y, style.option_size, style.option_size)
        sheet.outline(box, OPTION_WEIGHT_MM, radius=box.width / 2 if style.shape == "circle" else 0)
        return Option(label=ascii_uppercase[index], box=_rounded(box))

    def _choice(self, sheet: Sheet, box: Box, index: int | None, part: Part, options: Sequence[Option]) -> Placed:
        assert isinstance(self.question, Choice)
        how = {"select": self.question.select, "marking": self.description.style.marking}
        return self._place(ChoiceField, sheet, box, index, part, options=options, **how)

    def _options(self, choice: Choice) -> Row:
        size, pitch = self.description.style.option_size, self.width / choice.columns
        indent = size + OPTION_GAP_MM
        texts, width = [self._text(option) for option in choice.options], pitch - indent - LABEL_MM - GAP_MM
        line = height_of(self._text("A"), pitch)
        heights = [
            max(size, *(height_of(text, width) + max(0, size - line) for text in texts[start : start + choice.columns]))
            + OPTION_GAP_MM
            for start in range(0, len(texts), choice.columns)
        ]

        def draw(sheet: Sheet, top: float) -> Placed:
            options = []
            for index, text in enumerate(texts):
                row, column = divmod(index, choice.columns)
                x, y = self.left + column * pitch, top + OPTION_GAP_MM / 2 + sum(heights[:row])
                options.append(self._option(sheet, index, x, y))
                sheet.text_in(self._text(options[-1].label, bold=True), Box(x + indent, y, LABEL_MM, size))
                more = max(0, height_of(text, width) - line)
                sheet.text_in(text, Box(x + indent + LABEL_MM, y, width, size + more))
            box = Box(self.left - GAP_MM, top, self.width + GAP_MM, sum(heights))
            return self._choice(sheet, box, *self._parts()[0], options)

        return Row(sum(heights), draw)

    def _matrix(self, choice: Choice) -> list[Row]:
        size, headings = self.description.style.option_size, [self._text(text, align=CENTRE) for text in choice.options]
        longest = max(heading.minWidth() for heading in headings) / mm
        pitch = max(size + 2 * OPTION_GAP_MM, longest + 2 * GAP_MM)
        room = self.width - pitch * len(headings)
        if room < self.width / 5:
            raise PackError("options: they are too many or too long to head the columns of a matrix")
        columns = [self.left + room + pitch * index for index in range(len(headings))]
        depth = max(height_of(heading, pitch) for heading in headings) + GAP_MM / 2

        def draw_heading(sheet: Sheet, top: float) -> None:
            for heading, x in zip(headings, columns, strict=True):
                sheet.text_in(heading, Box(x, top, pitch, depth))

        def row(index: int | None, part: Part) -> Row:
            text = self._text(part.text)
            height = max(size + OPTION_GAP_MM + 1, height_of(text, room - GAP_MM) + GAP_MM)

            def draw(sheet: Sheet, top: float) -> Placed:
                sheet.line(self.left, self.left + self.width, top, 0.15)
                sheet.text_in(text, Box(self.left, top, room - GAP_MM, height))
                y = top + (height - size) / 2
                options = [self._option(sheet, at, x + (pitch - size) / 2, y) for at, x in enumerate(columns)]
                return self._choice(sheet, Box(self.left, top, self.width, height), index, part, options)

            return Row(height, draw, heading)

        heading = Row(depth, draw_heading)
        return [heading, *(row(*part) for part in self._parts())]

    def _passage(self, index: int | None, part: Part) -> Row:
        style, indent = self.description.style, 2 * GAP_MM
        text = self.fonts.paragraph(part.text, style.size + 1, style.passage_leading)
        height = height_of(text, self.width - 2 * indent) + 2 * GAP_MM

        def draw(sheet: Sheet, top: float) -> Placed:
            sheet.text(text, self.left + indent, top + GAP_MM, self.width - 2 * indent)
            return self._place(UnderlineField, sheet, Box(self.left, top, self.width, height), index, part)

        return Row(height, draw)

    def _number(self, number: Number, index: int | None, part: Part) -> Row:
        (width, depth), unit = NUMBER_MM, self._text(number.unit)
        after = min(self.width / 4, unit.minWidth() / mm + 2 * GAP_MM)
        room = self.width - width - after - 2 * GAP_MM
        text = self._text(part.text, align=RIGHT if index is None else LEFT)
        height = max(depth, height_of(text, room) + GAP_MM) + 1

        def draw(sheet: Sheet, top: float) -> Placed:
            box = Box(self.left + room + 2 * GAP_MM, top + height - depth - 1, width, depth)
            line = box.y + depth - GAP_MM
            sheet.line(box.x, box.x + width, line)
            sheet.text(text, self.left, line + 1 - height_of(text, room), room)
            sheet.text(unit, box.x + width + GAP_MM, line + 1 - height_of(unit, after), after)
            return self._place(NumberField, sheet, box, index, part, integer=number.integer, signed=number.signed)

        return Row(height, draw)

    def _legend(self, letter: Letter) -> Row:
        texts, pitch = [self._text(option) for option in letter.options], self.width / 2
        width, half = pitch - LABEL_MM - GAP_MM, math.ceil(len(texts) / 2)
        heights = [height_of(text, width) + 0.5 for text in texts]

        def draw(sheet: Sheet, top: float) -> None:
            for index, text in enumerate(texts):
                x, y = self.left + index // half * pitch, top + sum(heights[index // half * half : index])
                sheet.text(self._text(ascii_uppercase[index], bold=True), x, y, LABEL_MM)
                sheet.text(text, x + LABEL_MM, y, width)

        return Row(max(sum(heights[:half]), sum(heights[half:])) + GAP_MM, draw)

    def _letter(self, letter: Letter, index: int | None, part: Part) -> Row:
        room = self.width - LETTER_MM - 2 * GAP_MM
        text = self._text(part.text)
        height = max(LETTER_MM, height_of(text, room)) + GAP_MM

        def draw(sheet: Sheet, top: float) -> Placed:
            box = Box(self.left, top + (height - LETTER_MM) / 2, LETTER_MM, LETTER_MM)
            sheet.outline(box)
            sheet.text_in(text, Box(self.left + self.width - room, top, room, height))
            return self._place(LetterField, sheet, box, index, part, letters=ascii_uppercase[: len(letter.options)])

        return Row(height, draw)

    def _ruled(self, lines: int) -> Row:
        def draw(sheet: Sheet, top: float) -> Placed:
            for line in range(1, lines + 1):
                sheet.line(self.left, self.left + self.width, top + line * ESSAY_LINE_MM - GAP_MM, 0.15)
            box = Box(self.left, top, self.width, lines * ESSAY_LINE_MM)
            return self._place(EssayField, sheet, box, *self._parts()[0])

        return Row(lines * ESSAY_LINE_MM, draw)


def _rounded(box: Box) -> Box:
    return Box(*(round(value, 2) for value in box))
