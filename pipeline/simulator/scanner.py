"""What printing and scanning do to a page."""

import cv2
import numpy as np
from numpy.random import Generator

from pipeline.exam import MM_PER_INCH
from pipeline.simulator.pen import PAPER_PX_PER_MM, tooth
from pipeline.vision.patch import Image, Points

SPECK_RADII_PX = (0, 1, 1, 1, 2, 2, 2, 3)


def scan(page: Image, rng: Generator, *, severity: float = 0.3, dpi: int = 200, bilevel: bool = True) -> Image:
    """A grey page, scanned. At severity 0 it stays clean, 1 is a bad day, and beyond 2 reading should fail."""
    ink = cv2.bitwise_not(page)
    if rng.random() < 0.25 * severity:
        _fold_corner(ink, rng.uniform(10, 30) * severity, rng)
    ink = _feed(ink, rng, severity, backing=255 if rng.random() < 0.4 * severity else 0)
    if rng.random() < 0.3 * severity:
        add_streak(ink, rng)
    ink = sense(ink, rng, severity=severity, dpi=dpi, dust=severity * rng.uniform(0, 0.004))
    return cv2.bitwise_not(threshold(ink, rng.normal(110, 12 * severity)) if bilevel else ink)


def sense(ink: Image, rng: Generator, *, severity: float, dpi: float, dust: float) -> Image:
    """Optics and sensor: specks of dust to the square millimetre, blur, the scan's resolution and noise."""
    height, width = ink.shape
    ink = ink.copy()
    for _ in range(rng.poisson(dust * ink.size / PAPER_PX_PER_MM**2)):
        spot = (int(rng.integers(width)), int(rng.integers(height)))
        cv2.circle(ink, spot, SPECK_RADII_PX[rng.integers(len(SPECK_RADII_PX))], int(rng.integers(140, 256)), -1)
    scale = dpi / MM_PER_INCH / PAPER_PX_PER_MM
    blurred = cv2.GaussianBlur(ink, (0, 0), 0.5 + severity * rng.uniform(0, 0.7))
    sensed = cv2.resize(blurred, None, fx=scale, fy=scale)
    noise = severity * rng.uniform(0.02, 0.15)
    return cv2.addWeighted(sensed, 1, tooth(sensed.shape, rng), noise, -64 * noise)


def threshold(ink: Image, level: float) -> Image:
    return cv2.threshold(ink, level, 255, cv2.THRESH_BINARY)[1]


def add_streak(ink: Image, rng: Generator) -> Image:
    """Draws the line that dirt on the glass leaves down a page, and returns that line alone."""
    streak = np.zeros_like(ink)
    left = rng.integers(ink.shape[1])
    streak[:, left : left + rng.integers(1, 7)] = rng.integers(130, 256)
    broken = rng.random(len(ink)) < rng.choice([0, 0, 0, 0.3])
    np.maximum(ink, streak * ~broken[:, np.newaxis], out=ink)
    return streak


def _fold_corner(ink: Image, size_mm: float, rng: Generator) -> None:
    corner = rng.integers(2, size=2) * np.array(ink.shape[::-1])
    legs = np.where(corner > 0, -1, 1) * size_mm * PAPER_PX_PER_MM * rng.uniform(0.7, 1.3, 2)
    cv2.fillConvexPoly(ink, np.vstack([corner, corner + np.diag(legs)]).astype(np.int32), 255)


def _feed(ink: Image, rng: Generator, severity: float, backing: int) -> Image:
    """The page as it passes the glass: printed small, skewed, shifted, and stretched by the rollers."""
    height, width = ink.shape
    scale = 1 + severity * rng.uniform(-0.01, 0.06)
    matrix: Points = cv2.getRotationMatrix2D((width / 2, height / 2), severity * rng.uniform(-3, 3), scale)
    matrix[:, 2] += severity * rng.uniform(-4, 4, 2) * PAPER_PX_PER_MM
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32), sparse=True)
    slip = np.sin(y * (2 * np.pi / PAPER_PX_PER_MM / rng.uniform(90, 250)) + rng.uniform(0, 2 * np.pi))
    y += slip * (severity * rng.uniform(0, 0.7) * PAPER_PX_PER_MM)
    source_x, source_y = (a * x + (b * y + c) for a, b, c in matrix.tolist())
    return cv2.remap(ink, source_x, source_y, cv2.INTER_LINEAR, borderValue=backing)
