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
from pipeline.vision.patch import NEXT_PIXEL, Image, Points

# Cells are in line if their centres are this close, and in one grid if no further apart than the second figure.
IN_LINE_MM, WIDEST_PITCH_MM = 1.0, 18
FEWEST_STEPS = 6
# An end with less print than this could be hidden by correction fluid, or covered by a note.
FEWEST_PIXELS, SHORTEST_END_MM = 45, 10
PRINT, FAINTEST_PRINT = 40, 16
# A row is missing if less than the first share of its print shows, and is one too many if more than the second does.
MISSING, PRESENT = 0.3, 0.7
# The filters reach this far.
CONTEXT_PX = 6


@dataclass(frozen=True)
class End:
    own: Points  # the rows and columns of its print
    beyond: Points  # the bare paper that they would cover, were the grid moved one step outwards


class Grid:
    def __init__(self, page: Image, cells: Sequence[Box]) -> None:
        """`page` is the blank at the fine scale."""
        steps = [(axis, step) for axis, pitch in _pitches(cells) for step in (pitch, -pitch)]
        ends = [end for axis, step in steps for end in _ends(page, cells, axis, step)]
        # Only the part of the page that holds the ends is looked at, and their pixels are counted from its corner.
        pixels = np.vstack([np.empty((0, 2), int), *(end.own for end in ends), *(end.beyond for end in ends)])
        corner = (pixels.min(axis=0, initial=len(page) + page.shape[1]) - CONTEXT_PX).clip(0)
        self._area = tuple(map(slice, corner, pixels.max(axis=0, initial=0) + CONTEXT_PX))
        flattening = page[self._area].shape[1], 1
        self._own, self._beyond = (
            _Pixels([(part - corner) @ flattening for part in parts])
            for parts in ([end.own for end in ends], [end.beyond for end in ends])
        )

    def __bool__(self) -> bool:
        return bool(len(self._own.sizes))

    def has_slipped(self, page: Image, added: Image) -> bool:
        """`page` is the aligned scan at the fine scale, and `added` the ink that the blank does not explain."""
        page, added = page[self._area], added[self._area]
        own = self._own.ink_round(page)
        if (self._own.counts(own > FAINTEST_PRINT) < MISSING * self._own.sizes).any():
            return True
        most = PRESENT * np.maximum(self._beyond.sizes, FEWEST_PIXELS)
        if not (self._beyond.counts(self._beyond.ink_round(added) > FAINTEST_PRINT) > most).any():
            return False
        beyond = self._beyond.ink_round(cv2.min(added, thin_lines(page, FINE)))
        # A row too many is as dark as the real one, which show-through is not.
        dark = [max(FAINTEST_PRINT, 0.5 * int(np.sort(ink)[len(ink) // 4])) for ink in self._own.parted(own)]
        return bool((self._beyond.counts(beyond > np.repeat(dark, self._beyond.sizes)) > most).any())


class _Pixels:
    """Those of all the ends in one row, so that they are looked at in one go."""

    def __init__(self, ends: Sequence[Points]) -> None:
        self._all, self.sizes = np.concatenate([np.empty(0, int), *ends]), np.array([len(end) for end in ends], int)
        self._bounds = np.cumulative_sum(self.sizes, include_initial=True)

    def ink_round(self, page: Image) -> Image:
        return cv2.dilate(page, NEXT_PIXEL).take(self._all)

    def counts(self, chosen: Image) -> Points:
        return np.diff(np.flatnonzero(chosen).searchsorted(self._bounds))

    def parted(self, values: Image) -> list[Image]:
        return np.split(values, self._bounds[1:-1])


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
            yield End(own[band], beyond[band & visible])
