"""Reads a file of handwriting as it is, each item in a field of its own."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pipeline import models
from pipeline.exam import Box
from pipeline.measure.tally import Outcome
from pipeline.readers.handwriting import read_writing
from pipeline.readers.line import find_writing
from pipeline.specimens import read_set
from pipeline.vision.patch import PX_PER_MM, Image, Patch

# The height at which an item's picture, margins and all, is laid on the page.
PICTURE_MM, MARGIN_PX = 8, 24
# Each item is read in the narrowest of these fields that fits it, as a pack would have it.
FIELDS = (
    ("number", re.compile(r"\d")),
    ("number", re.compile(r"-?\d*\.?\d+")),
    ("letter", re.compile("[A-Z]")),
)


def judge_handwriting(path: Path) -> Iterator[Outcome]:
    """Items that are no answer by themselves, such as a lone sign, are left out."""
    for image, text, _ in read_set(path):
        truth = text.replace(",", ".")
        if field := next((field for field in FIELDS if field[1].fullmatch(truth)), None):
            patch = _on_paper(image)
            writing = find_writing(patch, patch.box)
            reading = writing and read_writing(writing, models.load(field[0]), field[1])
            if reading:
                yield Outcome(field[0], reading.value == truth, reading.review, reading.confidence)
            else:
                yield Outcome(field[0], right=False, review=False)


def _on_paper(image: Image) -> Patch:
    scale = PICTURE_MM * PX_PER_MM / len(image)
    sized = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    ink = np.pad(sized, MARGIN_PX)
    return Patch(Box(0, 0, ink.shape[1] / PX_PER_MM, ink.shape[0] / PX_PER_MM), np.zeros_like(ink), ink)
