"""How an option and a word are shown to their models, and what the models answer. Training uses the same."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import PX_PER_MM, Lens, Window

OPTION_VIEW = (32, 32)
# An option is seen with its surroundings, where rings, the arms of a cross and neighbours' tails lie.
OPTION_SPAN = 1.9
WORD_VIEW = (64, 32)
# In heights of a capital: how far above and below its baseline a word is seen.
ABOVE_WORD, BELOW_WORD = 1.45, 1.15
# Words this near share a baseline even on a skewed blank.
BASELINE_REACH_MM = 15


class Mark(StrEnum):
    FILL = "F"
    CROSS = "X"  # or a tick
    CROSSED_FILL = "W"
    RING = "O"
    ERASED = "E"
    NONE = ""


class Line(StrEnum):
    UNDER = "U"
    CANCELLED = "C"
    THROUGH = "S"
    RING = "O"
    NONE = ""


def scaled(box: Box, factor: float) -> Box:
    width, height = box.width * factor, box.height * factor
    return Box(box.x + (box.width - width) / 2, box.y + (box.height - height) / 2, width, height)


def option_lens(window: Window, option: Box) -> Lens:
    return Lens(window, scaled(option, OPTION_SPAN), OPTION_VIEW)


@dataclass(frozen=True)
class WordPlace:
    box: Box
    baseline: float
    capital: float  # the height of a capital letter

    @cached_property
    def surroundings(self) -> Box:
        margin = max(self.box.width / 6, 0.45 * self.capital)
        top, height = self.baseline - ABOVE_WORD * self.capital, (ABOVE_WORD + BELOW_WORD) * self.capital
        return Box(self.box.x - margin, top, self.box.width + 2 * margin, height)

    def lens(self, window: Window) -> Lens:
        return Lens(window, self.surroundings, WORD_VIEW)


def place_words(window: Window, boxes: Sequence[Box]) -> list[WordPlace]:
    """Measures the type from the print itself, so that it is the same for a PDF's words and for OCR's."""
    baselines = [_baseline(window, box, boxes) for box in boxes]
    heights = [baseline - box.y for baseline, box in zip(baselines, boxes, strict=True)]
    capital = max(1.5, float(np.percentile(heights, 85)))
    return [WordPlace(box, baseline, capital) for box, baseline in zip(boxes, baselines, strict=True)]


def _baseline(window: Window, word: Box, words: Sequence[Box]) -> float:
    """The level at which the ink of a word and its neighbours thins out most suddenly."""
    profile = np.zeros(len(window.print) + 2)
    for other in words:
        if other.y < word.y + word.height / 2 < other.y + other.height and abs(other.x - word.x) < BASELINE_REACH_MM:
            rows, columns = window.slices(other)
            ink = window.print[rows, columns].sum(axis=1)
            profile[rows.start : rows.start + len(ink)] += ink
    drop = profile[:-2] - profile[2:]
    lower_half = window.slices(Box(word.x, word.y + 0.45 * word.height, word.width, word.height))[0]
    return window.box.y + (int(lower_half.start + drop[lower_half].argmax()) + 1.5) / PX_PER_MM
