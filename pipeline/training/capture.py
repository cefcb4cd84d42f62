"""Turns a simulated scrap of form, and the ink on it, into the patch that a reader would get from a scan."""

from functools import cache

import cv2
import numpy as np
import PIL.Image
from numpy.random import Generator

from pipeline.exam import Box
from pipeline.simulator.pen import PAPER_PX_PER_MM, tooth
from pipeline.simulator.scanner import add_streak, sense, threshold
from pipeline.vision.patch import PX_PER_MM, Image, Patch, Window, resample


def paper(width: float, height: float) -> Image:
    """An empty scrap of whole millimetres."""
    return np.zeros((int(np.ceil(height)) * PAPER_PX_PER_MM, int(np.ceil(width)) * PAPER_PX_PER_MM), np.uint8)


def px(*mm: float) -> tuple[int, ...]:
    return tuple(round(value * PAPER_PX_PER_MM) for value in mm)


def capture(
    blank: Image, ink: Image, rng: Generator, *, darkness: float, printed: Image | None = None, slip: float = 0.1
) -> Patch:
    """`darkness` is that of the faintest ink that must survive. `printed` is the form, if it differs from the blank."""
    height, width = (side * PX_PER_MM // PAPER_PX_PER_MM for side in blank.shape)
    page = cv2.max(_toner(blank if printed is None else printed, rng), ink)
    if rng.random() < 0.1:
        streak = add_streak(page, rng)
        if rng.random() < 0.9:  # a streak that was noticed counts as print
            blank = cv2.max(blank, streak)
    # A page is never scanned quite straight, which leaves steps in its lines.
    skew = rng.normal(0, 1.2) * (rng.random() < 0.6)
    scanned = _turned(_digitise(_turned(page, skew), rng, darkness), -skew)
    shift = rng.normal(0, slip * rng.uniform(0.3, 1.5), 2) * len(scanned) / height * PX_PER_MM
    scanned = resample(scanned, shift[0], shift[1], scanned.shape[1], scanned.shape[0], (width, height))
    reference = cv2.resize(blank, (width, height), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.3:  # the blank is itself a scan, perhaps a poor one
        reference = cv2.GaussianBlur(reference, (0, 0), rng.uniform(0.4, 1))
        reference = cv2.convertScaleAbs(reference, alpha=rng.uniform(0.75, 1.5))
    return Patch(Window(Box(0, 0, width / PX_PER_MM, height / PX_PER_MM), reference), scanned)


def _turned(image: Image, degrees: float) -> Image:
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D((width / 2 - 0.5, height / 2 - 0.5), degrees, 1)
    return cv2.warpAffine(image, matrix, (width, height)) if degrees else image


def _toner(blank: Image, rng: Generator) -> Image:
    weight = rng.random()
    if weight < 0.25:
        blank = cv2.dilate(blank, np.ones((rng.integers(2, 4),) * 2, np.uint8))
    elif weight < 0.35:
        blank = cv2.subtract(blank, cv2.multiply(blank, tooth(blank.shape, rng), scale=rng.uniform(0.2, 0.7) / 128))
    return cv2.convertScaleAbs(blank, alpha=min(1.0, rng.uniform(0.55, 1.5)))


def _digitise(page: Image, rng: Generator, darkness: float) -> Image:
    dust = rng.uniform(0, 0.002 if rng.random() < 0.55 else 0.02)
    dpi = 150 if rng.random() < 0.06 else (200, 300)[rng.integers(2)]
    sensed = sense(page, rng, severity=rng.triangular(0, 0.2, 1.4), dpi=dpi, dust=dust)
    mode = rng.random()
    if mode < 0.45 and darkness > 0.45:
        if rng.random() < 0.5:  # noise makes edges ragged, though it is too weak to show on bare paper
            edges = cv2.GaussianBlur(sensed, (0, 0), rng.uniform(0.4, 0.8))
            noise = darkness * rng.uniform(0.1, 0.55)
            sensed = cv2.addWeighted(edges, 1, tooth(sensed.shape, rng), noise, -64 * noise)
        return threshold(sensed, 255 * darkness * rng.uniform(0.35, 0.58))
    if 0.45 < mode < 0.5 and darkness > 0.3:
        return np.asarray(PIL.Image.fromarray(cv2.subtract(sensed, np.array(20.0))).convert("1").convert("L"))
    if rng.random() < 0.3:
        top, left = (int(rng.integers(len(_reverse_side()) - side)) for side in sensed.shape)
        behind = _reverse_side()[top : top + sensed.shape[0], left : left + sensed.shape[1]]
        sensed = cv2.addWeighted(sensed, 1, behind, rng.uniform(0.03, min(0.18, 0.3 * darkness)), 0)
    if rng.random() < 0.3:
        jpeg = cv2.imencode(".jpg", sensed, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))])[1]
        sensed = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return sensed


@cache
def _reverse_side() -> Image:
    """Print and marks as they show through from the back of a sheet."""
    rng, side = np.random.default_rng(0), 3000
    back = np.zeros((side, side), np.uint8)
    for y in range(40, side, 70):
        text = "".join(rng.choice(list("etaoinshrdlu0123  "), 220))
        cv2.putText(back, text, (0, y), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.8, 1.4), 255, 2)
    for x, y, radius in rng.integers((0, 0, 14), (side, side, 32), (400, 3)).tolist():
        cv2.circle(back, (x, y), radius, 255, -1)
    return cv2.GaussianBlur(back[:, ::-1], (0, 0), 1.8)
