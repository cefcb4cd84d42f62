"""Finds the handwriting that belongs to a box, and lays it out as the line that the models read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import PRINT_SLACK, PX_PER_MM, Image, Lens, Patch, Points

# How far round its box a field is searched for strokes that leave it.
REACH_MM = 4
LINE_HEIGHT_PX = 32
WRITING_HEIGHT_PX = 27
# A line is widened a little, so that two narrow ones in a row still get a step each.
WIDENING = 1.1
# Room at both ends, as a share of the writing's height, for a point too small to count as a stroke.
END_ROOM = 0.4
LONGEST_LINE_PX = 1024
# Nobody writes smaller; a lone dash is not blown up to the height of a digit.
LEAST_HEIGHT_MM = 2.2
# Ink below this level is show-through or the remains of an erasure.
FAINTEST_INK = 40
# Specks of dust are shorter, and hold less ink, than the shortest stroke.
SHORTEST_STROKE_MM = 1.3
LEAST_STROKE_PX, LEAST_CHARACTER_PX = 10, 40
# A stroke belongs to the box that holds this share of it.
OWNED_SHARE = 0.35
# A neighbour leans no further into a box than the first figure, and its tails span less of the writing's height.
OVERHANG_MM, TAIL_SHARE = 1.5, 0.6
# A leading point or a short minus may stand this many heights ahead of the digits, in a cell of its own.
SIGN_REACH, LEAST_SIGN_PX = 1.4, 5
# Rejoins the halves of a stroke that crosses the printed line.
BRIDGE, BRIDGE_ASLANT = np.ones((9, 1), np.uint8), np.ones((7, 7), np.uint8)
RULE = np.ones((1, 15), np.uint8)
HALO = np.ones((3, 3), np.uint8)
# The most that the filters reach together, in pixels.
FILTER_REACH = 20


@dataclass(frozen=True)
class Writing:
    patch: Patch  # without the neighbours' strokes
    extent: Box
    darkness: int
    spills: bool  # it seems to go on beyond the box

    def line(self, zoom: float = 1.0, widening: float = WIDENING) -> Image:
        height = max(self.extent.height, LEAST_HEIGHT_MM)
        span = height * LINE_HEIGHT_PX / WRITING_HEIGHT_PX / zoom
        box = Box(
            self.extent.x - END_ROOM * height,
            self.extent.y + (self.extent.height - span) / 2,
            self.extent.width + 2 * END_ROOM * height,
            span,
        )
        width = min(round(widening * LINE_HEIGHT_PX * box.width / span), LONGEST_LINE_PX)
        line = Lens(self.patch.window, box, (width, LINE_HEIGHT_PX)).view(self.patch)
        line[..., 0] = cv2.convertScaleAbs(line[..., 0], alpha=255 / max(self.darkness, 2 * FAINTEST_INK))
        return line


@dataclass(frozen=True, eq=False)
class _Blob:
    """Added ink that hangs together."""

    pixels: Points  # their x and y in the patch
    extent: Box

    @property
    def size(self) -> int:
        return len(self.pixels)

    @property
    def is_stroke(self) -> bool:
        return self.size >= LEAST_STROKE_PX and max(self.extent[2:]) >= SHORTEST_STROKE_MM

    def share_in(self, box: Box, patch: Patch) -> float:
        if not box.overlaps(self.extent):
            return 0
        rows, columns = patch.slices(box)
        least, most = (columns.start, rows.start), (columns.stop - 1, rows.stop - 1)
        return cv2.countNonZero(cv2.inRange(self.pixels[:, np.newaxis], least, most)) / self.size


def find_writing(patch: Patch, box: Box, neighbours: Sequence[Box] = ()) -> Writing | None:
    """The writing in a box, or None if it is blank. Strokes in the neighbours' boxes are theirs."""
    peak = cv2.minMaxLoc(patch.added[patch.slices(box)])[1]
    if peak < FAINTEST_INK:
        return None
    blobs = _find_blobs(patch, int(min(max(0.4 * peak, 0.75 * FAINTEST_INK), 1.25 * FAINTEST_INK)))
    strokes, specks = [blob for blob in blobs if blob.is_stroke], [blob for blob in blobs if not blob.is_stroke]
    ours = {blob: blob.share_in(box, patch) for blob in strokes}
    theirs = {blob: max((blob.share_in(other, patch) for other in neighbours), default=0) for blob in strokes}
    own = [blob for blob in strokes if ours[blob] >= max(OWNED_SHARE, theirs[blob])]
    # Writing that is joined to a neighbour's still lies in this box, which must not pass for blank.
    shared = not own
    own = own or [blob for blob in strokes if ours[blob] * blob.size >= LEAST_CHARACTER_PX]
    if not own:
        return None
    within = Box.around(blob.extent for blob in own)
    unclaimed = [blob for blob in strokes if blob not in own and theirs[blob] < OWNED_SHARE]
    beyond = [blob for blob in unclaimed if _continues(within, blob.extent)]
    extent = Box.around(blob.extent for blob in own + beyond)
    inner = patch.window.box.grown(-0.5 / PX_PER_MM)
    cut_off = not (inner.holds(extent[:2]) and inner.holds((extent.x + extent.width, extent.y + extent.height)))
    spills = shared or cut_off or any(not blob.extent.overlaps(within) for blob in beyond)
    levels = np.sort(patch.ink[_pixels_of(own + beyond)], kind="stable")
    if foreign := [blob for blob in strokes if blob not in own + beyond]:
        others = np.zeros_like(patch.ink)
        others[_pixels_of(foreign)] = 1
        # A character that is joined to a neighbour's goes with it, and would be missing from this line.
        level = patch.slices(within)[0], patch.slices(box.grown(-OVERHANG_MM))[1]
        spills = spills or bool(others[level].any(axis=1).mean() > TAIL_SHARE)
        bare = cv2.min(patch.ink, patch.window.print)
        patch = Patch(patch.window, cv2.copyTo(bare, cv2.dilate(others, HALO), patch.ink.copy()))
    return Writing(patch, _with_sign(extent, specks, box), int(levels[len(levels) * 85 // 100]), spills)


def _find_blobs(patch: Patch, level: int) -> list[_Blob]:
    mask = (patch.added > level).view(np.uint8)
    pixels = cv2.findNonZero(mask).reshape(-1, 2)
    # Most of a box is empty, so the filters get only what lies within their reach of the ink.
    left, top, width, height = cv2.boundingRect(mask)
    right, bottom = left + width + FILTER_REACH, top + height + FILTER_REACH
    left, top = max(0, left - FILTER_REACH), max(0, top - FILTER_REACH)
    mask, printed = mask[top:bottom, left:right], patch.window.print[top:bottom, left:right]
    ruled = cv2.dilate(cv2.morphologyEx(printed, cv2.MORPH_OPEN, RULE), PRINT_SLACK) > FAINTEST_INK
    bridged = cv2.dilate(mask, BRIDGE) | cv2.dilate(mask, BRIDGE_ASLANT) & ruled.view(np.uint8)
    count, picture = cv2.connectedComponents(bridged, ltype=cv2.CV_16U)
    labels, blobs = picture[mask.view(bool)], []
    for own in (pixels.compress(labels == label, axis=0) for label in range(1, count)):
        if len(own):
            x, y, width_mm, height_mm = (each / PX_PER_MM for each in cv2.boundingRect(own))
            blobs.append(_Blob(own, Box(patch.window.box.x + x, patch.window.box.y + y, width_mm, height_mm)))
    return blobs


def _pixels_of(blobs: Sequence[_Blob]) -> tuple[Points, Points]:
    columns, rows = np.concatenate([blob.pixels for blob in blobs]).T
    return rows, columns


def _continues(writing: Box, stroke: Box) -> bool:
    """Whether a stroke stands level with the writing and close enough to be its next character."""
    gap = max(stroke.x - writing.x - writing.width, writing.x - stroke.x - stroke.width)
    return writing.y < stroke.y + stroke.height / 2 < writing.y + writing.height and gap < writing.height


def _with_sign(writing: Box, specks: Sequence[_Blob], box: Box) -> Box:
    """Widens the writing until the model sees all that might be a sign before it."""
    height = writing.height
    ahead = Box(writing.x - SIGN_REACH * height, writing.y + 0.3 * height, SIGN_REACH * height, 0.85 * height)
    signs = [blob.extent for blob in specks if blob.size >= LEAST_SIGN_PX]
    starts = [sign.x + END_ROOM * height / 2 for sign in signs if ahead.holds(sign.centre) and box.holds(sign.centre)]
    left = min([writing.x, *starts])
    return Box(left, writing.y, writing.x + writing.width - left, height)
