"""How much a scan looks like a blank, and which of two similar blanks it shows."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.vision.align import align
from pipeline.vision.blank import THUMBNAIL_PX_PER_MM, Blank
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import PX_PER_MM, Image, Points, slices
from pipeline.vision.placement import placement_of
from pipeline.vision.sheet import Sheet

# Two blanks differ where one is darker than the other by this much.
DIFFERENT = 90
FEWEST_DIFFERENCES = 10
# A scan shows a blank if it holds at least this share of its ink there, and this many times more than of the other's.
FAINTEST_PRINT, CLEAR_LEAD = 0.35, 2.2


def resemblances(sheet: Sheet, blanks: Sequence[Blank], guess: Points) -> list[float]:
    """Quick scores for blanks of one size, good only for choosing what to try first."""
    seen = cv2.GaussianBlur(Overlay(sheet, blanks[0], placement_of(guess)).page(THUMBNAIL_PX_PER_MM), (0, 0), 1)
    known = np.array([blank.thumbnail for blank in blanks])
    shifted = sliding_window_view(seen.astype(np.float32), known.shape[1:]).reshape(-1, known[0].size)
    scores = known.reshape(len(known), -1) @ shifted.T / (shifted.std(axis=1) + 1e-3)
    return list(scores.max(axis=1))


def closer_to(overlay: Overlay, rival: Blank) -> bool | None:
    """Whether a scan shows the rival rather than the blank that it was aligned to. None if that cannot be told."""
    differences = _differences(overlay.blank, rival)
    if differences is None:
        return False
    places, ours, theirs = differences
    if not len(ours):
        return None
    # The scan as a blend of the two blanks, whatever its contrast.
    blanks = np.column_stack([ours, theirs, np.ones(len(ours))])
    our_part, their_part, _ = np.linalg.lstsq(blanks, _softened(overlay.full)[places])[0]
    if max(our_part, their_part) < max(FAINTEST_PRINT, CLEAR_LEAD * min(our_part, their_part)):
        return None
    return bool(their_part > our_part)


@lru_cache(maxsize=1024)
def _differences(blank: Blank, rival: Blank) -> tuple[tuple[Image, ...], Image, Image] | None:
    """The pixels round which two blanks differ, and the ink of each there. None if they do not even fit."""
    fit = align(rival.as_scanned(), blank, np.diag([PX_PER_MM, PX_PER_MM, 1.0]))
    if fit is None:
        return None
    ours, theirs = _softened(blank.print), _softened(fit.overlay.full)
    differ = cv2.absdiff(ours, theirs) > DIFFERENT
    for box in blank.layout.varying:
        differ[slices(box, PX_PER_MM)] = False
    enough = np.count_nonzero(differ) >= FEWEST_DIFFERENCES
    places = np.nonzero(cv2.dilate(differ.view(np.uint8), np.ones((7, 7), np.uint8)) * enough)
    return places, ours[places], theirs[places]


def _softened(ink: Image) -> Image:
    return cv2.GaussianBlur(ink, (3, 3), 0.6)
