"""Sees what is drawn on one option. What that means for the answer is decided in choice.py."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipeline import models
from pipeline.exam import Box
from pipeline.readers.views import OPTION_SPAN, Mark, option_view, scaled
from pipeline.vision.patch import PX_PER_MM, Patch

# An option with less added ink than this around it, and no darker than its print, is empty beyond doubt.
FAINTEST_INK, LEAST_INK_MM2, LEAST_DARKENING = 28, 0.5, 22
SURE_EMPTY = 0.99999


@dataclass(frozen=True)
class Sight:
    mark: Mark
    chances: dict[Mark, float]
    darkness: float = 0.0  # of the strokes, from 0 to 1
    cover: float = 0.0  # the mean ink on the option's bare paper, from 0 to 1


EMPTY = Sight(Mark.NONE, dict.fromkeys(Mark, 0.0) | {Mark.NONE: SURE_EMPTY})


def look_at(patch: Patch, option: Box) -> Sight:
    inside = patch.slices(option)
    around = patch.added[patch.slices(scaled(option, OPTION_SPAN))]
    if np.count_nonzero(around > FAINTEST_INK) < LEAST_INK_MM2 * PX_PER_MM**2:
        if cv2.mean(patch.ink[inside])[0] - cv2.mean(patch.print[inside])[0] < LEAST_DARKENING:
            return EMPTY
    chances = dict(zip(Mark, models.load("marks").chances(option_view(patch, option))[0].tolist(), strict=True))
    middle = patch.slices(scaled(option, 0.8))
    printed = patch.print[middle]
    bare = np.sort(patch.ink[middle][printed <= printed.min() + FAINTEST_INK])
    return Sight(max(chances, key=chances.__getitem__), chances, bare[len(bare) * 9 // 10] / 255, bare.mean() / 255)
