"""Tells a passage to be underlined from the instruction above it."""

from collections.abc import Sequence

from pipeline.authoring.zoning.choices import in_rows
from pipeline.authoring.zoning.page import between, bottom_of, right_of
from pipeline.exam import Box
from pipeline.readers.words import Word

# Words and lines farther apart than this are not one text: points in the margin, say, or a footer.
APART_MM = 14
# A line that ends this far short of the longest is the last of its paragraph.
SHORT_MM = 21
ROOM_MM = 2.5


def find_passage(words: Sequence[Word]) -> Box | None:
    """`words` are those of one question."""
    lines: list[Box] = []
    # Boxes of one height, since a word without tall letters would seem to be on a line of its own.
    for row in in_rows([word.box for word in words], lambda box: Box(box.x, box.centre[1] - 2, box.width, 4)):
        line = row[0]
        for box in row:
            line = Box.around([line, box]) if box.x - right_of(line) < APART_MM else line
        is_margin_note = line.x - min(word.box.x for word in words) > 4 * SHORT_MM
        if not is_margin_note and (not lines or line.y - bottom_of(lines[-1]) < APART_MM):
            lines.append(line)
    if len(lines) < 2:
        return None
    margin = max(map(right_of, lines)) - SHORT_MM
    start = next((index + 1 for index, line in enumerate(lines[:-1]) if right_of(line) < margin), 1)
    passage = Box.around(lines[start:]).grown(ROOM_MM)
    top = max(passage.y, (bottom_of(lines[start - 1]) + lines[start].y) / 2)
    return between(passage.x, top, right_of(passage), bottom_of(passage))
