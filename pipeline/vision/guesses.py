"""Rough guesses at where a blank lies on a scan, as homographies from mm to pixels."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from pipeline.raster import halved
from pipeline.vision.blank import Blank
from pipeline.vision.landmarks import FINE
from pipeline.vision.patch import Image, Points
from pipeline.vision.sheet import Sheet

FEATURES = 3000
# A feature counts only if its best match is clearly better than the next, which rules out a grid's repeats.
CLEAR_MATCH = 0.8
FEWEST_MATCHES = 10


def by_code(on_blank: Points, on_scan: Points) -> Points:
    """From the corners of the page code."""
    blank, scan = (corners @ (1, 1j) for corners in (on_blank, on_scan))
    factor = np.vdot(blank - blank.mean(), scan - scan.mean()) / np.vdot(blank - blank.mean(), blank - blank.mean())
    return _similarity(factor, scan.mean() - factor * blank.mean())


def by_edges(sheet: Sheet, blank: Blank) -> list[Points]:
    """The page fills the scan, at either of the turns that the scan's shape allows."""
    sideways = (sheet.size[0] > sheet.size[1]) != (blank.size[0] > blank.size[1])
    square = max(sheet.size) < 1.15 * min(sheet.size)
    scale = (np.prod(sheet.size, dtype=float) / np.prod(blank.size)) ** 0.5
    factors = [scale * 1j**turn for turn in range(4) if square or turn % 2 == sideways]
    return [_similarity(factor, (complex(*sheet.size) - factor * complex(*blank.size)) / 2) for factor in factors]


def by_features(sheet: Sheet, blank: Blank) -> Points | None:
    """Slow, but it holds at any angle, size and perspective."""
    (places, known), (pixels, seen) = _blank_features(blank), _sheet_features(sheet, max(blank.size))
    if min(len(places), len(pixels)) < FEWEST_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(known, seen, k=2)
    clear = [best for best, next_best in pairs if best.distance < CLEAR_MATCH * next_best.distance]
    # One feature of the scan keeps one match, or a map of the whole page onto it would win.
    matches = {best.trainIdx: best.queryIdx for best in sorted(clear, key=lambda best: -best.distance)}
    if len(matches) < FEWEST_MATCHES:
        return None
    ours, theirs = list(matches.values()), list(matches)
    tolerance = 2 * max(sheet.size) / max(blank.size)
    homography, agreeing = cv2.findHomography(places[ours], pixels[theirs], cv2.USAC_MAGSAC, tolerance)
    return homography if homography is not None and agreeing.sum() >= FEWEST_MATCHES else None


def _similarity(factor: complex, shift: complex) -> Points:
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]])


@lru_cache(maxsize=32)
def _blank_features(blank: Blank) -> tuple[Points, Any]:
    return _features(halved(blank.print), FINE.px_per_mm)


@lru_cache(maxsize=1)
def _sheet_features(sheet: Sheet, longest_mm: float) -> tuple[Points, Any]:
    return _features(*sheet.ink(max(sheet.size) / longest_mm / FINE.px_per_mm))


def _features(ink: Image, scale: float) -> tuple[Points, Any]:
    points, descriptors = cv2.SIFT.create(FEATURES).detectAndCompute(ink, None)
    return (np.array([point.pt for point in points]).reshape(-1, 2) + 0.5) / scale, descriptors
