"""What every reader asks before it trusts a piece of a scan."""

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import Patch

HIDDEN = "Part of the field is hidden, torn off or out of place."
STREAKED = "A streak from the scanner's glass runs through the answer."
# Print this dark survives any usable scan, at no less than this level.
SOLID_PRINT, FAINTEST_PRINT = 110, 30
FEWEST_PRINT_PIXELS, LEAST_SHOWN = 12, 0.5
NEXT_PIXEL = np.ones((3, 3), np.uint8)
# No answer blackens this much of its surroundings; the scanner's lid behind a fold does.
BLACKED_OUT = 0.9 * 255


def in_place(patch: Patch, box: Box) -> bool:
    """Whether the scan shows the print of a box where the blank has it."""
    area = patch.slices(box)
    solid = patch.print[area] > SOLID_PRINT
    count = np.count_nonzero(solid)
    if count < FEWEST_PRINT_PIXELS:
        return True
    shown = cv2.dilate(patch.ink[area], NEXT_PIXEL)[solid] > FAINTEST_PRINT
    return bool(np.count_nonzero(shown) >= LEAST_SHOWN * count)


def blacked_out(patch: Patch, box: Box) -> bool:
    return cv2.mean(patch.ink[patch.slices(box)])[0] > BLACKED_OUT
