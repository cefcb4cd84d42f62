"""Pens, and the paths that they follow. A path is a dense cloud of points in mm."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pipeline.vision.patch import Image, Points

# Simulated paper has about 300 dpi.
PAPER_PX_PER_MM = 12


@dataclass(frozen=True)
class Pen:
    width: float  # mm
    darkness: float  # 1 is black
    grain: float = 0.0  # how much of the ink the paper's tooth takes away

    @classmethod
    def pick(cls, rng: Generator) -> "Pen":
        if rng.random() < 0.3:
            return cls(rng.uniform(0.25, 0.7), rng.uniform(0.35, 0.75), rng.uniform(0.1, 0.5))
        return cls(rng.uniform(0.2, 0.75), rng.uniform(0.7, 1), rng.uniform(0, 0.25))

    @property
    def scanned_darkness(self) -> float:
        """About what a scanner sees of it, since grain and blur lighten a stroke, and a thin one most."""
        return self.darkness * (1 - self.grain / 2) * min(1, 0.45 + 2 * self.width)

    def draw(self, paper: Image, path: Points, rng: Generator) -> None:
        """Adds the path to a picture of ink."""
        nib = max(1, round(self.width * PAPER_PX_PER_MM))
        spots = np.rint(path * PAPER_PX_PER_MM).astype(np.int32)
        spots = spots[(spots[:, 0] >= 0) & (spots[:, 1] >= 0)]
        spots = spots[(spots[:, 0] < paper.shape[1]) & (spots[:, 1] < paper.shape[0])]
        if not len(spots):
            return
        x, y, width, height = cv2.boundingRect(spots)
        left, top = max(0, x - nib), max(0, y - nib)
        area = paper[top : y + height + nib, left : x + width + nib]
        stroke = np.zeros_like(area)
        stroke[spots[:, 1] - top, spots[:, 0] - left] = round(255 * self.darkness)
        wet = cv2.dilate(stroke, _nib(nib))
        taken = cv2.multiply(wet, tooth(wet.shape, rng), scale=self.grain / 128)
        np.maximum(area, cv2.subtract(wet, taken), out=area)


@cache
def _nib(size: int) -> Image:
    offsets = np.arange(size) - (size - 1) / 2
    return np.asarray(np.hypot(*np.meshgrid(offsets, offsets)) <= size / 2, np.uint8)


@cache
def _tooth() -> Image:
    rng = np.random.default_rng(0)
    fine, broad = (cv2.GaussianBlur(rng.normal(size=(1024, 1024)), (0, 0), sigma) for sigma in (0.8, 7))
    texture: Image = np.clip(64 + 40 * fine / fine.std() + 22 * broad / broad.std(), 0, 255).astype(np.uint8)
    return texture


def tooth(shape: tuple[int, ...], rng: Generator) -> Image:
    """Paper texture with a mean near 64, cut from one sheet because fresh noise is slow to make."""
    texture = _tooth()
    if max(shape) > len(texture):
        texture = np.tile(texture, (shape[0] // len(texture) + 1, shape[1] // len(texture) + 1))
    top, left = (int(rng.random() * (texture.shape[axis] - shape[axis])) for axis in (0, 1))
    return texture[top : top + shape[0], left : left + shape[1]]


def polyline(corners: ArrayLike, step: float = 0.06) -> Points:
    """Straight strokes from corner to corner."""
    points = np.asarray(corners, dtype=float)
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(points, axis=0).T))])
    stops = np.arange(0, along[-1] + step, step)
    return np.column_stack([np.interp(stops, along, points[:, axis]) for axis in (0, 1)])


def curve(stops: ArrayLike, step: float = 0.06) -> Points:
    """A smooth stroke through the stops, by four-point subdivision."""
    points = np.asarray(stops, dtype=float)
    for _ in range(3 if len(points) > 2 else 0):
        padded = np.vstack([2 * points[0] - points[1], points, 2 * points[-1] - points[-2]])
        finer = np.repeat(points, 2, axis=0)[:-1]
        finer[1::2] = (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
        points = finer
    return polyline(points, step)


def stroke(start: ArrayLike, end: ArrayLike, rng: Generator, bow: float = 0.04) -> Points:
    """A line as a hand draws it: not quite straight."""
    stops = np.linspace(np.asarray(start, dtype=float), np.asarray(end, dtype=float), 3)
    stops[1] += rng.normal(0, bow * np.hypot(*(stops[2] - stops[0])), 2)
    return curve(stops)


def zigzag(left: float, right: float, top: float, bottom: float, pitch: float, rng: Generator) -> Points:
    """Up-and-down scribbling over a rectangle."""
    x = np.linspace(left, right, max(4, round((right - left) / pitch)))
    y = np.where(np.arange(len(x)) % 2, top, bottom) + rng.normal(0, 0.08 * (bottom - top), len(x))
    lean = rng.uniform(-0.2, 0.5) * ((top + bottom) / 2 - y)
    return polyline(np.column_stack([x + lean + rng.normal(0, pitch / 5, len(x)), y]))


def loop(centre: ArrayLike, radii: ArrayLike, rng: Generator) -> Points:
    """A ring that does not quite meet itself."""
    angles = rng.uniform(0, 2 * np.pi) + np.linspace(0, 2 * np.pi * rng.uniform(0.92, 1.25), 10)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.normal(1, rng.uniform(0, 0.06), (10, 1))
    return curve(np.asarray(centre) + ring * np.asarray(radii))


def turned(path: Points, angle: float) -> Points:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(path @ [[cos, sin], [-sin, cos]])
