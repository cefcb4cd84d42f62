"""A piece of a scan beside the same piece of the blank. Pictures here hold ink: 0 is paper, 255 is black."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from cv2.typing import Rect
from numpy.typing import NDArray

from pipeline.exam import Box

# OpenCV's type stubs promise no dtype, so these aliases only tell the reader what to expect.
Image = NDArray[Any]  # uint8, rows by columns
Points = NDArray[Any]  # float, n by (x, y)

# Fields are read at about 150 dpi: a 3 mm bubble keeps its letter, and a 300 dpi scan needs one halving.
PX_PER_MM = 6
# Print is widened by a third of a millimetre before it is subtracted, for toner spread and what alignment leaves.
PRINT_SLACK_PX = 5
PRINT_SLACK = np.ones((PRINT_SLACK_PX, PRINT_SLACK_PX), np.uint8)
NEXT_PIXEL = np.ones((3, 3), np.uint8)
# A grey line on the blank may print or scan as black, whereas light shading stays light.
PRINT_AT_WORST = np.interp(np.arange(256), (0, 50, 100), (0, 60, 255)).astype(np.uint8)


def whole_pixels(box: Box) -> Box:
    return Box(
        *(max(least, round(mm * PX_PER_MM)) / PX_PER_MM for mm, least in zip(box, (-1e9, -1e9, 1, 1), strict=True))
    )


@lru_cache(maxsize=4096)
def slices(box: Box, px_per_mm: float, origin_x: float = 0, origin_y: float = 0) -> tuple[slice, slice]:
    """The rows and columns of a box, in a picture that starts at the origin."""
    x, y = (box.x - origin_x) * px_per_mm, (box.y - origin_y) * px_per_mm
    rows = slice(max(0, round(y)), max(0, round(y + box.height * px_per_mm)))
    return rows, slice(max(0, round(x)), max(0, round(x + box.width * px_per_mm)))


@dataclass(frozen=True, eq=False)
class Window:
    """A box of the blank and what is printed in it."""

    box: Box
    print: Image
    slack: int = PRINT_SLACK_PX

    @classmethod
    def cut(cls, page: Image, box: Box, slack: int = PRINT_SLACK_PX) -> "Window":
        box = whole_pixels(box)
        x, y, width, height = (round(mm * PX_PER_MM) for mm in box)
        return cls(box, resample(page, x, y, width, height, (width, height)), slack)

    @cached_property
    def near_print(self) -> Image:
        return print_at_worst(self.print, self.slack)

    def slices(self, box: Box) -> tuple[slice, slice]:
        return slices(box, PX_PER_MM, self.box.x, self.box.y)


@dataclass(frozen=True, eq=False)
class Patch:
    """The ink that a scan shows in a window."""

    window: Window
    ink: Image

    @cached_property
    def added(self) -> Image:
        return cv2.subtract(self.ink, self.window.near_print)

    def slices(self, box: Box) -> tuple[slice, slice]:
        return self.window.slices(box)


class Lens:
    """Makes what the models see: scan and blank in a box, as two channels of the given width and height."""

    def __init__(self, window: Window, box: Box, size: tuple[int, int]) -> None:
        in_window = box.x - window.box.x, box.y - window.box.y, box.width, box.height
        self._window, self._size, self._pixels = window, size, [mm * PX_PER_MM for mm in in_window]
        self._print = self._cut(window.print)

    def view(self, patch: Patch) -> Image:
        printed = self._print if patch.window is self._window else self._cut(patch.window.print)
        return cv2.merge([self._cut(patch.ink), printed])

    def _cut(self, image: Image) -> Image:
        x, y, width, height = self._pixels
        return resample(image, x, y, width, height, self._size)


def print_at_worst(printed: Image, slack: int = PRINT_SLACK_PX) -> Image:
    """The most ink that the print can account for."""
    return cv2.LUT(cv2.dilate(printed, np.ones((slack, slack), np.uint8)), PRINT_AT_WORST)


def blob_boxes(mask: Image) -> Iterator[Rect]:
    """The left, top, width and height of each blob. Where blobs are few, tracing is far quicker than labelling."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    # The outline of a hole runs the other way round.
    return (cv2.boundingRect(outline) for outline in outlines if cv2.contourArea(outline, oriented=True) <= 0)


def resample(image: Image, x: float, y: float, width: float, height: float, size: tuple[int, int]) -> Image:
    """A rectangle of an image at another size. What lies beyond the image is paper."""
    # Shrinking is done in two steps, so that thin strokes are averaged rather than skipped.
    fine = (size[0] * max(1, round(width / size[0])), size[1] * max(1, round(height / size[1])))
    step_x, step_y = width / fine[0], height / fine[1]
    matrix = np.array([[step_x, 0, x + (step_x - 1) / 2], [0, step_y, y + (step_y - 1) / 2]])
    cut = cv2.warpAffine(image, matrix, fine, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cut if fine == size else cv2.resize(cut, size, interpolation=cv2.INTER_AREA)
