"""Finds ink in a field's box that belongs to none of its marks, such as a correction in the margin."""

from collections.abc import Iterable
from functools import partial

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


def has_stray_ink(added: Image, box: Box, marked: Iterable[Box], options: Iterable[Box]) -> bool:
    """`added` is the whole page. Strokes that touch a marked option are its tails; ink on options is no stray."""
    context = box.grown(CONTEXT_MM)
    if np.count_nonzero(added[FINE.slices(box)] > STRAY_INK) < LEAST_MM2 * FINE.px_per_mm**2:
        return False
    within = partial(slices, px_per_mm=FINE.px_per_mm, origin_x=max(0, context.x), origin_y=max(0, context.y))
    inked = (added[FINE.slices(context)] > STRAY_INK).view(np.uint8)
    groups = cv2.connectedComponents(cv2.dilate(inked, JOIN))[1] * inked
    tails = [groups[within(each.grown(1))].ravel() for each in marked if each.overlaps(context)]
    for each in options:
        groups[within(each)] = 0
    inside = groups[within(box)]
    sizes = np.bincount(
        inside.ravel(), minlength=int(max(groups.max(), *(tail.max(initial=0) for tail in tails), 0)) + 1
    )
    sizes[np.concatenate([[0], *tails])] = 0
    for group in np.flatnonzero(sizes >= LEAST_MM2 * FINE.px_per_mm**2):
        if max(cv2.boundingRect((inside == group).view(np.uint8))[2:]) >= SHORTEST_MM * FINE.px_per_mm:
            return True
    return False
