"""Makes a model's confidence mean what it says, and chooses its review threshold, on held-out examples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.models import Model, softmax
from pipeline.readers.ctc import spell
from pipeline.readers.handwriting import read_writing
from pipeline.readers.line import Writing
from pipeline.vision.patch import Image

TEMPERATURES = (0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5)
# The share of answers that may be wrong and unflagged.
SILENT_SHARE = 0.003
DIGITS = 4


@dataclass(frozen=True)
class Threshold:
    threshold: float
    # What it comes to on the held-out lines:
    right: float
    review: float
    silent: float


def choose_temperature(model: Model, held_out: Sequence[tuple[Image, str]]) -> float:
    scores = [(model.scores(view), text) for view, text in held_out]

    def surprise(temperature: float) -> float:
        chances = [spell(softmax(each / temperature), model.alphabet).get(text, 0) for each, text in scores]
        return float(-np.log(np.maximum(chances, 1e-4)).mean())

    return min(TEMPERATURES, key=surprise)


def choose_threshold(
    model: Model, held_out: Sequence[tuple[Writing, str]], allowed: re.Pattern[str], least: float
) -> Threshold:
    """Lines are read exactly as in service, by a model that has no threshold yet."""
    readings = [read_writing(writing, model, allowed) for writing, _ in held_out]
    right = np.array([reading.value == text for reading, (_, text) in zip(readings, held_out, strict=True)])
    confidence = np.array([0 if reading.review else reading.confidence for reading in readings])
    errors = np.sort(confidence[~right])[::-1][int(SILENT_SHARE * len(held_out)) :]
    threshold = max(least, round(errors.max(initial=0) + 10**-DIGITS, DIGITS))
    review = confidence < threshold
    return Threshold(
        *(round(float(x), DIGITS) for x in (threshold, right.mean(), review.mean(), (~right & ~review).mean()))
    )
