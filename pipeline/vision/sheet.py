"""One side of a sheet as it was scanned, before anything is known of what is printed on it."""

import math
from functools import cached_property

import cv2
import numpy as np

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
    def __init__(self, grey: Image, longest_mm: float) -> None:
        """`longest_mm` is the side of the largest page that this may be, since dpi tags cannot be trusted."""
        self.grey = grey
        self._first_level, shrunk = 0, grey
        while max(shrunk.shape) > FINEST_PX_PER_MM * longest_mm:
            self._first_level, shrunk = self._first_level + 1, halved(shrunk)
        self.px_per_mm = max(shrunk.shape) / longest_mm  # at the finest scale
        self._levels = ink_of(shrunk, self.px_per_mm)

    @property
    def size(self) -> tuple[int, int]:
        return self.grey.shape[1], self.grey.shape[0]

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


def halved(image: Image) -> Image:
    height, width = (max(1, side // 2) for side in image.shape)
    return cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def ink_of(grey: Image, px_per_mm: float) -> list[Image]:
    """How much darker each pixel is than the paper round it: at full size, at half and at a quarter."""
    darkness = _with_halves(cv2.bitwise_not(grey))
    reach = np.ones((round(WIDEST_MARK_MM * px_per_mm / 4) | 1,) * 2, np.uint8)
    paper = cv2.morphologyEx(cv2.bitwise_not(darkness[-1]), cv2.MORPH_CLOSE, reach)
    probes = np.sort(paper[::8, ::8], axis=None, kind="stable")
    usual = probes[len(probes) * 3 // 4]
    lit = probes[probes >= DEEPEST_SHADOW * usual]
    if lit[len(lit) // 25] >= WHITE:
        return darkness
    paper = cv2.blur(np.maximum(paper, max(1, round(DEEPEST_SHADOW * usual))), (3, 3))
    return _with_halves(cv2.bitwise_not(cv2.divide(grey, cv2.resize(paper, grey.shape[::-1]), scale=255)))


def _with_halves(image: Image) -> list[Image]:
    return [image, half := halved(image), halved(half)]
