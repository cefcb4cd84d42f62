"""Reads the candidate's sticker. A value counts only when two tries agree on it."""

from collections import Counter
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from pipeline.exam import Box, Sticker
from pipeline.records import Reading
from pipeline.vision.codes import zbar, zxing
from pipeline.vision.landmarks import FINE
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Image, Points, blob_boxes

# Stickers are stuck by hand, and miss their box by up to this much.
REACH_MM = 25
STICKER_PX_PER_MM = 12
# Bars are found as the place where edges run one way most strongly, over a square of this side.
BARS_MM = 10
# Averaged over the first figure, a code's ink is above the second and covers more than the third.
DENSE_OVER_MM, DENSE_INK, SMALLEST_CODE_MM2 = 5, 45, 90
QUIET_ZONE_MM = 9
# A decoder takes as long for each row of pixels, so at first it gets one in so many. That is plenty for sound bars.
BAR_ROWS = 4
CONFIRMED = 0.9999
# A second sticker would be read about as often as the first, and a misreading this many times less.
LANDSLIDE = 6
SEVERAL = "More than one number was read in the sticker's place."


def read_sticker(overlay: Overlay, sticker: Sticker, printed: Callable[[str], bool]) -> Reading:
    """`printed` says which codes are part of the form."""
    reach = sticker.box.grown(REACH_MM)
    readings = [_read(overlay, label, sticker.symbology, printed) for label in _labels(overlay, reach)]
    found = [reading for reading in readings if reading.value]
    if len({reading.value for reading in found}) > 1:
        return Reading(found[0].value, 0.5, SEVERAL)
    return max(found, key=lambda each: each.confidence) if found else _read(overlay, reach, sticker.symbology, printed)


def _labels(overlay: Overlay, reach: Box) -> Iterator[Box]:
    """Each patch of dense added ink is read by itself, or a second sticker might go unseen."""
    rows, columns = FINE.slices(reach)
    dense = cv2.blur(overlay.added[rows, columns], (round(DENSE_OVER_MM * FINE.px_per_mm),) * 2) > DENSE_INK
    for left, top, width, height in blob_boxes(dense.view(np.uint8)):
        if np.count_nonzero(dense[top : top + height, left : left + width]) > SMALLEST_CODE_MM2 * FINE.px_per_mm**2:
            size = np.array([width, height]) / FINE.px_per_mm
            # The quiet zones lie at the code's ends, and its diagonal says roughly which way those point.
            quiet = QUIET_ZONE_MM * size / np.hypot(*size)
            corner = np.array([left + columns.start, top + rows.start]) / FINE.px_per_mm
            yield Box(*corner - quiet, *size + 2 * quiet)


def _read(overlay: Overlay, box: Box, symbology: str, printed: Callable[[str], bool]) -> Reading:
    votes: Counter[str] = Counter()
    for texts in _tries(overlay.grey(box, STICKER_PX_PER_MM), symbology):
        votes.update({text for text in texts if not printed(text)})
        if len(votes) == 1 and votes.total() == 2:
            return Reading(next(iter(votes)), CONFIRMED)
    if not votes:
        return Reading(None, 0.0, "No readable sticker was found in or near its box.")
    (best, count), *others = votes.most_common()
    if count == 1:
        return Reading(best, 0.5, "The sticker could be read only once, so its number is not confirmed.")
    # Now and then zbar cuts a code short, and zxing misreads one line of it past the check character.
    if all((times == 1 and text in best) or times * LANDSLIDE <= count for text, times in others):
        return Reading(best, CONFIRMED)
    return Reading(best, 0.5, SEVERAL)


def _tries(grey: Image, symbology: str) -> Iterator[list[str]]:
    if symbology != "qr":
        yield [code.text for lines in (grey, grey.T) for code in zxing(lines[::BAR_ROWS], symbology, turned=False)]
        yield zbar(grey[::BAR_ROWS], symbology)
    for picture in _pictures(grey, symbology):
        yield [code.text for code in zxing(picture, symbology)]
        yield zbar(picture, symbology)


def _pictures(grey: Image, symbology: str) -> Iterator[Image]:
    if symbology == "qr":
        yield grey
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
    matrix: Points = cv2.getRotationMatrix2D((x, y), float(np.degrees(np.arctan2(diagonal[y, x], along[y, x]))) / 2, 1)
    width, height = 110 * STICKER_PX_PER_MM, 30 * STICKER_PX_PER_MM
    matrix[:, 2] += width / 2 - x, height / 2 - y
    return cv2.warpAffine(grey, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
