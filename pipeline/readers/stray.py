"""Finds ink in a field's box that belongs to none of its marks, such as a correction in the margin."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.landmarks import FINE
from pipeline.vision.patch import Image, slices

# Show-through and erasures stay below this level.
STRAY_INK = 70
# Dust and the dot of a resting pen are smaller than any letter.
SHORTEST_MM, LEAST_MM2 = 2.2, 1.2
JOIN = np.ones((3, 3), np.uint8)
# Strokes are followed this far beyond the box, to see whether they come from a neighbour's mark.
CONTEXT_MM = 5
# A tail starts this near its mark, since the print hides its root.
TAIL_GAP_MM = 1.6
# Solid ink 3 mm across is no tail, but a blot or a hole in the paper.
BLOT = np.ones((9, 9), np.uint8)


def has_stray_ink(added: Image, box: Box, marked: Iterable[Box], options: Sequence[Box]) -> bool:
    """`added` is the whole page. Ink on the field's options is no stray, and nor is the tail of any mark."""
    least = LEAST_MM2 * FINE.px_per_mm**2
    inked = added[FINE.slices(box)] > STRAY_INK
    if np.count_nonzero(inked) < least:
        return False
    for option in options:
        inked[_within(box, option)] = False
    if np.count_nonzero(inked) < least:
        return False
    context = box.grown(CONTEXT_MM)
    strokes = (added[FINE.slices(context)] > STRAY_INK).view(np.uint8)
    count, labels = cv2.connectedComponents(cv2.dilate(strokes, JOIN))
    groups: Image = labels * strokes
    tails, spare = np.zeros(count, bool), groups.copy()
    for mark in filter(context.overlaps, marked):
        tails[groups[_within(context, mark.grown(TAIL_GAP_MM))]] = True
        spare[_within(context, mark)] = 0
    tails[spare[cv2.erode((spare > 0).view(np.uint8), BLOT, borderValue=0) > 0]] = False
    for option in options:
        spare[_within(context, option)] = 0
    inside = spare[_within(context, box)]
    strays = np.flatnonzero((np.bincount(inside.ravel(), minlength=count) >= least) & ~tails)
    lengths = (max(cv2.boundingRect((inside == group).view(np.uint8))[2:]) for group in strays if group)
    return any(length >= SHORTEST_MM * FINE.px_per_mm for length in lengths)


def _within(area: Box, box: Box) -> tuple[slice, slice]:
    return slices(box, FINE.px_per_mm, max(0, area.x), max(0, area.y))
