"""Whether a streak from the scanner's glass may hide a stroke of an answer."""

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.readers.line import FAINTEST_INK, Writing
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import PRINT_SLACK, PX_PER_MM, Image, Patch, Window

STREAKED = "A streak from the scanner's glass runs through the answer."
# The next digit starts within this share of the writing's height.
NEXT_DIGIT = 0.7
# Where there is less ink than the finest pen leaves, there is the streak alone.
FINEST_PEN_MM = 0.2
# A digit that the streak merely crosses shows within this many pixels of both its sides.
BESIDE_PX = 3
# A streak along the lines covers at least this share of their length, and one across them far less.
ALONG_SHARE = 0.5


def runs_along(overlay: Overlay, patch: Patch, blank: Window, box: Box) -> bool:
    """As it does on a page that was fed sideways, where it may hide a minus, a point or an underline."""
    if patch.window is blank:
        return False
    area = patch.slices(box)
    covered = (patch.window.print[area] > blank.print[area]).any(axis=0)
    return bool(covered.mean() > ALONG_SHARE) and overlay.is_streaked()


def may_hide_a_one(patch: Patch, blank: Window, box: Box, writing: Writing | None) -> bool:
    if patch.window is blank:
        return False
    near = writing.extent if writing else box
    reach = NEXT_DIGIT * near.height
    left, right = max(box.x, near.x - reach), min(box.x + box.width, near.x + near.width + reach)
    area = patch.slices(Box(left, near.y, right - left, near.height))
    streaks = (patch.window.print[area] > blank.print[area]).view(np.uint8)
    if not streaks.any():
        return False
    count, zones = cv2.connectedComponents(cv2.dilate(streaks, PRINT_SLACK))
    least = FINEST_PEN_MM * PX_PER_MM * (writing.darkness if writing else 2 * FAINTEST_INK)
    return any(
        np.median((patch.ink[area] * zone).sum(axis=1)) >= least and not _crosses(zone, patch.added[area])
        for zone in (zones == label for label in range(1, count))
    )


def _crosses(zone: Image, added: Image) -> bool:
    sides = (np.roll(zone, shift, axis=1) & ~zone for shift in (-BESIDE_PX, BESIDE_PX))
    return all(np.count_nonzero(added[side] > FAINTEST_INK) >= BESIDE_PX for side in sides)
