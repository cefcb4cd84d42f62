"""The marks that people make on an option, or under a word."""

import numpy as np
from numpy.random import Generator

from pipeline.exam import Box
from pipeline.simulator.pen import Pen, curve, loop, polyline, stroke, turned, zigzag
from pipeline.vision.patch import Points


def _centre(box: Box) -> Points:
    return np.array(box.centre)


def _radii(box: Box) -> Points:
    return np.array([box.width / 2, box.height / 2])


def fill(
    box: Box, pen: Pen, rng: Generator, *, reach: float = 1.0, looseness: float = 0.7, square: bool = False
) -> Points:
    """Shading out to `reach` times the option's size, its strokes `looseness` pen widths apart."""
    radii = np.maximum(_radii(box) * reach * rng.normal(1, 0.05, 2) - pen.width / 2, 0.3)
    passes = max(4, round(2 * radii.mean() / (pen.width * looseness)))
    if rng.random() < 0.3 and not square:
        angles = np.arange(0, passes * np.pi + 2 * np.pi, 0.6)
        radius = np.clip(1.15 - angles / (passes * np.pi), 0, 1) + rng.normal(0, 0.04, len(angles))
        shape = radius[:, np.newaxis] * np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        across = np.linspace(-0.97, 0.97, 2 * passes) + rng.normal(0, 0.3 / passes, 2 * passes)
        along = np.ones_like(across) if square else np.sqrt(np.clip(1 - across**2, 0.02, 1))
        along *= np.resize([1, -1], len(along)) * rng.normal(1, rng.uniform(0.02, 0.13), len(along))
        angle = rng.integers(2) * np.pi / 2 + rng.normal(0, 0.08) if square else rng.uniform(0, np.pi)
        shape = turned(np.column_stack([across, along]), angle)
    path = polyline(_centre(box) + (shape + rng.normal(0, 0.07, 2)) * radii)
    return np.vstack([path, loop(_centre(box), radii * 0.95, rng)]) if rng.random() < 0.25 else path


def cross(box: Box, rng: Generator, reach: float = 1.0, drift: float = 0.15) -> Points:
    corners = np.array([(-1, -1), (1, 1), (1, -1), (-1, 1)]) * reach * rng.normal(1, drift, (4, 2))
    ends = _centre(box) + (turned(corners, rng.normal(0, drift)) + rng.normal(0, drift, 2)) * _radii(box)
    return np.vstack([stroke(ends[0], ends[1], rng), stroke(ends[2], ends[3], rng)])


def tick(box: Box, rng: Generator) -> Points:
    foot = rng.normal((-0.2, 0.5), 0.17)
    start, end = foot - rng.uniform(0.2, 0.75, 2), foot + rng.uniform(1.2, 3) * rng.normal((0.62, -0.78), 0.12)
    if rng.random() < 0.25:  # a bare slash
        start = foot = foot + rng.uniform(0.1, 0.6) * np.array([-1, 0.7])
        end = foot + rng.uniform(1.7, 3) * rng.normal((0.72, -0.7), 0.06)
    elif rng.random() < 0.2:  # a flourish that runs through the next option
        end = foot + rng.uniform(3, 6.5) * rng.normal((0.4, -0.9), 0.12)
    start, foot, end = _centre(box) + np.array([start, foot, end]) * _radii(box)
    back = [stroke(end, foot + rng.normal(0, 0.3, 2) * _radii(box), rng, 0.08)] if rng.random() < 0.15 else []
    return np.vstack([polyline([start, foot]), stroke(foot, end, rng), *back])


def ring(box: Box, rng: Generator) -> Points:
    return loop(
        _centre(box) + rng.normal(0, 0.08, 2) * _radii(box),
        _radii(box) * rng.uniform(1.2, 1.75) * rng.normal(1, 0.07, 2),
        rng,
    )


def dot(box: Box, rng: Generator) -> Points:
    """Where a pen rested."""
    spot = _centre(box) + rng.uniform(-1, 1, 2) * _radii(box)
    return polyline([spot, spot + rng.normal(0, min(0.3, 0.06 * box.height), 2)])


def scribble(box: Box, rng: Generator, pen_width: float) -> Points:
    """A slanting band of zigzags: a fill made in haste, or one drawn over a tick to take it back."""
    length, depth = _radii(box).mean() * rng.uniform((0.9, 0.4), (1.6, 0.9))
    pitch = pen_width * rng.uniform(0.4, 1.1)
    along = rng.random() < 0.6
    band = (
        zigzag(-depth, depth, -length, length, pitch, rng)
        if along
        else zigzag(-length, length, -depth, depth, pitch, rng)
    )
    placed: Points = (
        turned(band, rng.normal(-0.8, 0.5) + along * np.pi / 2) + _centre(box) + rng.normal(0, 0.12, 2) * _radii(box)
    )
    return placed


def underline(left: float, right: float, level: float, rng: Generator, wave: float = 0.0) -> Points:
    """A line at about the given level, straight or with waves of the given height."""
    x = np.linspace(left, right, max(3, round((right - left) / (0.25 if wave else 5))))
    slope = rng.normal(0, min(0.035, 0.4 / (right - left)))
    y = level + slope * (x - x.mean()) + rng.normal(0, 0.02 if wave else 0.08, len(x))
    y += wave * np.sin(2 * np.pi * x / rng.uniform(1.5, 4.5))
    return polyline(np.column_stack([x, y])) if wave else curve(np.column_stack([x, y]))


def cancel_underline(left: float, right: float, level: float, rng: Generator) -> Points:
    """A scribble, hatching or little crosses over an underline."""
    depth = rng.uniform(0.65, 1.4)
    if rng.random() < 0.55:
        return zigzag(left, right, level - depth, level + depth, rng.uniform(0.35, 1.2), rng)
    spots = np.linspace(left + 0.5, right - 0.5, max(2, round((right - left) / rng.uniform(1.2, 4))))
    leans = [rng.uniform(0.2, 0.9)] if rng.random() < 0.6 else [0.7, -0.7]
    return np.vstack(
        [stroke((x - lean, level + depth), (x + lean, level - depth), rng) for x in spots for lean in leans]
    )
