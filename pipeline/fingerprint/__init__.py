"""Tells whether two scans show the same sheet, from the shapes of what was drawn on it and never from the answers."""

import base64
from collections.abc import Mapping, Sequence
from enum import Enum, auto

import imagecodecs

from pipeline.exam import Box
from pipeline.fingerprint import quirks, strokes
from pipeline.vision.overlay import Overlay

# How well two scans correlate: of one sheet at least the first figure, and of two sheets at most the second.
SAME_SHEET, OTHER_SHEET = 0.65, 0.4


class Likeness(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNTOLD = auto()


def take(overlay: Overlay, zones: Sequence[Box], marked: Mapping[int, Box]) -> str:
    """`zones` are those that hold writing, and `marked` the chosen options, by their place among the page's options."""
    parts = strokes.take(overlay, zones), quirks.take(overlay, marked)
    return " ".join(base64.b64encode(imagecodecs.zstd_encode(part, 1)).decode() for part in parts)


def compare(one: str, other: str) -> Likeness:
    if not (one and other):
        return Likeness.UNTOLD
    ours, theirs = (
        [bytes(imagecodecs.zstd_decode(base64.b64decode(part))) for part in each.split()] for each in (one, other)
    )
    found = [strokes.correlate(ours[0], theirs[0]), quirks.correlate(ours[1], theirs[1])]
    told = [correlation for correlation in found if correlation is not None]
    if told and min(told) <= OTHER_SHEET:
        return Likeness.DIFFERENT
    return Likeness.SAME if told and max(told) >= SAME_SHEET else Likeness.UNTOLD
