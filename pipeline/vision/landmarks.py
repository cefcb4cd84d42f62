"""Small pieces of a blank's print that can be found again on a scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import Image, Points, slices

SIDE_PX = 28
# Print that varies less than this in either direction pins nothing down; a lone corner of a thin frame passes.
LEAST_CORNERNESS = 600
# Marks, dropped shading and a poor blank all lower a true match, but not to this.
LEAST_MATCH = 0.4
# A landmark is distinctive if nothing else within reach matches it this well.
RIVAL_MATCH = 0.88
FEWEST_DISTINCTIVE = 14
FEWEST_LANDMARKS = 4
# Printed lines are thinner than this, and the marks that fill an option are thicker.
THICKEST_LINE_MM = 1.2


@dataclass(frozen=True)
class Scale:
    px_per_mm: float
    reach_mm: float  # how far from its place a landmark is looked for
    count: int  # about how many a page full of print gets
    least_spacing_mm: float

    @property
    def reach(self) -> int:
        return round(self.reach_mm * self.px_per_mm)

    def slices(self, box: Box) -> tuple[slice, slice]:
        return slices(box, self.px_per_mm)


COARSE = Scale(1.5, 14, 20, 16)
# The reach is less than half the pitch of the tightest grid of bubbles.
FINE = Scale(3, 2, 64, 11)


def thin_lines(page: Image, scale: Scale) -> Image:
    solid = np.ones((round(THICKEST_LINE_MM * scale.px_per_mm) | 1,) * 2, np.uint8)
    return cv2.morphologyEx(page, cv2.MORPH_TOPHAT, solid)


@dataclass(frozen=True)
class Landmark:
    left: int
    top: int
    among_options: bool  # only thin lines are compared there, since a filled option would outweigh the print
    picture: Image


class _Views:
    """A page as landmarks are compared with it: with a margin to search in, and with its thin lines alone."""

    def __init__(self, page: Image, scale: Scale) -> None:
        self._reach = scale.reach
        padded = cv2.copyMakeBorder(page, self._reach, self._reach, self._reach, self._reach, cv2.BORDER_CONSTANT)
        self._pages = padded, thin_lines(padded, scale)

    def cut(self, left: int, top: int, among_options: bool) -> Landmark:
        x, y = left + self._reach, top + self._reach
        return Landmark(left, top, among_options, self._pages[among_options][y : y + SIDE_PX, x : x + SIDE_PX].copy())

    def scores(self, mark: Landmark) -> Points:
        side = SIDE_PX + 2 * self._reach
        area = self._pages[mark.among_options][mark.top : mark.top + side, mark.left : mark.left + side]
        return cv2.matchTemplate(area, mark.picture, cv2.TM_CCOEFF_NORMED)

    def rivalry(self, mark: Landmark) -> float:
        """How well it matches anywhere but in its own place."""
        scores = self.scores(mark)
        scores[self._reach - 2 : self._reach + 3, self._reach - 2 : self._reach + 3] = 0
        return float(scores.max())


class Landmarks:
    def __init__(self, page: Image, scale: Scale, avoid: Sequence[Box], options: Sequence[Box]) -> None:
        """At the coarse scale only distinctive landmarks are kept: they are what tells a grid's rows apart."""
        self.scale = scale
        views, marked = _Views(page, scale), np.zeros(page.shape, bool)
        for box in options:
            marked[scale.slices(box)] = True
        cells = [
            [views.cut(x, y, bool(marked[y : y + SIDE_PX, x : x + SIDE_PX].any())) for x, y in cell]
            for cell in _corners(page, scale, avoid, parts=3 if scale is COARSE else 1)
        ]
        cells = [cell for each in cells if (cell := [mark for mark in each if mark.picture.std() > 1])]
        self._marks = [cell[0] for cell in cells]
        if scale is COARSE:
            best = [min(((views.rivalry(mark), mark) for mark in cell), key=lambda each: each[0]) for cell in cells]
            ranked = enumerate(sorted(best, key=lambda each: each[0]))
            self._marks = [mark for rank, (rival, mark) in ranked if rival < RIVAL_MATCH or rank < FEWEST_DISTINCTIVE]
        corners = np.array([(mark.left, mark.top) for mark in self._marks], float).reshape(-1, 2)
        self.places = (corners + SIDE_PX / 2) / scale.px_per_mm

    def __len__(self) -> int:
        return len(self._marks)

    def search(self, page: Image) -> "Search":
        """Looks for each round its place on a roughly aligned page."""
        return Search(self, list(map(_Views(page, self.scale).scores, self._marks)))


@dataclass(frozen=True)
class Search:
    landmarks: Landmarks
    scores: list[Points]  # for each landmark, how well it matches at each shift

    def matches(self) -> tuple[Points, Points, Points]:
        """The places of those that were found and where they were found, in mm, and how well they matched."""
        places, scale = self.landmarks.places, self.landmarks.scale
        peaks, last = np.full((len(places), 3), np.nan), 2 * scale.reach
        for index, scores in enumerate(self.scores):
            _, best, _, (x, y) = cv2.minMaxLoc(scores)
            if best > LEAST_MATCH and 0 < x < last and 0 < y < last:
                across, down = scores[y, x - 1 : x + 2].tolist(), scores[y - 1 : y + 2, x].tolist()
                peaks[index] = x + _summit(*across), y + _summit(*down), best
        found = ~np.isnan(peaks[:, 0])
        return places[found], places[found] + (peaks[found, :2] - scale.reach) / scale.px_per_mm, peaks[found, 2]


def _corners(page: Image, scale: Scale, avoid: Sequence[Box], parts: int) -> Iterator[list[tuple[int, int]]]:
    """For each cell with print in it, the top left of the best landmark in each of its `parts` squared parts."""
    half = SIDE_PX // 2
    merit = _cornerness(page)
    for box in avoid:
        merit[scale.slices(box.grown(half / scale.px_per_mm))] = 0
    merit = merit[half:-half, half:-half]
    printed = np.count_nonzero(cv2.dilate(merit, np.ones((SIDE_PX, SIDE_PX), np.uint8)) > LEAST_CORNERNESS)
    step = round(max(scale.least_spacing_mm * scale.px_per_mm, (printed / scale.count) ** 0.5) / parts)
    taken = np.zeros(merit.shape, bool)
    cells: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for top in range(0, merit.shape[0], step):
        for left in range(0, merit.shape[1], step):
            _, best, _, (x, y) = cv2.minMaxLoc(merit[top : top + step, left : left + step])
            x, y = x + left, y + top
            # The fringe of print that lies in the next cell is no landmark.
            around = slice(max(0, y - 10), y + 11), slice(max(0, x - 10), x + 11)
            if best > max(LEAST_CORNERNESS, 0.5 * merit[around].max()) and not taken[y, x]:
                taken[around] = True
                cells.setdefault((top // step // parts, left // step // parts), []).append((x, y))
    yield from cells.values()


def _cornerness(page: Image) -> Points:
    """How much the print round each pixel varies in the direction in which it varies least."""
    dx, dy = (cv2.Sobel(page, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (cv2.blur(cv2.blur(product, (11, 11)), (11, 11)) for product in (dx * dx, dx * dy, dy * dy))
    least: Points = (xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy)
    return least


def _summit(before: float, best: float, after: float) -> float:
    """Where the parabola through three scores peaks."""
    return (after - before) / (2 * (2 * best - before - after) + 1e-6)
