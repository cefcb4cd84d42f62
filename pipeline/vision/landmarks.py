"""Small pieces of a blank's print that can be found again on a scan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from operator import itemgetter

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import Image, Points, resample, slices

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

# The ink in a rectangle of a page, by its left, top, width and height in pixels, and the pixels to a millimetre.
Areas = Callable[[int, int, int, int, float], Image]


@dataclass(frozen=True)
class Scale:
    px_per_mm: float
    reach_mm: float  # how far from its place a landmark is looked for
    count: int  # about how many a page full of print gets
    least_spacing_mm: float
    sample: int  # so many, spread over the page, tell whether it is flat

    @property
    def reach(self) -> int:
        return round(self.reach_mm * self.px_per_mm)

    def slices(self, box: Box) -> tuple[slice, slice]:
        return slices(box, self.px_per_mm)


# With this reach a search spans 64 pixels. Any more would treble the time of its Fourier transforms.
COARSE = Scale(1.5, 12, 20, 16, 7)
# The reach is less than half the pitch of the tightest grid of bubbles.
FINE = Scale(3, 2, 64, 11, 20)


def thin_lines(page: Image, scale: Scale) -> Image:
    solid = np.ones((round(THICKEST_LINE_MM * scale.px_per_mm) | 1,) * 2, np.uint8)
    return cv2.morphologyEx(page, cv2.MORPH_TOPHAT, solid)


@dataclass(frozen=True)
class Landmark:
    left: int
    top: int
    among_options: bool  # only thin lines are compared there, since a filled option would outweigh the print
    picture: Image


class Landmarks:
    def __init__(self, page: Image, scale: Scale, avoid: Sequence[Box], options: Sequence[Box]) -> None:
        """At the coarse scale only distinctive landmarks are kept: they are what tells a grid's rows apart."""
        self.scale = scale
        views, marked = (page, thin_lines(page, scale)), np.zeros(page.shape, bool)
        for box in options:
            marked[scale.slices(box)] = True

        def cut(left: int, top: int) -> Landmark:
            area = slice(top, top + SIDE_PX), slice(left, left + SIDE_PX)
            among_options = bool(marked[area].any())
            return Landmark(left, top, among_options, views[among_options][area].copy())

        cells = [list(starmap(cut, cell)) for cell in _corners(page, scale, avoid, parts=3 if scale is COARSE else 1)]
        cells = [cell for each in cells if (cell := [mark for mark in each if mark.picture.std() > 1])]
        trusted, others = [cell[0] for cell in cells], []
        if scale is COARSE:
            best = [min(((_rivalry(mark, page, scale), mark) for mark in cell), key=itemgetter(0)) for cell in cells]
            best.sort(key=itemgetter(0))
            trusted = [mark for rivalry, mark in best if rivalry < RIVAL_MATCH]
            others = [mark for _, mark in best[len(trusted) : FEWEST_DISTINCTIVE]]
        self.marks = _spread(trusted) + others
        # How many of the first are enough to look for, if the page turns out to be flat and whole.
        self.sample = scale.sample if len(trusted) >= scale.sample else len(self.marks)
        corners = np.array([(mark.left, mark.top) for mark in self.marks], float).reshape(-1, 2)
        self.places = (corners + SIDE_PX / 2) / scale.px_per_mm

    def __len__(self) -> int:
        return len(self.marks)


class Search:
    """Looks for landmarks round their places on a roughly aligned page, only as they are asked for."""

    def __init__(self, landmarks: Landmarks, areas: Areas) -> None:
        self.landmarks, self._areas = landmarks, areas
        self._scores: list[Points] = []

    def scores(self, count: int) -> list[Points]:
        """For each of the first landmarks, how well it matches at each shift."""
        scale = self.landmarks.scale
        self._scores += _scores(self.landmarks.marks[len(self._scores) : count], self._areas, scale)
        return self._scores[:count]

    def matches(self, count: int) -> tuple[Points, Points, Points]:
        """The places of those that were found and where they were found, in mm, and how well they matched."""
        scale, found, peaks = self.landmarks.scale, [], []
        for index, scores in enumerate(self.scores(count)):
            _, best, _, (x, y) = cv2.minMaxLoc(scores)
            if best > LEAST_MATCH and 0 < x < len(scores) - 1 and 0 < y < len(scores) - 1:
                across, down = scores[y, x - 1 : x + 2].tolist(), scores[y - 1 : y + 2, x].tolist()
                found.append(index)
                peaks.append((x + _summit(*across), y + _summit(*down), best))
        places, table = self.landmarks.places[found], np.array(peaks).reshape(-1, 3)
        return places, places + (table[:, :2] - scale.reach) / scale.px_per_mm, table[:, 2]


def _scores(marks: Sequence[Landmark], areas: Areas, scale: Scale) -> list[Points]:
    """Step by step rather than mark by mark, which keeps each step's code in the processor's cache."""
    reach, side = scale.reach, SIDE_PX + 2 * scale.reach
    seen = [areas(mark.left - reach, mark.top - reach, side, side, scale.px_per_mm) for mark in marks]
    seen = [thin_lines(area, scale) if mark.among_options else area for mark, area in zip(marks, seen, strict=True)]
    return [cv2.matchTemplate(area, mark.picture, cv2.TM_CCOEFF_NORMED) for mark, area in zip(marks, seen, strict=True)]


def _rivalry(mark: Landmark, page: Image, scale: Scale) -> float:
    """How well it matches anywhere but in its own place."""
    (scores,) = _scores(
        [mark], lambda x, y, width, height, _: resample(page, x, y, width, height, (width, height)), scale
    )
    own = slice(scale.reach - 2, scale.reach + 3)
    scores[own, own] = 0
    return float(scores.max())


def _spread(marks: Sequence[Landmark]) -> list[Landmark]:
    """Each as far as can be from those before it, so that any first few cover the page."""
    places = np.array([complex(mark.left, mark.top) for mark in marks])
    order: list[int] = []
    distances = np.full(len(marks), np.inf)
    for _ in marks:
        order.append(int(distances.argmax() if order else abs(places).argmin()))
        distances = np.minimum(distances, abs(places - places[order[-1]]))
        distances[order] = -1
    return [marks[index] for index in order]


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
