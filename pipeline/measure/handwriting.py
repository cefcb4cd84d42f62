"""Reads a file of handwriting as it is, each item in a field of its own."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from pipeline import models
from pipeline.exam import Box
from pipeline.measure.specimens import read_set
from pipeline.measure.tally import Outcome
from pipeline.readers.handwriting import read_writing
from pipeline.readers.line import find_writing
from pipeline.simulator.glyphs import glyph
from pipeline.vision.patch import PX_PER_MM, Image, Patch, Window

# The height at which an item's picture, margins and all, is laid on the page.
PICTURE_MM, MARGIN_PX = 8, 24
# Each item is read in the narrowest of these fields that fits it, as a pack would have it.
FIELDS = (
    ("number", re.compile(r"\d")),
    ("number", re.compile(r"-?\d*\.?\d+")),
    ("letter", re.compile("[A-Z]")),
)
# Where the middle of each sign goes, from the top of the digits to their foot.
SIGN_LEVELS = {"-": 0.55, ".": 0.95, ",": 1.05}


def judge_handwriting(path: Path) -> Iterator[Outcome]:
    """In a file of nothing but signs, each is set in a number. Other items that are no answer are left out."""
    items = [(image, text) for image, text, _ in read_set(path)]
    if all(text in SIGN_LEVELS for _, text in items):
        items = [_in_a_number(*item) for item in items]
    for image, text in items:
        truth = text.replace(",", ".")
        if field := next((field for field in FIELDS if field[1].fullmatch(truth)), None):
            patch = _on_paper(image)
            writing = find_writing(patch, patch.window.box)
            reading = writing and read_writing(writing, models.load(field[0]), field[1])
            if reading:
                yield Outcome(field[0], reading.value == truth, reading.review, reading.confidence)
            else:
                yield Outcome(field[0], right=False, review=False)


def _in_a_number(sign: Image, text: str) -> tuple[Image, str]:
    """The sign among neat digits, which are 54 of 64 parts as high as its picture."""
    side, rng = len(sign), np.random.default_rng(0)
    height, nib = side * 54 // 64, np.ones((side // 16,) * 2, np.uint8)

    def digit(character: str) -> Image:
        picture = np.zeros((2 * side, height * 4 // 5), np.uint8)
        x, y = np.rint((glyph(character, 0, rng, 0) + 0.08) * height).astype(int).T
        picture[y, x] = 255
        return cv2.dilate(picture, nib)

    left, top, width, depth = cv2.boundingRect(sign)
    above = round(SIGN_LEVELS[text] * height + 0.08 * height - depth / 2)
    placed = np.pad(sign[top : top + depth, left : left + width], ((above, 2 * side - above - depth), (4, 4)))
    parts = [placed, digit("2"), digit("5")] if text == "-" else [digit("2"), placed, digit("5")]
    return np.hstack(parts)[: side * 3 // 2], "-25" if text == "-" else "2.5"


def _on_paper(image: Image) -> Patch:
    scale = PICTURE_MM * PX_PER_MM / len(image)
    sized = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA)
    ink = np.pad(sized, MARGIN_PX)
    return Patch(Window(Box(0, 0, ink.shape[1] / PX_PER_MM, ink.shape[0] / PX_PER_MM), np.zeros_like(ink)), ink)
