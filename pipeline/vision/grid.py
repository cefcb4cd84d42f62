"""Checks that a regular grid is not aligned one row or column off, where it would fit almost as well.

A grid that has slipped, whole or in part, shows it at its ends: a row is missing, or there is one too many.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.landmarks import FINE, thin_lines
from pipeline.vision.patch import Image, Points

# Cells are in line if their centres are this close, and in one grid if no further apart than the second figure.
IN_LINE_MM, WIDEST_PITCH_MM = 1.0, 18
FEWEST_STEPS = 6
# An end with less print than this could be hidden by correction fluid, or covered by a note.
FEWEST_PIXELS, SHORTEST_END_MM = 45, 10
PRINT, FAINTEST_PRINT = 40, 16
# A row is missing if less than the first share of its print shows, and is one too many if more than the second does.
MISSING, PRESENT = 0.3, 0.7


@dataclass(frozen=True)
class End:
    own: tuple[Points, ...]  # the pixels of its print
    beyond: tuple[Points, ...]  # the bare paper that they would cover, were the grid moved one step outwards


class Grid:
    def __init__(self, page: Image, cells: Sequence[Box]) -> None:
        """`page` is the blank at the fine scale."""
        self._ends = [
            end for axis, pitch in _pitches(cells) for step in (pitch, -pitch) for end in _ends(page, cells, axis, step)
        ]

    def has_slipped(self, page: Image, added: Image) -> bool:
        """`page` is the aligned scan at the fine scale, and `added` the ink that the blank does not explain."""
        if not self._ends:
            return False
        anything, lines = (
            cv2.dilate(ink, np.ones((3, 3), np.uint8)) for ink in (page, cv2.min(added, thin_lines(page, FINE)))
        )
        for end in self._ends:
            own, beyond = anything[end.own], lines[end.beyond]
            # A row too many is as dark as the real one, which show-through is not.
            dark = max(FAINTEST_PRINT, 0.5 * int(np.sort(own)[len(own) // 4]))
            if np.count_nonzero(own > FAINTEST_PRINT) < MISSING * len(own):
                return True
            if np.count_nonzero(beyond > dark) > PRESENT * max(len(beyond), FEWEST_PIXELS):
                return True
        return False


def _pitches(cells: Sequence[Box]) -> Iterator[tuple[int, float]]:
    """The usual steps from one cell to the next in mm, across (axis 0) and down (axis 1)."""
    centres = np.array([cell.centre for cell in cells]).reshape(-1, 2)
    apart = centres[np.newaxis] - centres[:, np.newaxis]
    for axis in (0, 1):
        ahead = (abs(apart[..., 1 - axis]) < IN_LINE_MM) & (apart[..., axis] > IN_LINE_MM)
        steps = np.where(ahead, apart[..., axis], np.inf).min(axis=1, initial=np.inf)
        steps = steps[steps < WIDEST_PITCH_MM]
        for rough, _ in Counter(steps.round().tolist()).most_common():
            alike = abs(steps - rough) <= IN_LINE_MM
            if alike.sum() >= FEWEST_STEPS:
                yield axis, float(np.median(steps[alike]))
            steps = steps[~alike]


def _ends(page: Image, cells: Sequence[Box], axis: int, step: float) -> Iterator[End]:
    """The print in and near the grid that has none one step further on, band by band."""
    near, markable = np.zeros((2, *page.shape), bool)
    for cell in cells:
        near[FINE.slices(cell.grown(1.2 * abs(step)))] = markable[FINE.slices(cell)] = True
    bare = cv2.dilate(page, np.ones((5, 5), np.uint8)) < FAINTEST_PRINT
    own = np.argwhere(near & (thin_lines(page, FINE) > PRINT))
    pitch = round(abs(step) * FINE.px_per_mm)
    beyond = own + np.sign(step).astype(int) * pitch * np.eye(2, dtype=int)[1 - axis]
    # Beyond the page all is bare, but cannot be looked at.
    alone = np.pad(bare, pitch, constant_values=True)[tuple(beyond.T + pitch)]
    visible = np.pad(~markable, pitch)[tuple(beyond.T + pitch)]
    levels = own[:, 1 - axis]
    for start in range(0, page.shape[1 - axis], max(1, pitch // 2)):
        band = alone & (levels >= start) & (levels < start + pitch)
        if band.sum() >= FEWEST_PIXELS and np.ptp(own[band, axis]) >= SHORTEST_END_MM * FINE.px_per_mm:
            yield End(tuple(own[band].T), tuple(beyond[band & visible].T))
