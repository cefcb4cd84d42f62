"""One page of a blank form, and all that alignment works out from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.raster import Raster, halved
from pipeline.vision.grid import Grid
from pipeline.vision.landmarks import COARSE, FEWEST_LANDMARKS, FINE, Landmarks
from pipeline.vision.patch import PRINT_SLACK_PX, PX_PER_MM, Image, Points, Window, print_at_worst
from pipeline.vision.sheet import Sheet, ink_of

# On the whole page, print is widened by two thirds of a millimetre: far from any landmark, alignment is no better.
PAGE_SLACK_PX = 5
THUMBNAIL_PX_PER_MM = COARSE.px_per_mm / 4
# A thumbnail lacks this many pixels at each edge, so that it can slide over a scan's.
THUMBNAIL_PLAY = 3


@dataclass(frozen=True)
class Layout:
    varying: Sequence[Box] = ()  # what differs from copy to copy, such as a serial's code or the sticker
    cells: Sequence[Box] = ()  # options, and boxes for a number or a letter
    open_areas: Sequence[Box] = ()  # for essays and underlines


class Blank:
    def __init__(self, grey: Image, size: tuple[float, float], layout: Layout) -> None:
        self.size, self.layout = size, layout
        pixels = round(size[0] * PX_PER_MM), round(size[1] * PX_PER_MM)
        method = cv2.INTER_AREA if grey.shape[1] > pixels[0] else cv2.INTER_CUBIC
        darkness = cv2.bitwise_not(cv2.resize(grey, pixels, interpolation=method))
        self.print, fine, small = ink_of(darkness, PX_PER_MM)
        self.thumbnail = _thumbnail(small)
        self.fine = Landmarks(fine, FINE, layout.varying, layout.cells)
        self.coarse = Landmarks(small, COARSE, layout.varying, layout.cells)
        self.grid = Grid(fine, layout.cells)

    @property
    def can_be_aligned(self) -> bool:
        return min(len(self.coarse), len(self.fine)) >= FEWEST_LANDMARKS

    def window(self, box: Box, slack: int = PRINT_SLACK_PX) -> Window:
        return Window.cut(self.print, box, slack)

    def as_scanned(self) -> Sheet:
        return Sheet(Raster(cv2.bitwise_not(self.print)), max(self.size))

    @cached_property
    def near_print(self) -> Image:
        """At the fine scale: the most ink that the print can account for."""
        unthinned = halved(cv2.dilate(self.print, np.ones((2, 2), np.uint8)))
        return print_at_worst(unthinned, PAGE_SLACK_PX)

    @cached_property
    def far_from_print(self) -> Image:
        """At the fine scale."""
        far: Image = cv2.dilate(self.near_print, np.ones((2, 2), np.uint8)) < 100
        return far

    @cached_property
    def unanswerable(self) -> Image:
        """At the fine scale: 255 wherever nobody is asked to write."""
        mask = np.full_like(self.near_print, 255)
        for box in (*self.layout.varying, *self.layout.cells, *self.layout.open_areas):
            mask[FINE.slices(box)] = 0
        return mask


def _thumbnail(small: Image) -> Points:
    """With a mean of 0 and a length of 1, so that a product with it is a correlation."""
    inner = slice(THUMBNAIL_PLAY, -THUMBNAIL_PLAY)
    soft = cv2.GaussianBlur(halved(halved(small)), (0, 0), 1)[inner, inner].astype(np.float32)
    return cv2.normalize(soft - soft.mean(), soft)
