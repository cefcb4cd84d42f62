"""A scan seen in the coordinates of its blank."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.records import Placement
from pipeline.vision.blank import Blank
from pipeline.vision.landmarks import FINE
from pipeline.vision.patch import PX_PER_MM, Image, Patch, Points, Window, resample
from pipeline.vision.sheet import Sheet
from pipeline.vision.typeset import missing_text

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
    return np.reshape(placement.homography, (3, 3))


def placement_of(homography: Points, bends: Points | None = None) -> Placement:
    rows = () if bends is None else bends.round(3).tolist()
    return Placement(tuple((homography / homography[2, 2]).ravel().tolist()), tuple(map(tuple, rows)))


def locate(placement: Placement, places: Points) -> Points:
    """The pixels of the scan at which places of the blank lie."""
    bends = np.reshape(placement.bends, (-1, 4))
    shifts = (nearness(places[:, 0], bends[:, 0]) * nearness(places[:, 1], bends[:, 1])) @ bends[:, 2:]
    return project(homography_of(placement), places + shifts)


@dataclass(frozen=True)
class Overlay:
    sheet: Sheet
    blank: Blank
    placement: Placement

    @cached_property
    def px_per_mm(self) -> float:
        """Of the scan."""
        centre = np.array(self.blank.size) / 2
        origin, *axes = project(homography_of(self.placement), centre + np.array([(0, 0), (1, 0), (0, 1)]))
        return float(abs(np.linalg.det(axes - origin)) ** 0.5)

    @property
    def turn(self) -> int:
        """Quarter turns anticlockwise that bring the scan upright."""
        start, end = project(homography_of(self.placement), np.array([(0, 0), (self.blank.size[0], 0)]))
        return round(float(np.arctan2(*(end - start)[::-1])) / (np.pi / 2)) % 4

    @property
    def strain(self) -> float:
        """The most that the bends stretch or shear the page."""
        if not self.placement.bends:
            return 0
        return max(float(abs(np.diff(self._shifts, axis=axis)).max()) for axis in (0, 1)) / MESH_MM

    def corrected(self, correction: Points) -> "Overlay":
        return Overlay(self.sheet, self.blank, placement_of(homography_of(self.placement) @ correction))

    @cached_property
    def fine(self) -> Image:
        return self.page(FINE.px_per_mm)

    @cached_property
    def full(self) -> Image:
        return self.page(PX_PER_MM)

    def page(self, px_per_mm: float) -> Image:
        """The ink on the whole page."""
        ink, scale = self.sheet.ink(self.px_per_mm / px_per_mm)
        height, width = (int(side * px_per_mm / PX_PER_MM) for side in self.blank.print.shape)
        if self.placement.bends:
            return cv2.remap(ink, self._map(0, 0, width, height, px_per_mm, scale), None, cv2.INTER_LINEAR)
        return _warp(ink, _scaling(scale) @ homography_of(self.placement), Box(0, 0, 0, 0), px_per_mm, (width, height))

    def patch(self, window: Window) -> Patch:
        """A streak, and text that the blank lacks, count as print, since they are not the candidate's."""
        ink, scale = self.sheet.ink(self.px_per_mm / PX_PER_MM)
        left, top = round(window.box.x * PX_PER_MM), round(window.box.y * PX_PER_MM)
        pixels = self._map(left, top, window.print.shape[1], window.print.shape[0], PX_PER_MM, scale)
        printed = window.print
        for streak in self._streaks(pixels, scale):
            printed = cv2.max(printed, streak)
        seen = cv2.remap(ink, pixels, None, cv2.INTER_LINEAR)
        if self._missing_text is not None:
            x, y, width, height = (mm * FINE.px_per_mm for mm in window.box)
            text = resample(self._missing_text, x, y, width, height, (seen.shape[1], seen.shape[0]))
            printed = cv2.max(printed, seen * text)
        return Patch(window.box, printed, seen)

    def grey(self, box: Box, px_per_mm: float) -> Image:
        """A box as it was scanned, upright, for a decoder of codes."""
        size = round(box.width * px_per_mm), round(box.height * px_per_mm)
        return _warp(self.sheet.grey, homography_of(self.placement), box, px_per_mm, size, border=255)

    @cached_property
    def added(self) -> Image:
        """At the fine scale: the ink on the whole page that is neither print nor streak."""
        return self._unstreaked if self._missing_text is None else np.where(self._missing_text, 0, self._unstreaked)

    def is_streaked(self) -> bool:
        """A long printed rule passes for a streak on a straight scan, so the blank is asked too."""
        return any(
            np.median(self._unprinted[streak > streak.max() / 2]) > 0 for streak in self._page_streaks if streak.any()
        )

    def shows(self, box: Box) -> bool:
        """Whether the box lies within the scan."""
        corners = np.array(box[:2]) + np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * box[2:]
        pixels = project(homography_of(self.placement), corners)
        return bool((pixels >= -self.px_per_mm).all() and (pixels <= np.add(self.sheet.size, self.px_per_mm)).all())

    @cached_property
    def _unprinted(self) -> Image:
        return cv2.subtract(self.fine, self.blank.near_print)

    @cached_property
    def _unstreaked(self) -> Image:
        added = self._unprinted
        for streak in self._page_streaks:
            added = np.where(cv2.dilate(streak, np.ones((3, 3), np.uint8)), 0, added)
        return added

    @cached_property
    def _missing_text(self) -> Image | None:
        return missing_text(cv2.min(self._unstreaked, self.blank.unanswerable))

    @cached_property
    def _page_streaks(self) -> list[Image]:
        height, width = self.fine.shape
        # Widened, or a hairline would fall between the pixels of so coarse a picture.
        return self._streaks(self._map(0, 0, width, height, FINE.px_per_mm, 1), 1, 3) if self.sheet.streaks else []

    def _streaks(self, pixels: Points, scale: float, widening: int = 1) -> list[Image]:
        return [
            cv2.remap(
                cv2.dilate(profile, np.ones((widening, widening), np.uint8)),
                (pixels + 0.5) * (own / scale) - 0.5,
                None,
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_REPLICATE,
            )
            for profile, own in self.sheet.streaks
        ]

    @cached_property
    def _nodes(self) -> list[Points]:
        return [
            (np.arange(-MESH_MARGIN, side // MESH_MM + 1 + MESH_MARGIN) + 0.5) * MESH_MM for side in self.blank.size
        ]

    @cached_property
    def _shifts(self) -> Points:
        bends = np.reshape(self.placement.bends, (-1, 4))
        across, down = (nearness(self._nodes[axis], bends[:, axis]) for axis in (0, 1))
        return np.dstack([(down * weights) @ across.T for weights in bends.T[2:]])

    @cached_property
    def _mesh(self) -> Points:
        places = np.dstack(np.meshgrid(*self._nodes)) + self._shifts
        return project(homography_of(self.placement), places).astype(np.float32)

    def _map(self, left: int, top: int, width: int, height: int, px_per_mm: float, scale: float) -> Points:
        """For each pixel of a rectangle of the blank, the pixel of the scaled scan that shows it."""
        cell = round(MESH_MM * px_per_mm)
        # Enlarging is flat for half a cell at each edge, so the nodes reach further than that.
        (column, x), (row, y) = (divmod(start + MESH_MARGIN * cell - cell // 2, cell) for start in (left, top))
        x, y = x + cell // 2, y + cell // 2
        nodes = self._mesh[
            row : row + (y + height + cell // 2) // cell + 1, column : column + (x + width + cell // 2) // cell + 1
        ]
        return cv2.resize(nodes * scale - 0.5, None, fx=cell, fy=cell)[y : y + height, x : x + width]


def _scaling(scale: float) -> Points:
    return np.diag([scale, scale, 1])


def _warp(
    image: Image, homography: Points, box: Box, px_per_mm: float, size: tuple[int, int], border: int = 0
) -> Image:
    to_mm = np.array([[1, 0, 0.5 + box.x * px_per_mm], [0, 1, 0.5 + box.y * px_per_mm], [0, 0, px_per_mm]])
    to_index = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(image, to_index @ homography @ to_mm, size, flags=flags, borderValue=border)
