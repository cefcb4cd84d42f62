"""The strokes that lie clear of the print: writing and the sticker."""

import struct
from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.landmarks import FINE
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Image, Points

# A pixel is on a stroke if it is this much darker than its surroundings.
RIDGE, SURROUNDINGS = 22, (5, 5)
# Fewer such pixels could agree by chance.
FEWEST_PIXELS = 150
LEVEL_LINE, NEXT_ROW = np.ones((1, 13), np.uint8), np.ones((3, 1), np.uint8)
FILTER_REACH = 6  # of `_detail`, in pixels
SHAPE = struct.Struct("<HH")


def take(overlay: Overlay, zones: Sequence[Box]) -> bytes:
    """Level lines are left out, since two people who underline the same words draw much the same."""
    if not zones:
        return b""
    strokes = np.zeros(overlay.fine.shape, bool)
    for area in map(FINE.slices, zones):
        if (ink := overlay.fine[area]).size:
            ridges = cv2.subtract(ink, cv2.blur(ink, SURROUNDINGS)) > RIDGE
            drawn = ridges & (overlay.added[area] > 2 * RIDGE) & overlay.blank.far_from_print[area]
            level = cv2.morphologyEx(cv2.dilate(drawn.view(np.uint8), NEXT_ROW), cv2.MORPH_OPEN, LEVEL_LINE)
            strokes[area] = drawn & (level == 0)
    packed = np.packbits(strokes, axis=1)
    return SHAPE.pack(*packed.shape) + packed.tobytes()


def correlate(one: bytes, other: bytes) -> float | None:
    """None if there is too little ink to tell."""
    if not (one and other):
        return None
    ours, theirs = _rows_of_bytes(one), _rows_of_bytes(other)
    if ours.shape != theirs.shape or not (either := ours | theirs).any():
        return None
    # Most of a page is empty, and only the rows and the bytes of columns that are near ink are unpacked.
    rows, columns = (_near(either.max(axis), reach) for axis, reach in ((1, FILTER_REACH), (0, 1)))
    ours, theirs = (np.unpackbits(each[rows][:, columns], axis=1) for each in (ours, theirs))
    if max(cv2.countNonZero(ours), cv2.countNonZero(theirs)) < FEWEST_PIXELS:
        return None
    ours, theirs = _detail(ours), _detail(theirs)
    return float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9))


def _detail(strokes: Image) -> Points:
    """Forgives a fraction of a pixel, and gives no credit for merely having ink in the same area."""
    soft = cv2.GaussianBlur(strokes.astype(np.float32), (5, 5), 1.0)
    return cv2.subtract(soft, cv2.blur(soft, (9, 9)))


def _near(ink: Image, reach: int) -> Image:
    return np.flatnonzero(cv2.dilate(ink, np.ones((2 * reach + 1,) * 2, np.uint8)))


def _rows_of_bytes(fingerprint: bytes) -> Image:
    return np.frombuffer(fingerprint, np.uint8, offset=SHAPE.size).reshape(SHAPE.unpack_from(fingerprint))
