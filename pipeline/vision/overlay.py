"""A scan seen in the coordinates of its blank."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.records import Placement
from pipeline.vision.blank import Blank
from pipeline.vision.landmarks import FINE
from pipeline.vision.patch import NEXT_PIXEL, PX_PER_MM, Image, Patch, Points, Window, resample
from pipeline.vision.placement import Mesh, between_pixels, homography_of, placement_of, project, warp
from pipeline.vision.sheet import Sheet
from pipeline.vision.typeset import missing_text


@dataclass(frozen=True)
class Overlay:
    sheet: Sheet
    blank: Blank
    placement: Placement
    # By pixels to the millimetre: the ink that areas are cut from, its scale, and the way there.
    _sources: dict[float, tuple[Image, float, Points]] = field(default_factory=dict, init=False)

    @cached_property
    def homography(self) -> Points:
        return homography_of(self.placement)

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.placement, self.blank.size)

    @cached_property
    def px_per_mm(self) -> float:
        """Of the scan."""
        x, y = (side / 2 for side in self.blank.size)
        origin, across, down = (project(self.homography, np.array([(x, y), (x + 1, y), (x, y + 1)])) @ (1, 1j)).tolist()
        return float(abs(((across - origin).conjugate() * (down - origin)).imag) ** 0.5)

    @property
    def turn(self) -> int:
        """Quarter turns anticlockwise that bring the scan upright."""
        start, end = project(self.homography, np.array([(0, 0), (self.blank.size[0], 0)]))
        return round(float(np.arctan2(*(end - start)[::-1])) / (np.pi / 2)) % 4

    def corrected(self, correction: Points) -> "Overlay":
        return Overlay(self.sheet, self.blank, placement_of(self.homography @ correction))

    @cached_property
    def fine(self) -> Image:
        return self.page(FINE.px_per_mm)

    @cached_property
    def full(self) -> Image:
        return self.page(PX_PER_MM)

    def page(self, px_per_mm: float) -> Image:
        """The ink on the whole page."""
        height, width = (int(side * px_per_mm / PX_PER_MM) for side in self.blank.print.shape)
        return self.area(0, 0, width, height, px_per_mm)

    def area(self, left: int, top: int, width: int, height: int, px_per_mm: float) -> Image:
        """The ink in a rectangle of the page, which is given in pixels of that size."""
        if px_per_mm not in self._sources:
            ink, scale = self.sheet.ink(self.px_per_mm / px_per_mm)
            self._sources[px_per_mm] = ink, scale, between_pixels(self.homography, px_per_mm, scale)
        ink, scale, to_ink = self._sources[px_per_mm]
        if (shift := self.mesh.even_shift(left, top, (height, width), px_per_mm)) is not None:
            return warp(ink, to_ink, left + shift[0], top + shift[1], (width, height))
        across, down = self.mesh.pixels(left, top, (height, width), px_per_mm, scale)
        return cv2.remap(ink, across, down, cv2.INTER_LINEAR)

    def patch(self, window: Window) -> Patch:
        """A streak, and text that the blank lacks, count as print, since they are not the candidate's."""
        printed, size = window.print, (window.print.shape[1], window.print.shape[0])
        left, top = round(window.box.x * PX_PER_MM), round(window.box.y * PX_PER_MM)
        seen = self.area(left, top, *size, PX_PER_MM)
        for streak in self.sheet.streaks:
            printed = cv2.max(printed, self._drawn(streak, left, top, printed.shape, PX_PER_MM))
        if self._missing_text is not None:
            x, y, width, height = (mm * FINE.px_per_mm for mm in window.box)
            printed = cv2.max(printed, seen * resample(self._missing_text, x, y, width, height, size))
        return Patch(window if printed is window.print else replace(window, print=printed), seen)

    def grey(self, box: Box, px_per_mm: float) -> Image:
        """A box as it was scanned, upright, for a decoder of codes."""
        size = round(box.width * px_per_mm), round(box.height * px_per_mm)
        rows = self._corners(box)[:, 1].clip(0, self.sheet.size[1] - 1)
        top, bottom = max(0, int(rows.min()) - 1), int(rows.max()) + 2
        to_band = between_pixels(np.array([[1, 0, 0], [0, 1, -top], [0, 0, 1]]) @ self.homography, px_per_mm)
        return warp(self.sheet.raster.band(top, bottom), to_band, box.x * px_per_mm, box.y * px_per_mm, size, 255)

    @cached_property
    def added(self) -> Image:
        """At the fine scale: the ink on the whole page that is neither print nor streak."""
        return self._unstreaked if self._missing_text is None else _without(self._unstreaked, self._missing_text)

    def is_streaked(self) -> bool:
        """A long printed rule passes for a streak on a straight scan, so the blank is asked too."""
        cores = (self._unprinted[streak > streak.max() // 2] for streak in self._page_streaks)
        return any(np.count_nonzero(core) > len(core) / 2 for core in cores)

    def shows(self, box: Box) -> bool:
        """Whether the box lies within the scan."""
        return all(map(Box(0, 0, *self.sheet.size).grown(self.px_per_mm).holds, self._corners(box).tolist()))

    def _corners(self, box: Box) -> Points:
        left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
        return project(self.homography, np.array([(left, top), (right, top), (left, bottom), (right, bottom)]))

    @cached_property
    def _unprinted(self) -> Image:
        return cv2.subtract(self.fine, self.blank.near_print)

    @cached_property
    def _unstreaked(self) -> Image:
        added = self._unprinted
        for streak in self._page_streaks:
            added = _without(added, cv2.dilate(streak, NEXT_PIXEL))
        return added

    @cached_property
    def _missing_text(self) -> Image | None:
        return missing_text(cv2.min(self._unstreaked, self.blank.unanswerable))

    @cached_property
    def _page_streaks(self) -> list[Image]:
        # Widened, or a hairline would fall between the pixels of so coarse a picture.
        widened = (cv2.dilate(streak, NEXT_PIXEL) for streak in self.sheet.streaks)
        return [self._drawn(streak, 0, 0, self.fine.shape, FINE.px_per_mm) for streak in widened]

    def _drawn(self, streak: Image, left: int, top: int, shape: tuple[int, ...], px_per_mm: float) -> Image:
        pixels = self.mesh.pixels(left, top, shape, px_per_mm, self.sheet.finest_scale)
        # Repeated by hand as far as interpolation needs, since remapping is slow outside a picture.
        axis = int(streak.shape[1] == 1)
        pixels[1 - axis].fill(0.5)
        return cv2.remap(streak.repeat(3, axis), pixels[0], pixels[1], cv2.INTER_LINEAR)


def _without(ink: Image, mask: Image) -> Image:
    return cv2.subtract(ink, ink, dst=ink.copy(), mask=mask)
