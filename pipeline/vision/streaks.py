"""Finds the lines that dirt on the scanner's glass draws down a scan, or across one that was turned."""

import cv2
import numpy as np

from pipeline.vision.patch import Image

# A streak, even a broken one, darkens its column in every band of the scan, and is no wider than dirt is.
BANDS, BAND_PROBES, STREAK_INK, WIDEST_MM = 24, 12, 20, 3
# Against the scanner's dark lid no streak shows.
LID = 100


def find_streaks(ink: Image, px_per_mm: float, margin_mm: float) -> list[Image]:
    """Their ink, as one row for those that run down the scan and one column for those that run across."""
    down, across = (_profile(turned, px_per_mm, round(margin_mm * px_per_mm)) for turned in (ink, ink.T))
    return [profile for profile in (down[np.newaxis], across[:, np.newaxis]) if profile.any()]


def _profile(ink: Image, px_per_mm: float, margin: int) -> Image:
    rows = np.arange(BANDS * BAND_PROBES) * len(ink) // (BANDS * BAND_PROBES)
    profile = np.zeros(ink.shape[1], np.uint8)
    # It may be lost in a band or two of dense print, but not at the ends, which no printed rule reaches.
    _, at_ends = _darker(ink[np.concatenate([rows[:BAND_PROBES], rows[-BAND_PROBES:]])], px_per_mm)
    steady = at_ends[0] & at_ends[1]
    steady[:margin] = steady[len(steady) - margin :] = False
    if steady.any():
        probes = ink[rows]
        darker, possible = _darker(probes, px_per_mm)
        steady &= (possible.sum(axis=0) >= BANDS - 3) & (darker.mean(axis=0) > 0.6)
        if steady.any():
            profile[steady] = np.percentile(probes[:, steady], 75, axis=0)
    return profile


def _darker(probes: Image, px_per_mm: float) -> tuple[Image, Image]:
    """For each band, the columns that are darker than their neighbours, and those that might be."""
    bands = cv2.resize(probes, (probes.shape[1], len(probes) // BAND_PROBES), interpolation=cv2.INTER_AREA)
    around = cv2.morphologyEx(bands, cv2.MORPH_OPEN, np.ones((1, round(WIDEST_MM * px_per_mm) + 1), np.uint8))
    darker = cv2.subtract(bands, around) > STREAK_INK
    return darker, darker | (around > LID)
