"""What every reader asks before it trusts a piece of a scan."""

from collections.abc import Iterable

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import NEXT_PIXEL, Patch

HIDDEN = "Part of the field is hidden, torn off or out of place."
# Print this dark survives any usable scan, at no less than this level.
SOLID_PRINT, FAINTEST_PRINT = 110, 30
FEWEST_PRINT_PIXELS, MOST_LOST = 12, 0.5
# No answer blackens this much of its surroundings; the scanner's lid behind a fold does.
BLACKED_OUT = 0.9 * 255


def count_displaced(patch: Patch, boxes: Iterable[Box]) -> int:
    """In how many of the boxes the scan does not show the print where the blank has it."""
    solid = patch.window.print > SOLID_PRINT
    negligible = MOST_LOST * FEWEST_PRINT_PIXELS
    if np.count_nonzero(solid & (patch.ink <= FAINTEST_PRINT)) <= negligible:
        return 0
    lost = solid & (cv2.dilate(patch.ink, NEXT_PIXEL) <= FAINTEST_PRINT)
    if np.count_nonzero(lost) <= negligible:
        return 0
    counts = ((np.count_nonzero(solid[area]), np.count_nonzero(lost[area])) for area in map(patch.slices, boxes))
    return sum(1 for printed, missing in counts if printed >= FEWEST_PRINT_PIXELS and missing > MOST_LOST * printed)


def blacked_out(patch: Patch, box: Box) -> bool:
    return cv2.mean(patch.ink[patch.slices(box)])[0] > BLACKED_OUT
