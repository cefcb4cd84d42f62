"""Sets glyphs side by side as a hand would, with its slant, spacing and second thoughts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pipeline.simulator.pen import curve, polyline, stroke, turned, zigzag
from pipeline.vision.patch import Points

FINE_STEP = 0.012


@dataclass(frozen=True)
class Hand:
    """All sizes are shares of the height of a digit."""

    slant: float = 0.1
    width: float = 1.0
    gap: float = 0.2
    unevenness: float = 0.04

    @classmethod
    def pick(cls, rng: Generator) -> "Hand":
        gap = rng.uniform(-0.12, 0.06) if rng.random() < 0.27 else rng.uniform(0.04, 0.5)
        return cls(rng.normal(0.03, 0.15), np.exp(rng.normal(0, 0.14)), gap, rng.uniform(0.015, 0.08))

    def shape(self, glyph: Points, rng: Generator) -> Points:
        """One glyph, bent and sized a little differently each time."""
        waves = np.sin(glyph @ rng.normal(0, 3.2, (2, 4)) + rng.uniform(0, 2 * np.pi, 4))
        bent = glyph + waves @ rng.normal(0, 0.36 * self.unevenness, (4, 2)) - (0, 0.5)
        if np.ptp(glyph[:, 0]) < 1.5:  # a whole string is not tilted as one character is
            bent = turned(bent, rng.normal(0, self.unevenness))
        sized = bent * np.exp(rng.normal(0, self.unevenness) + rng.normal(0, self.unevenness / 2, 2))
        shaped: Points = sized * (self.width, 1) + (0, 0.5 + rng.normal(0, 0.7 * self.unevenness))
        return shaped

    def join(self, glyphs: Sequence[Points], rng: Generator, pitch: float | None = None) -> list[Points]:
        """The glyphs in a row that starts at x = 0, spaced by eye or, given a pitch, one to a cell."""
        row, pen, after_sign = [], 0.0, False
        for cell, glyph in enumerate(glyphs):
            left, right = glyph[:, 0].min(), glyph[:, 0].max()
            is_sign = bool(np.ptp(glyph[:, 1]) < 0.55 or glyph[:, 1].min() > 0.6)
            gap = max(self.gap + rng.normal(0, 0.04), -0.2 * (right - left))
            if is_sign or after_sign or right - left < 0.25:  # these vanish if they overlap a neighbour
                gap = max(gap, rng.uniform(0.1, 0.24))
            start = (cell + 0.5) * pitch - (right - left) / 2 + rng.normal(0, 0.07) if pitch else pen + gap * (cell > 0)
            placed = glyph + np.array([start - left, 0])
            placed[:, 0] += self.slant * (0.5 - placed[:, 1])
            row.append(placed)
            pen, after_sign = start + right - left, is_sign
        return row


def sign(character: str, rng: Generator, sloppiness: float = 0) -> Points:
    """A minus, a point, a comma or a fraction's slash, placed for digits that span y from 0 to 1."""
    if character == "/":
        reach = rng.uniform(0.15, 0.35)
        return polyline([(rng.uniform(0.45, 0.9), -reach), (0, 1 + reach)], FINE_STEP)
    if character == "-":
        level, length = rng.uniform(0.38, 0.68), rng.uniform(0.28, 0.75)
        stops = np.linspace((0, level), (length, level + rng.normal(-0.01, 0.04)), 3)
    elif character == ",":
        top, length, lean = rng.uniform(0.78, 1), rng.uniform(0.2, 0.48 + 0.2 * sloppiness), rng.uniform(-0.1, 0.6)
        stops = np.linspace((0, top), (-lean * length, top + length), 3)
        stops[1, 0] += rng.uniform(0, 0.06 + 0.08 * sloppiness)
    else:
        spread = rng.uniform(0.008, 0.035 + 0.03 * sloppiness)
        return polyline(rng.normal((0, rng.uniform(0.84, 1.03)), spread, (4, 2)), FINE_STEP)
    stops += rng.normal(0, 0.035 * sloppiness, stops.shape)
    hook = stops[0] + rng.normal(0, 0.06 * sloppiness, 2)
    return np.vstack([polyline([hook, stops[0]], FINE_STEP), curve(stops, FINE_STEP)])


def link(one: Points, other: Points, rng: Generator, *, low: bool) -> Points:
    """A stroke from the top right of a glyph, or its bottom right, to the near side of the next."""
    start = one[(one @ (rng.uniform(0.2, 1), 1 if low else -1)).argmax()]
    end = other[(other @ ((1, -0.3) if low else (rng.uniform(0, 0.7), 1))).argmin()]
    return curve([start, (start + end) / 2 + (0, rng.normal(0.02, 0.04)), end], FINE_STEP)


def cancel(writing: Points, rng: Generator) -> Points:
    """Strokes that strike writing out: lines through it, a cross over it, or a scribble."""
    scale = 6  # strokes are sampled for millimetres
    (left, top), (right, bottom) = scale * writing.min(axis=0), scale * writing.max(axis=0)
    left, right, height = left - rng.uniform(0.5, 1.8), right + rng.uniform(0.5, 1.8), bottom - top
    kind = rng.random()
    if kind < 0.5:
        # One line through one narrow character is a crossed 7, not a correction.
        levels = top + height * rng.uniform(0.25, 0.75, rng.integers(1 if right - left > 9 else 2, 5))
        paths = [stroke((left, y), (right, y + rng.normal(0, 0.08 * height)), rng, 0.015) for y in levels]
    elif kind < 0.7:
        paths = [stroke((left, top), (right, bottom), rng), stroke((left, bottom), (right, top), rng)]
    elif kind < 0.8:
        paths = [stroke((left + shift, bottom), (right + shift, top), rng) for shift in rng.normal(0, 0.9, 3)]
    else:
        paths = [zigzag(left, right, top, bottom, rng.uniform(0.3, 1.1), rng)]
    return np.vstack([path / scale for path in paths])
