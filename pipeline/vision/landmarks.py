"""Small pieces of a blank's print that can be found again on a scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import Image, Points, slices

SIDE_PX = 28
# Print that varies less than this in either direction pins nothing down; a lone corner of a thin frame passes.
LEAST_CORNERNESS = 1.2e-4
# Marks, dropped shading and a poor blank all lower a true match, but not to this.
LEAST_MATCH = 0.45
# A landmark is distinctive if nothing else within reach matches it this well.
RIVAL_MATCH = 0.88
FEWEST_DISTINCTIVE = 6
FEWEST_LANDMARKS = 4


@dataclass(frozen=True)
class Scale:
    px_per_mm: float
    reach_mm: float  # how far from its place a landmark is looked for
    cells: int  # the page is cut into about this many, with at most one landmark in each

    @property
    def reach(self) -> int:
        return round(self.reach_mm * self.px_per_mm)

    def slices(self, box: Box) -> tuple[slice, slice]:
        return slices(box, self.px_per_mm)


COARSE = Scale(1.5, 14, 24)
# The reach is less than half the pitch of the tightest grid of bubbles.
FINE = Scale(3, 2, 88)


@dataclass(frozen=True)
class Landmarks:
    scale: Scale
    corners: list[tuple[int, int]]  # left and top, in pixels
    pictures: list[Image]

    def __len__(self) -> int:
        return len(self.corners)

    @property
    def places(self) -> Points:
        return (np.array(self.corners, float).reshape(-1, 2) + SIDE_PX / 2) / self.scale.px_per_mm

    def find(self, page: Image) -> tuple[Points, Points]:
        """The places of those that a roughly aligned page shows, and where it shows them, in mm."""
        reach = self.scale.reach
        padded = cv2.copyMakeBorder(page, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
        shifts = np.full((len(self), 2), np.nan)
        for index, (corner, picture) in enumerate(zip(self.corners, self.pictures, strict=True)):
            scores = _match(padded, corner, picture, reach)
            _, best, _, (x, y) = cv2.minMaxLoc(scores)
            if best > LEAST_MATCH and 0 < x < 2 * reach and 0 < y < 2 * reach:
                shifts[index] = x + _summit(*scores[y, x - 1 : x + 2]), y + _summit(*scores[y - 1 : y + 2, x])
        found = ~np.isnan(shifts[:, 0])
        places = self.places[found]
        return places, places + (shifts[found] - reach) / self.scale.px_per_mm


def pick(page: Image, scale: Scale, avoid: Sequence[Box], *, distinctive: bool = False) -> Landmarks:
    """`avoid` holds what differs from copy to copy. Only distinctive landmarks can tell a grid's rows apart."""
    padded = cv2.copyMakeBorder(page, *[scale.reach] * 4, cv2.BORDER_CONSTANT)

    def picture(corner: tuple[int, int]) -> Image:
        return page[corner[1] : corner[1] + SIDE_PX, corner[0] : corner[0] + SIDE_PX].copy()

    def rivalry(corner: tuple[int, int]) -> float:
        scores = _match(padded, corner, picture(corner), scale.reach)
        scores[scale.reach - 2 : scale.reach + 3, scale.reach - 2 : scale.reach + 3] = 0
        return float(scores.max())

    cells = list(_best_corners(page, scale, avoid, parts=4 if distinctive else 1))
    if distinctive:
        ranked = sorted(min((rivalry(corner), corner) for corner in cell) for cell in cells)
        corners = [
            each for rank, (rival, each) in enumerate(ranked) if rival < RIVAL_MATCH or rank < FEWEST_DISTINCTIVE
        ]
    else:
        corners = [cell[0] for cell in cells]
    return Landmarks(scale, corners, [picture(corner) for corner in corners])


def _best_corners(page: Image, scale: Scale, avoid: Sequence[Box], parts: int) -> Iterator[list[tuple[int, int]]]:
    """For each cell with print in it, the corner of the best landmark in each of its `parts` squared parts."""
    half = SIDE_PX // 2
    merit = cv2.cornerMinEigenVal(page, SIDE_PX - 8)
    for box in avoid:
        merit[scale.slices(box.grown(half / scale.px_per_mm))] = 0
    merit = merit[half:-half, half:-half]
    step = max(2, round((page.size / scale.cells) ** 0.5 / parts))
    cells: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for top in range(0, merit.shape[0], step):
        for left in range(0, merit.shape[1], step):
            _, best, _, (x, y) = cv2.minMaxLoc(merit[top : top + step, left : left + step])
            if best > LEAST_CORNERNESS:
                cells.setdefault((top // step // parts, left // step // parts), []).append((left + x, top + y))
                # Or two cells would both pick the print that lies on their border.
                merit[max(0, top + y - half) : top + y + half, max(0, left + x - half) : left + x + half] = 0
    yield from cells.values()


def _match(padded: Image, corner: tuple[int, int], picture: Image, reach: int) -> Points:
    (left, top), side = corner, SIDE_PX + 2 * reach
    return cv2.matchTemplate(padded[top : top + side, left : left + side], picture, cv2.TM_CCOEFF_NORMED)


def _summit(before: float, best: float, after: float) -> float:
    """Where the parabola through three scores peaks."""
    return float(after - before) / (2 * float(2 * best - before - after) + 1e-6)
