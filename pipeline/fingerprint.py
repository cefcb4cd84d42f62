"""Tells whether two scans show the same sheet, from the shapes of the strokes that were added to it."""

import base64
import struct
import zlib
from collections.abc import Iterable
from enum import Enum, auto

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.landmarks import FINE
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Image

INK = 60
# Fewer pixels of stroke than this could agree by chance: two neat fills, say.
FEWEST_PIXELS = 60
# The share of strokes that two scans have in common: of one sheet at least the first, of two at most the second.
SAME_SHARE, DIFFERENT_SHARE = 0.85, 0.6
NEXT_PIXEL = np.ones((3, 3), np.uint8)
HEADER = struct.Struct("<HH")


class Likeness(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNTOLD = auto()


def take(overlay: Overlay, zones: Iterable[Box]) -> str:
    added = overlay.added
    strokes = np.zeros(added.shape, bool)
    for zone in zones:
        area = FINE.slices(zone)
        strokes[area] = added[area] > INK
    if not strokes.any():
        return ""
    return base64.b64encode(HEADER.pack(*strokes.shape) + zlib.compress(np.packbits(strokes).tobytes(), 1)).decode()


def compare(one: str, other: str) -> Likeness:
    share, pixels = _common(one, other)
    if pixels < FEWEST_PIXELS:
        return Likeness.UNTOLD
    return Likeness.SAME if share >= SAME_SHARE else Likeness.DIFFERENT if share <= DIFFERENT_SHARE else Likeness.UNTOLD


def _common(one: str, other: str) -> tuple[float, int]:
    if not (one and other):
        return 0, 0
    these, those = _unpack(one), _unpack(other)
    if these.shape != those.shape:
        return 0, 0
    shares = [
        cv2.countNonZero(ours & cv2.dilate(theirs, NEXT_PIXEL)) / cv2.countNonZero(ours)
        for ours, theirs in ((these, those), (those, these))
    ]
    return min(shares), max(cv2.countNonZero(these), cv2.countNonZero(those))


def _unpack(fingerprint: str) -> Image:
    packed = base64.b64decode(fingerprint)
    height, width = HEADER.unpack_from(packed)
    bits = np.frombuffer(zlib.decompress(packed[HEADER.size :]), np.uint8)
    return np.unpackbits(bits, count=height * width).reshape(height, width)
