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


def warp(
    image: Image,
    homography: Points,
    corner: tuple[float, float],
    px_per_mm: float,
    size: tuple[int, int],
    scale: float = 1,
    border: int = 0,
) -> Image:
    """The part of a flat page that starts at a corner, in mm. The image is the scan at that scale."""
    to_mm = np.array([[1, 0, 0.5 + corner[0] * px_per_mm], [0, 1, 0.5 + corner[1] * px_per_mm], [0, 0, px_per_mm]])
    matrix = np.array([[scale, 0, -0.5], [0, scale, -0.5], [0, 0, 1]]) @ homography @ to_mm
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if matrix[2, 0] or matrix[2, 1]:
        return cv2.warpPerspective(image, matrix, size, flags=flags, borderValue=border)
    return cv2.warpAffine(image, matrix[:2] / matrix[2, 2], size, flags=flags, borderValue=border)


class Mesh:
    """A placement at the nodes of a lattice, from which that of any pixel is interpolated."""

    def __init__(self, placement: Placement, page_size: tuple[float, float]) -> None:
        self._placement = placement
        self._nodes = [
            (np.arange(-MESH_MARGIN, side // MESH_MM + 1 + MESH_MARGIN) + 0.5) * MESH_MM for side in page_size
        ]

    @property
    def strain(self) -> float:
        """The most that the bends stretch or shear the page."""
        if not self._placement.bends:
            return 0
        return max(float(abs(np.diff(self._shifts, axis=axis)).max()) for axis in (0, 1)) / MESH_MM

    def pixels(self, left: int, top: int, shape: tuple[int, ...], px_per_mm: float, scale: float) -> Points:
        """For each pixel of a rectangle of the blank, the pixel of the scaled scan that shows it."""
        (height, width), cell = shape, round(MESH_MM * px_per_mm)
        # Enlarging is flat for half a cell at each edge, so the nodes reach further than that.
        (column, x), (row, y) = (divmod(start + MESH_MARGIN * cell - cell // 2, cell) for start in (left, top))
        x, y = x + cell // 2, y + cell // 2
        nodes = self._projected[
            row : row + (y + height + cell // 2) // cell + 1, column : column + (x + width + cell // 2) // cell + 1
        ]
        return cv2.resize(nodes * scale - 0.5, None, fx=cell, fy=cell)[y : y + height, x : x + width]

    @cached_property
    def _shifts(self) -> Points:
        bends = np.reshape(self._placement.bends, (-1, 4))
        across, down = (nearness(self._nodes[axis], bends[:, axis]) for axis in (0, 1))
        return np.dstack([(down * weights) @ across.T for weights in bends.T[2:]])

    @cached_property
    def _projected(self) -> Points:
        places = np.dstack(np.meshgrid(*self._nodes)) + self._shifts
        return project(homography_of(self._placement), places).astype(np.float32)
