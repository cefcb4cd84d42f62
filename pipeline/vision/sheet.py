"""One side of a sheet as it was scanned, before anything is known of what is printed on it."""

import math
from functools import cached_property

import cv2
import numpy as np

from pipeline.raster import Raster, halved
from pipeline.vision.patch import PX_PER_MM, Image
from pipeline.vision.streaks import find_streaks

# A scan is halved until it has fewer pixels than this to the millimetre; halving is the one cheap way to shrink.
FINEST_PX_PER_MM = 1.75 * PX_PER_MM
# The paper's brightness is followed across anything narrower than this, which no mark is.
WIDEST_MARK_MM = 14
# No shadow is deeper; what is darker than this share of the paper is ink or the scanner's lid.
DEEPEST_SHADOW = 0.45
# Paper this white everywhere needs no levelling.
WHITE = 252
# Edges, their shadows and punched holes lie this near the border.
MARGIN_MM = 7


class Sheet:
    def __init__(self, raster: Raster, longest_mm: float) -> None:
        """`longest_mm` is the side of the largest page that this may be, since dpi tags cannot be trusted."""
        self.raster, longest = raster, FINEST_PX_PER_MM * longest_mm
        self._first_level = int(max(raster.shape) > longest)
        darkness = raster.darkness_at_half_size() if self._first_level else cv2.bitwise_not(raster.whole)
        while max(darkness.shape) > longest:
            self._first_level, darkness = self._first_level + 1, halved(darkness)
        self.px_per_mm = max(darkness.shape) / longest_mm  # at the finest scale
        self._levels = ink_of(darkness, self.px_per_mm)

    @property
    def size(self) -> tuple[int, int]:
        return self.raster.shape[1], self.raster.shape[0]

    @property
    def finest_scale(self) -> float:
        return 0.5**self._first_level

    def ink(self, shrinkage: float) -> tuple[Image, float]:
        """The ink in the fewest pixels that serve a picture `shrinkage` times smaller than the scan, and its scale."""
        level = max(self._first_level, int(math.log2(max(1.0, 1.15 * shrinkage))))
        while len(self._levels) <= level - self._first_level:
            self._levels.append(halved(self._levels[-1]))
        return self._levels[level - self._first_level], 0.5**level

    @cached_property
    def streaks(self) -> list[Image]:
        """At the finest scale."""
        return find_streaks(self._levels[0], self.px_per_mm, MARGIN_MM)


def ink_of(darkness: Image, px_per_mm: float) -> list[Image]:
    """How much darker each pixel is than the paper round it: at full size, at half and at a quarter."""
    levels = _with_halves(darkness)
    paper = _paper_of(levels[-1], px_per_mm / 4)
    return levels if paper is None else _with_halves(_levelled(darkness, paper))


def _paper_of(darkness: Image, px_per_mm: float) -> Image | None:
    """How bright the paper is at each pixel. None if it is white throughout."""
    reach = np.ones((round(WIDEST_MARK_MM * px_per_mm) | 1,) * 2, np.uint8)
    paper = cv2.morphologyEx(cv2.bitwise_not(darkness), cv2.MORPH_CLOSE, reach)
    probes = np.sort(paper[::8, ::8], axis=None, kind="stable")
    usual = probes[len(probes) * 3 // 4]
    lit = probes[probes >= DEEPEST_SHADOW * usual]
    if lit[len(lit) // 25] >= WHITE:
        return None
    return cv2.blur(np.maximum(paper, max(1, round(DEEPEST_SHADOW * usual))), (3, 3))


def _levelled(darkness: Image, paper: Image) -> Image:
    ink = cv2.bitwise_not(darkness)
    cv2.divide(ink, cv2.resize(paper, ink.shape[::-1]), ink, scale=255)
    return cv2.bitwise_not(ink, ink)


def _with_halves(image: Image) -> list[Image]:
    return [image, half := halved(image), halved(half)]
