"""The geometry of a placement: from millimetres on the blank to pixels on the scan."""

from functools import cached_property

import cv2
import numpy as np

from pipeline.records import Placement
from pipeline.vision.patch import Image, Points

# Paper bends, and rollers slip, over about this distance.
BEND_MM = 24
# The placement is worked out at nodes this far apart, and is taken as straight between them.
MESH_MM = 4
MESH_MARGIN = 8  # nodes beyond each edge of the page
# Following the bends takes twice as long as a flat warp, and landmarks are not found to better than this anyway.
UNNOTICED_PX = 0.6


def project(homography: Points, points: Points) -> Points:
    projected = cv2.perspectiveTransform(points.reshape(1, -1, 2).astype(float), homography)
    return projected.reshape(points.shape)


def nearness(these: Points, those: Points) -> Points:
    """How much a bend at each of those coordinates moves each of these."""
    weights: Points = np.exp(-0.5 * (np.subtract.outer(these, those) / BEND_MM) ** 2)
    return weights


def homography_of(placement: Placement) -> Points:
    return np.array(placement.homography).reshape(3, 3)


def placement_of(homography: Points, bends: Points | None = None) -> Placement:
    rows = () if bends is None else bends.round(3).tolist()
    return Placement(tuple((homography / homography[2, 2]).ravel().tolist()), tuple(map(tuple, rows)))


def locate(placement: Placement, places: Points) -> Points:
    """The pixels of the scan at which places of the blank lie."""
    if placement.bends:
        bends = np.array(placement.bends)
        places = places + (nearness(places[:, 0], bends[:, 0]) * nearness(places[:, 1], bends[:, 1])) @ bends[:, 2:]
    return project(homography_of(placement), places)


def warp(image: Image, to_image: Points, left: float, top: float, size: tuple[int, int], border: int = 0) -> Image:
    """A rectangle of a flat page, from its top left pixel. `to_image` is from `between_pixels`."""
    matrix, flags = to_image.copy(), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix[:, 2] = to_image.dot((left, top, 1))
    if len(matrix) == 3:
        return cv2.warpPerspective(image, matrix, size, flags=flags, borderValue=border)
    return cv2.warpAffine(image, matrix, size, flags=flags, borderValue=border)


def between_pixels(homography: Points, px_per_mm: float, scale: float = 1) -> Points:
    """From the middles of a page's pixels to those of the scan at that scale. Without perspective it has two rows."""
    to_mm = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, px_per_mm]]) / px_per_mm
    matrix: Points = np.array([[scale, 0, -0.5], [0, scale, -0.5], [0, 0, 1]]) @ homography @ to_mm
    return matrix if matrix[2, 0] or matrix[2, 1] else matrix[:2] / matrix[2, 2]


class Mesh:
    """A placement at the nodes of a lattice, from which that of any pixel is interpolated."""

    def __init__(self, placement: Placement, page_size: tuple[float, float]) -> None:
        self._placement, self._page_size = placement, page_size

    @cached_property
    def strain(self) -> float:
        """The most that the bends stretch or shear the page."""
        if not self._placement.bends:
            return 0
        neighbours = [
            pair for plane in self._shifts for pair in ((plane[1:], plane[:-1]), (plane[:, 1:], plane[:, :-1]))
        ]
        return max(cv2.norm(one, other, cv2.NORM_INF) for one, other in neighbours) / MESH_MM

    def even_shift(self, left: int, top: int, shape: tuple[int, ...], px_per_mm: float) -> tuple[float, float] | None:
        """The shift in pixels that does for all the bends in a rectangle of the blank, if one does."""
        if not self._placement.bends:
            return 0, 0
        rows, columns = (_span(start, size, px_per_mm)[0] for start, size in zip((top, left), shape, strict=True))
        shifts = self._shifts[:, rows, columns]
        if not shifts.size:
            return None
        (least_x, most_x, *_), (least_y, most_y, *_) = map(cv2.minMaxLoc, shifts)
        if max(most_x - least_x, most_y - least_y) * px_per_mm / 2 > UNNOTICED_PX:
            return None
        return (least_x + most_x) / 2 * px_per_mm, (least_y + most_y) / 2 * px_per_mm

    def pixels(self, left: int, top: int, shape: tuple[int, ...], px_per_mm: float, scale: float) -> list[Points]:
        """For each pixel of a rectangle of the blank, the x and the y of the scaled scan that shows it."""
        (height, width), cell = shape, round(MESH_MM * px_per_mm)
        (columns, x), (rows, y) = _span(left, width, px_per_mm), _span(top, height, px_per_mm)
        nodes = self._projected[:, rows, columns] * scale - 0.5
        return [cv2.resize(plane, None, fx=cell, fy=cell)[y : y + height, x : x + width] for plane in nodes]

    @cached_property
    def _nodes(self) -> list[Points]:
        return [
            (np.arange(-MESH_MARGIN, side // MESH_MM + 1 + MESH_MARGIN) + 0.5) * MESH_MM for side in self._page_size
        ]

    @cached_property
    def _shifts(self) -> Points:
        """A plane for x and one for y, since OpenCV enlarges two planes faster than two channels."""
        bends = np.reshape(self._placement.bends, (-1, 4))
        across, down = (nearness(self._nodes[axis], bends[:, axis]) for axis in (0, 1))
        shifts: Points = (down * bends.T[2:, np.newaxis]) @ across.T
        return shifts

    @cached_property
    def _projected(self) -> Points:
        places = cv2.merge([self._shifts[0] + self._nodes[0], self._shifts[1] + self._nodes[1][:, np.newaxis]])
        return project(homography_of(self._placement), places).transpose(2, 0, 1).astype(np.float32, order="C")


def _span(start: int, size: int, px_per_mm: float) -> tuple[slice, int]:
    """The nodes round a run of pixels, and where the run starts once they are enlarged."""
    cell = round(MESH_MM * px_per_mm)
    # Enlarging is flat for half a cell at each edge, so the nodes reach further than that.
    first, offset = divmod(start + MESH_MARGIN * cell - cell // 2, cell)
    offset += cell // 2
    return slice(first, first + (offset + size + cell // 2) // cell + 1), offset
