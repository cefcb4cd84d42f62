"""One page of a blank, set straight, as masks that can be asked what is printed where."""

from collections.abc import Callable, Iterable
from functools import cached_property

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.raster import halved
from pipeline.vision.patch import Image
from pipeline.vision.sheet import ink_of

# The thinnest printed lines, of 0.1 mm, are then a pixel wide.
PX = 10
# A stroke is narrower than this; anything wider is shading, unless it is nearly black.
STROKE_MM, SOLID_INK = 1.5, 170
# Hairlines on a photographed blank are this faint.
FAINTEST_INK = 28
# No letter of ordinary text has a straight stroke this long.
RULE_MM = 6.5
# Dust on a scanned blank is smaller than this, and letters are larger.
SPECK_MM = 0.95
# Feeders skew a sheet by up to about 3 degrees.
SKEWS = np.arange(-40, 41) / 10


def bar(width_mm: float, height_mm: float) -> Image:
    return np.ones((round(height_mm * PX) | 1, round(width_mm * PX) | 1), np.uint8)


def in_mm(x: float, y: float, width: float, height: float) -> Box:
    return Box(x / PX, y / PX, width / PX, height / PX)


def between(left: float, top: float, right: float, bottom: float) -> Box:
    return Box(left, top, right - left, bottom - top)


def right_of(box: Box) -> float:
    return box.x + box.width


def bottom_of(box: Box) -> float:
    return box.y + box.height


def cut(mask: Image, box: Box) -> Image:
    left, top, right, bottom = (max(0, round(edge * PX)) for edge in (box.x, box.y, right_of(box), bottom_of(box)))
    return mask[top:bottom, left:right]


def extent(mask: Image, box: Box) -> Box | None:
    """The smallest box round what is inked within a box."""
    area = cut(mask, box)
    if not area.size or not cv2.countNonZero(area):
        return None
    found = in_mm(*cv2.boundingRect(area))
    return found._replace(x=found.x + max(0, box.x), y=found.y + max(0, box.y))


def components(mask: Image) -> list[Box]:
    return [in_mm(*cv2.boundingRect(outline)) for outline in _outlines(mask)]


def sifted(mask: Image, is_kept: Callable[[int, int, int], bool]) -> Image:
    """Only the components that pass, by their width, height and area in pixels."""
    inked, labels = mask.view(bool), cv2.connectedComponents(mask)[1]
    areas = np.bincount(of_ink := labels[inked])
    kept, result = np.zeros(len(areas), np.uint8), np.zeros_like(mask)
    for outline in _outlines(mask):
        label = labels[outline[0, 0, 1], outline[0, 0, 0]]
        _, _, width, height = cv2.boundingRect(outline)
        kept[label] = is_kept(width, height, areas[label])
    result[inked] = kept[of_ink]
    return result


def _outlines(mask: Image) -> list[Image]:
    """One for each component, from the top. On a page that is mostly paper, its statistics take far longer."""
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [contour for index, contour in enumerate(contours) if hierarchy[0, index, 3] < 0][::-1]


class Page:
    def __init__(self, grey: Image) -> None:
        self.width, self.height = grey.shape[1] / PX, grey.shape[0] / PX
        ink, *_ = ink_of(cv2.bitwise_not(grey), PX)
        skew = _skew(ink)
        self._straighten = cv2.getRotationMatrix2D((self.width / 2, self.height / 2), skew, 1)
        if skew:
            ink = cv2.warpAffine(ink, self._straighten * (1, 1, PX), ink.shape[::-1], flags=cv2.INTER_CUBIC)
        strokes = cv2.morphologyEx(ink, cv2.MORPH_TOPHAT, bar(STROKE_MM, STROKE_MM))
        # A stroke ends where it falls to half its own darkness, so faint and black ones keep their widths.
        edge = np.maximum(cv2.dilate(strokes, bar(0.4, 0.4)) // 2, FAINTEST_INK)
        self.ink: Image = ((strokes >= edge) | (ink > SOLID_INK)).view(np.uint8)

    def straight(self, box: Box) -> Box:
        """A box of the blank, on the page as set straight."""
        return _moved(box, self._straighten)

    def as_printed(self, box: Box) -> Box:
        """A box of the straight page, on the blank, rounded and within its edges."""
        box = _moved(box, cv2.invertAffineTransform(self._straighten))
        box = between(max(0, box.x), max(0, box.y), min(self.width, right_of(box)), min(self.height, bottom_of(box)))
        return Box(*(round(float(value), 2) for value in box))

    @cached_property
    def across(self) -> Image:
        """The level rules."""
        long = cv2.morphologyEx(cv2.dilate(self.ink, bar(0, 0.2)), cv2.MORPH_OPEN, bar(RULE_MM, 0))
        return cv2.bitwise_and(self.ink, long, mask=self._thin)

    @cached_property
    def down(self) -> Image:
        """The upright rules."""
        long = cv2.morphologyEx(cv2.dilate(self.ink, bar(0.2, 0)), cv2.MORPH_OPEN, bar(0, RULE_MM))
        return cv2.bitwise_and(self.ink, long)

    @cached_property
    def _thin(self) -> Image:
        # The serifs of a scanned word run together like a rule, but letters stand on them.
        letters = cv2.morphologyEx(cv2.dilate(self.ink, bar(1, 0)), cv2.MORPH_OPEN, bar(RULE_MM / 2, 1.3))
        return 1 - letters

    def text_without(self, shapes: Iterable[Box]) -> Image:
        """What is printed besides rules, dust and the given shapes."""
        text = cv2.subtract(self.ink, cv2.dilate(cv2.max(self.across, self.down), bar(0.2, 0.2)))
        for shape in shapes:
            cut(text, shape.grown(0.4))[:] = 0
        return sifted(text, lambda width, height, area: max(width, height) > SPECK_MM * PX and area > 1.5 * PX)


def _moved(box: Box, matrix: Image) -> Box:
    x, y = (matrix @ (*box.centre, 1)).tolist()
    return box._replace(x=x - box.width / 2, y=y - box.height / 2)


def _skew(ink: Image) -> float:
    """The turn, in degrees, at which the print falls into the sharpest rows and columns."""
    y, x = np.nonzero(halved(halved(ink)) > 2 * FAINTEST_INK)
    if not len(y):
        return 0

    def sharpness(angle: float) -> float:
        # Rows alone would line up two columns of text that start at different heights.
        slope = np.tan(np.radians(angle))
        lines = (np.rint(places).astype(int) for places in (y - x * slope, x + y * slope))
        return float(sum(np.square(np.diff(np.bincount(line - line.min()))).sum() for line in lines))

    return float(max(sorted(SKEWS, key=abs), key=sharpness))
