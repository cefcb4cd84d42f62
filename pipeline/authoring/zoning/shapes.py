"""Finds the closed outlines on a page: circles, ovals and rectangles of any size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from pipeline.authoring.zoning.page import PX, Page, bar, bottom_of, cut, in_mm, right_of
from pipeline.exam import Box
from pipeline.vision.patch import Image, Points

# The smallest bubbles on answer sheets are 2.8 mm; an "o" of 12 points is 2.2 mm.
SMALLEST_MM = 2.4
# The share of its bounding box that a shape covers: 0.785 for an ellipse, and up to 0.93 for a lozenge.
ROUND, SQUARE = 0.73, 0.93
# A letter or digit is lopsided; a drawn shape is its own mirror image both ways.
SYMMETRY = 0.92
# The share of an outline that must be inked: to be found, and to fill a gap in a grid.
CLOSED, BROKEN = 0.92, 0.7
# Drawn rings are thinner than this share of their height, whereas the strokes of a regular "O" are 13% or more.
THIN = 0.105
# Only bold letters are thicker than this.
BOLD = 0.22
# A scan loses up to this much of a hairline rule at a time.
BREAK_MM = 1
THICKEST_OUTLINE_MM = 1.2
# In text of up to 14 points.
TALLEST_CAPITAL_MM = 3.8


@dataclass(frozen=True)
class Shape:
    box: Box  # along the middle of the outline
    round: bool
    weight: float  # of the outline, in mm
    solid: bool = False
    attached: bool = False  # its outline is part of something larger, such as a table

    @property
    def inside(self) -> Box:
        return self.box.grown(-self.weight / 2 - (0.2 * self.box.height if self.round else 0.45))

    def resembles(self, other: "Shape") -> bool:
        ratios = self.box.width / other.box.width, self.box.height / other.box.height
        return self.round == other.round and all(0.8 < ratio < 1.25 for ratio in ratios)


def find_shapes(page: Page) -> list[Shape]:
    # Closing mends the hairline breaks of a scanned outline.
    ink: Image = cv2.morphologyEx(page.ink, cv2.MORPH_CLOSE, bar(0.2, 0.2))
    ink |= cv2.morphologyEx(page.across, cv2.MORPH_CLOSE, bar(BREAK_MM, 0))
    ink |= cv2.morphologyEx(page.down, cv2.MORPH_CLOSE, bar(0, BREAK_MM))
    near = cv2.dilate(ink, bar(0.4, 0.4))
    contours, hierarchy = cv2.findContours(ink, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shapes: list[Shape] = []
    # Holes find shapes that touch each other, and outer edges those whose hole a letter splits.
    for index in sorted(range(len(contours)), key=lambda index: hierarchy[0, index, 3] < 0):
        parent = hierarchy[0, index, 3]
        shape = _shape(ink, near, contours[index], contours[parent] if parent >= 0 else None)
        if shape and not any(_same(shape.box, other.box) for other in shapes):
            shapes.append(shape)
    return shapes


def _same(one: Box, other: Box) -> bool:
    return math.dist(one, other) < 1.5 * THICKEST_OUTLINE_MM


def _shape(ink: Image, near: Image, contour: Points, parent: Points | None) -> Shape | None:
    x, y, width, height = cv2.boundingRect(contour)
    if min(width, height) < 0.8 * SMALLEST_MM * PX:
        return None
    body = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(body, cv2.convexHull(contour) - (x, y), 1)
    cover = cv2.countNonZero(body) / body.size
    if (
        cover < ROUND
        or min(cv2.countNonZero(cv2.min(body, cv2.flip(body, axis))) for axis in (0, 1)) < SYMMETRY * body.sum()
    ):
        return None
    rim = body - cv2.erode(body, np.ones((3, 3), np.uint8), borderValue=0)
    if cv2.countNonZero(rim & near[y : y + height, x : x + width]) < CLOSED * rim.sum():
        return None
    box, is_round = in_mm(x, y, width, height), cover < SQUARE and not _has_corners(body)
    inked = cv2.countNonZero(body & ink[y : y + height, x : x + width]) / body.sum()
    if parent is None and inked > 0.9:
        return Shape(box, is_round, 0, solid=True)
    is_open = parent is None and cv2.contourArea(contour) < 0.7 * body.sum()
    if is_open and box.height < TALLEST_CAPITAL_MM:  # such as a "C" or a "G"
        return None
    weights = _weights(ink, box, outwards=parent is not None)
    weight = float(np.median(weights))
    box = box.grown(-weight / 2 if parent is None else weight / 2 - 1 / PX)
    if weight > min(THICKEST_OUTLINE_MM, BOLD * box.height) or min(box.width, box.height) < SMALLEST_MM:
        return None
    if is_round and _is_letter(ink, box.grown(weight / 2), max(weights)):
        return None
    if parent is None and not is_round and weight > THIN * box.height:  # square only outside, as a bold "B" is
        return None
    whole = box if parent is None else in_mm(*cv2.boundingRect(parent))
    return Shape(box, is_round, weight, attached=max(whole.width - box.width, whole.height - box.height) > 3)


def _has_corners(body: Image) -> bool:
    """For a small square that is a little crooked, and so covers too little of its bounding box."""
    (_, size, _), area = cv2.minAreaRect(cv2.findNonZero(body)), cv2.countNonZero(body)
    return area > SQUARE * (size[0] + 1) * (size[1] + 1)


def _weights(ink: Image, box: Box, outwards: bool) -> list[float]:
    """The width of the outline at the middle of its left, right, top and bottom, from its inner or outer edge."""
    (x, y), step = (round(value * PX) for value in box.centre), -1 if outwards else 1
    left, top = round(box.x * PX), round(box.y * PX)
    right, bottom = round(right_of(box) * PX) - 1, round(bottom_of(box) * PX) - 1
    rays = ink[y, left::step], ink[y, right::-step], ink[top::step, x], ink[bottom::-step, x]
    return [_first_run(ray[: 3 * PX]) / PX for ray in rays]


def _first_run(ray: Image) -> int:
    start = int(ray[:4].argmax())
    return int(np.append(ray[start:], 0).argmin())


def _is_letter(ink: Image, box: Box, weight: float) -> bool:
    """An "O" in a heading is thick, and is either oval or has other letters close by."""
    if weight < THIN * box.height:
        return False
    gap = 0.2 * box.height
    beside = [Box(x, box.y, gap, box.height) for x in (box.x - gap - 0.15, right_of(box) + 0.15)]
    return box.width < 0.955 * box.height or any(cut(ink, side).any() for side in beside)


def complete_grids(page: Page, shapes: Sequence[Shape]) -> list[Shape]:
    """Adds the shapes whose outlines are broken, wherever three neighbours show that a fourth belongs."""
    near, found = cv2.dilate(page.ink, bar(0.6, 0.6)), list(shapes)
    while True:
        count = len(found)
        for guess in list(_fourth_corners(found)):
            if _coverage(near, guess) > BROKEN and not any(
                guess.box.grown(-0.8).overlaps(other.box) for other in found
            ):
                found.append(guess)
        if len(found) == count:
            return found


def _fourth_corners(shapes: Sequence[Shape]) -> Iterator[Shape]:
    centres = np.array([shape.box.centre for shape in shapes]).reshape(-1, 2)
    for shape, centre in zip(shapes, centres, strict=True):
        offsets, size = centres - centre, max(shape.box.width, shape.box.height)
        steps: list[list[Points]] = [[], []]
        for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
            along = sign * offsets[:, axis]
            ahead = np.flatnonzero((along > size / 2) & (along < 3 * size) & (abs(offsets[:, 1 - axis]) < size / 4))
            if len(ahead) and shapes[nearest := ahead[along[ahead].argmin()]].resembles(shape):
                steps[axis].append(offsets[nearest])
        for shift in (across + down for across in steps[0] for down in steps[1]):
            if abs(offsets - shift).max(axis=1).min() > size / 2:
                box = shape.box._replace(x=shape.box.x + float(shift[0]), y=shape.box.y + float(shift[1]))
                yield replace(shape, box=box, solid=False)


def _coverage(near: Image, shape: Shape) -> float:
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    outline = np.column_stack([np.cos(angles), np.sin(angles)])
    if not shape.round:
        outline /= abs(outline).max(axis=1, keepdims=True)
    x, y = np.rint((shape.box.centre + outline * shape.box[2:] / 2) * PX).astype(int).T
    return float(near[y.clip(0, near.shape[0] - 1), x.clip(0, near.shape[1] - 1)].mean())
