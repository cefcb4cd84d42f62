"""Tells whether two scans show the same sheet, from the shapes of what was drawn on it and never from the answers."""

import base64
import zlib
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
    return " ".join(base64.b64encode(imagecodecs.zlibng_encode(part, 1)).decode() for part in parts)


def compare(one: str, other: str) -> Likeness:
    if not (one and other):
        return Likeness.UNTOLD
    likeness = Likeness.UNTOLD
    # The quicker kind first, since most pairs are of two sheets.
    for kind, *parts in zip((quirks, strokes), reversed(one.split()), reversed(other.split()), strict=True):
        correlation = kind.correlate(*(zlib.decompress(base64.b64decode(part)) for part in parts))
        if correlation is not None and correlation <= OTHER_SHEET:
            return Likeness.DIFFERENT
        if correlation is not None and correlation >= SAME_SHEET:
            likeness = Likeness.SAME
    return likeness
