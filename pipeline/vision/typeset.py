"""Finds the question text on a scan whose blank was kept without it, for secrecy."""

import cv2
import numpy as np

from pipeline.vision.landmarks import FINE
from pipeline.vision.patch import Image

TEXT_INK = 50
# Letters and words are joined over this gap.
JOIN = np.ones((1, round(2.6 * FINE.px_per_mm) | 1), np.uint8)
# A line of type is at least this long, of a height in this range, and this densely inked. No hand writes so evenly.
SHORTEST_LINE_MM, LINE_HEIGHT_MM, LEAST_DENSITY = 25, (1.6, 5.4), 0.3
FEWEST_LINES = 2


def missing_text(added: Image) -> Image | None:
    """Takes the added ink outside the places for answers. None unless there is type; then all that may be type."""
    inked = (added > TEXT_INK).view(np.uint8)
    if (
        cv2.countNonZero(inked)
        < FEWEST_LINES * SHORTEST_LINE_MM * LINE_HEIGHT_MM[0] * LEAST_DENSITY * FINE.px_per_mm**2
    ):
        return None
    count, lines, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(inked, cv2.MORPH_CLOSE, JOIN))
    width, height = stats[:, 2:4].T / FINE.px_per_mm
    density = np.bincount(lines[inked > 0], minlength=count) / stats[:, 2:4].prod(axis=1)
    low = height <= LINE_HEIGHT_MM[1]
    if (
        np.sum(low & (height >= LINE_HEIGHT_MM[0]) & (width >= SHORTEST_LINE_MM) & (density > LEAST_DENSITY))
        < FEWEST_LINES
    ):
        return None
    low[0] = False
    return cv2.dilate(low.view(np.uint8)[lines], np.ones((3, 3), np.uint8))
