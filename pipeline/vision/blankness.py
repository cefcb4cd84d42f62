"""Tells a blank back from a side that holds print or writing."""

from functools import cached_property

import cv2
import numpy as np

from pipeline.vision.patch import NEXT_PIXEL, Image, Points, blob_boxes
from pipeline.vision.sheet import MARGIN_MM, Sheet

HOLE_MM = (4, 8)
# Folded corners and the lid beside a skewed page reach no further in than this.
DEEPEST_BORDER_MM = 30
# Show-through stays below this level, and dust below this size.
SHOW_THROUGH, DUST_MM = 80, 2.5
# Faint pencil is told from show-through by being sharp: this much darker than what lies a stroke's width from it.
FAINTEST_STROKE, STROKE_MM = 22, 0.8
# A scan's levels waver by this much.
NOISE = 6
# Writing bends, so it is wider than a crease or a streak, and there is more of it than of a stray fibre.
LEAST_BEND_MM, LEAST_WRITING_MM = 1.5, 8
# The shadows of punched holes and staples lie this near the border.
BINDING_MM = 18
# The solid patches that show how much comes through the paper cover at least this many square millimetres.
SOLID_MM2 = 20
# Borders and folded corners cover less of a blank back than this.
MOST_BORDER = 0.2
# Any print that a page could be aligned on is darker than this level, and covers more than this share of it.
FAINTEST_PRINT, MOST_DUST = 20, 0.003


class Blankness:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._px_per_mm = sheet, sheet.px_per_mm

    @cached_property
    def is_blank(self) -> bool:
        """Whether it surely holds neither print nor writing."""
        ink, _ = self._sheet.ink(1)
        for streak in self._sheet.streaks:
            ink = np.where(cv2.dilate(streak, NEXT_PIXEL), 0, ink)
        inked = (ink > SHOW_THROUGH).view(np.uint8)
        if cv2.countNonZero(inked) > MOST_BORDER * inked.size:
            return False
        return all(self._is_no_mark(inked, *box) for box in blob_boxes(inked)) and not self._has_faint_writing(ink)

    @cached_property
    def is_bare(self) -> bool:
        """Blank, and without even faint or tiny print, so that there is nothing to recognise it by."""
        ink, scale = self._sheet.ink(2 / self._sheet.finest_scale)
        margin = round(MARGIN_MM * self._px_per_mm * scale / self._sheet.finest_scale)
        inside = ink[margin:-margin, margin:-margin] > FAINTEST_PRINT
        return bool(np.count_nonzero(inside) <= MOST_DUST * inside.size) and self.is_blank

    def is_faint(self, corners: Points) -> bool:
        """Whether most of the print between these points of the scan is no darker than show-through."""
        ink, scale = self._sheet.ink(1)
        left, top, width, height = cv2.boundingRect((corners * scale).clip(0).astype(np.int32))
        return bool(np.percentile(ink[top : top + height, left : left + width], 90) <= SHOW_THROUGH)

    def _has_faint_writing(self, ink: Image) -> bool:
        margin, width = round(BINDING_MM * self._px_per_mm), round(STROKE_MM * self._px_per_mm) | 1
        ink = ink[margin:-margin, margin:-margin]
        if not ink.size or ink.max() <= FAINTEST_STROKE:
            return False
        ink = cv2.GaussianBlur(ink, (3, 3), 0.6)
        solid = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
        # No line shows through darker than the solid print beside it does. What is darker still is a hole or a fold.
        darker = np.cumsum(cv2.calcHist([solid], [0], None, [SHOW_THROUGH], [0, SHOW_THROUGH])[::-1])
        through = int(np.count_nonzero(darker > SOLID_MM2 * self._px_per_mm**2))
        strokes = ((cv2.subtract(ink, solid) > FAINTEST_STROKE) & (ink > through + NOISE)).view(np.uint8)
        outlines, _ = cv2.findContours(cv2.dilate(strokes, NEXT_PIXEL), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        sizes = (sorted(side / self._px_per_mm for side in cv2.minAreaRect(outline)[1]) for outline in outlines)
        return sum(long for short, long in sizes if short > LEAST_BEND_MM and long > DUST_MM) > LEAST_WRITING_MM

    def _is_no_mark(self, inked: Image, left: int, top: int, width: int, height: int) -> bool:
        """Dust, something at the border, or a punched hole."""
        shorter, longer = sorted((width / self._px_per_mm, height / self._px_per_mm))
        room = min(left, top, inked.shape[1] - left - width, len(inked) - top - height) / self._px_per_mm
        if longer < DUST_MM:
            return True
        if room < MARGIN_MM:
            return self._is_plain_in_the_middle(inked, left, top, width, height)
        solid = cv2.mean(inked[top : top + height, left : left + width])[0] > 0.7
        return solid and shorter > HOLE_MM[0] and longer < HOLE_MM[1]

    def _is_plain_in_the_middle(self, inked: Image, left: int, top: int, width: int, height: int) -> bool:
        """Ruled paper joins its writing to the border. All else that reaches in from there is a line, like a crease."""
        deep = round(DEEPEST_BORDER_MM * self._px_per_mm)
        middle = inked[:-deep, :-deep][max(deep, top) : top + height, max(deep, left) : left + width]
        outlines = cv2.findContours(middle, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0] if middle.size else ()
        return all(min(cv2.minAreaRect(outline)[1]) < DUST_MM * self._px_per_mm for outline in outlines)
