"""Reads the candidate's sticker. A value counts only when two tries agree on it."""

from collections import Counter
from collections.abc import Iterator, Set

import cv2
import numpy as np

from pipeline.exam import Sticker
from pipeline.records import Reading
from pipeline.vision.codes import zbar, zxing
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Image

# Stickers are stuck by hand, and miss their box by up to this much.
REACH_MM = 25
STICKER_PX_PER_MM = 12
# Bars are found as the place where edges run one way most strongly, over a square of this side.
BARS_MM = 10
CONFIRMED = 0.9999


def read_sticker(overlay: Overlay, sticker: Sticker, printed: Set[str]) -> Reading:
    """`printed` holds the codes that are part of the form."""
    votes: Counter[str] = Counter()
    for texts in _tries(overlay.grey(sticker.box.grown(REACH_MM), STICKER_PX_PER_MM), sticker.symbology):
        votes.update(set(texts) - printed)
        if len(votes) == 1 and votes.total() == 2:
            return Reading(next(iter(votes)), CONFIRMED)
    if not votes:
        return Reading(None, 0.0, "No readable sticker was found in or near its box.")
    (best, count), *others = votes.most_common()
    if count == 1:
        return Reading(best, 0.5, "The sticker could be read only once, so its number is not confirmed.")
    # zbar now and then cuts a code short, which one lone vote for a part of the value betrays.
    if all(times == 1 and text in best for text, times in others):
        return Reading(best, CONFIRMED)
    return Reading(best, 0.5, "More than one number was read in the sticker's place.")


def _tries(grey: Image, symbology: str) -> Iterator[list[str]]:
    for picture in _pictures(grey, symbology):
        codes = zxing(picture, symbology)
        yield [code.text for code in codes]
        if len(codes) == 1:  # zbar is slow, so it gets only the part that matters
            (left, top), (right, bottom) = codes[0].corners.min(axis=0), codes[0].corners.max(axis=0)
            room = 4 * STICKER_PX_PER_MM
            picture = picture[
                max(0, int(top) - room) : int(bottom) + room, max(0, int(left) - room) : int(right) + room
            ]
        yield zbar(picture, symbology)


def _pictures(grey: Image, symbology: str) -> Iterator[Image]:
    yield grey
    if symbology == "qr":
        yield cv2.medianBlur(grey, 3)
        yield cv2.resize(cv2.GaussianBlur(grey, (0, 0), 1), None, fx=1.5, fy=1.5)
        return
    level = _levelled(grey)
    # Averaging along the bars mends specks and the steps of a bilevel scan.
    for length in (9, 31):
        smooth = cv2.resize(cv2.blur(level, (1, length)), None, fx=2, fy=0.5, interpolation=cv2.INTER_CUBIC)
        yield smooth
        yield cv2.addWeighted(smooth, 2.2, cv2.blur(smooth, (9, 1)), -1.2, 0)
    # Bars that the printer or the scanner made too fat, or too thin.
    yield cv2.dilate(smooth, np.ones((1, 2), np.uint8))
    yield cv2.erode(smooth, np.ones((1, 2), np.uint8))


def _levelled(grey: Image) -> Image:
    """Turned so that the bars stand upright."""
    soft = cv2.GaussianBlur(grey, (0, 0), 1.2)
    dx, dy = (cv2.Scharr(soft, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    side = (BARS_MM * STICKER_PX_PER_MM,) * 2
    along, diagonal = cv2.blur(dx * dx - dy * dy, side), cv2.blur(2 * dx * dy, side)
    x, y = cv2.minMaxLoc(cv2.magnitude(along, diagonal))[3]
    matrix = cv2.getRotationMatrix2D((x, y), float(np.degrees(np.arctan2(diagonal[y, x], along[y, x]))) / 2, 1)
    width, height = 110 * STICKER_PX_PER_MM, 30 * STICKER_PX_PER_MM
    matrix[:, 2] += width / 2 - x, height / 2 - y
    return cv2.warpAffine(grey, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
