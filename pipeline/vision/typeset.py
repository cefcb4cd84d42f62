"""Finds the question text on a scan whose blank was kept without it, for secrecy."""

import cv2
import numpy as np

from pipeline.vision.landmarks import FINE
from pipeline.vision.patch import NEXT_PIXEL, Image, blob_boxes

TEXT_INK = 50
# Letters and words are joined over this gap.
JOIN = np.ones((1, round(2.6 * FINE.px_per_mm) | 1), np.uint8)
# A line of type is at least this long, of a height in this range, and this densely inked. No hand writes so evenly.
SHORTEST_LINE_MM, LINE_HEIGHT_MM, LEAST_DENSITY = 25, (1.6, 5.4), 0.3
FEWEST_LINES = 2
LEAST_LINE_PX = SHORTEST_LINE_MM * LINE_HEIGHT_MM[0] * LEAST_DENSITY * FINE.px_per_mm**2


def missing_text(added: Image) -> Image | None:
    """Takes the added ink outside the places for answers. None unless there is type; then all that may be type."""
    inked = (added > TEXT_INK).view(np.uint8)
    if cv2.countNonZero(inked) < FEWEST_LINES * LEAST_LINE_PX:
        return None
    joined = cv2.morphologyEx(inked, cv2.MORPH_CLOSE, JOIN)
    if sum(_is_type(inked, *box) for box in blob_boxes(joined)) < FEWEST_LINES:
        return None
    _, lines, stats, _ = cv2.connectedComponentsWithStats(joined)
    low = stats[:, cv2.CC_STAT_HEIGHT] <= LINE_HEIGHT_MM[1] * FINE.px_per_mm
    low[0] = False
    return cv2.dilate(low.view(np.uint8)[np.asarray(lines, int)], NEXT_PIXEL)


def _is_type(inked: Image, left: int, top: int, width: int, height: int) -> bool:
    return (
        width >= SHORTEST_LINE_MM * FINE.px_per_mm
        and LINE_HEIGHT_MM[0] <= height / FINE.px_per_mm <= LINE_HEIGHT_MM[1]
        and cv2.countNonZero(inked[top : top + height, left : left + width]) > LEAST_DENSITY * width * height
    )
