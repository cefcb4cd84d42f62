"""Finds the lines that are there to be written on: solid, dashed or dotted."""

from collections.abc import Iterator, Sequence

import cv2

from pipeline.authoring.zoning.choices import clusters
from pipeline.authoring.zoning.page import PX, Page, bar, between, bottom_of, components, cut, right_of, sifted
from pipeline.exam import Box
from pipeline.vision.patch import Image

# Shorter lines are dashes in the text; longer ones part the page, or are for sentences.
SHORTEST_MM, LONGEST_MM = 9, 100
THICKEST_MM = 1.0
WIDEST_DOT_GAP_MM = 1.8
# A line with print closer above it than this underlines that print.
HEADROOM_MM = 3.2
# People write up to this far above a line, and their digits hang this far below it.
ABOVE_MM, BELOW_MM = 10, 3
RULING_MM = 14  # the widest spacing of lines for an essay


def find_lines(page: Page, text: Image) -> list[Box]:
    lines = [line for line in components(cv2.dilate(page.across, bar(0.2, 0)) | _dotted(page)) if _is_line(line)]
    return [line for line in lines if not _meets_upright(page, line) and _has_headroom(text, line)]


def _dotted(page: Page) -> Image:
    low = sifted(page.ink, lambda _width, height, _area: height <= THICKEST_MM * PX)
    return cv2.morphologyEx(cv2.dilate(low, bar(0, 0.2)), cv2.MORPH_CLOSE, bar(WIDEST_DOT_GAP_MM, 0))


def _is_line(box: Box) -> bool:
    return box.width >= SHORTEST_MM and box.height <= THICKEST_MM + 0.3 + 0.004 * box.width


def _meets_upright(page: Page, line: Box) -> bool:
    """Then it is the side of a frame, a table or a corner mark. A frame's corner may be rounded."""
    return bool(cut(page.down, line.grown(0.4)).any()) or any(
        cut(page.ink, Box(x - 0.8, y, 1.6, 0.3)).any() and cut(page.down, Box(x - 3, y - 3, 6, 6)).any()
        for x in (line.x, right_of(line))
        for y in (line.y - 0.8, bottom_of(line) + 0.5)
    )


def _has_headroom(text: Image, line: Box) -> bool:
    above = cut(text, between(line.x + 1, line.y - HEADROOM_MM, right_of(line) - 1, line.y - 0.4))
    return bool(above.size and above.any(axis=0).mean() < 0.05)


def writing_areas(lines: Sequence[Box], text: Image) -> Iterator[tuple[Box, bool]]:
    """The room on each line or stack of lines, and whether it is for an essay."""

    def ruled(upper: Box, lower: Box) -> bool:
        alike = abs(right_of(upper) - right_of(lower)) < 3 and min(upper.width, lower.width) > LONGEST_MM
        gap = between(lower.x, bottom_of(upper) + 0.5, right_of(lower), lower.y - 0.5)
        return alike and 0 < gap.height < RULING_MM and not cut(text, gap).any()

    for stack in clusters(sorted(lines, key=lambda line: line.y), ruled):
        whole, level = Box.around(stack), stack[0].centre[1]
        if len(stack) > 1:
            yield (
                between(whole.x, level - (stack[1].y - stack[0].y), right_of(whole), bottom_of(whole) + BELOW_MM),
                True,
            )
        elif whole.width <= LONGEST_MM:
            steps = [line.centre[1] - level for line in lines if line.x < right_of(whole) and whole.x < right_of(line)]
            # Close lines share the room between them in the same proportion.
            share = min(1, *(abs(step) / (ABOVE_MM + BELOW_MM) if abs(step) > 2 else 1 for step in steps))
            yield Box(whole.x, level - share * ABOVE_MM, whole.width, share * (ABOVE_MM + BELOW_MM)), False
