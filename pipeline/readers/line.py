"""Finds the handwriting that belongs to a box, and lays it out as the line that the models read."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.vision.patch import PRINT_SLACK, PX_PER_MM, Image, Patch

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
# Rejoins the halves of a stroke that crosses the printed line.
BRIDGE, BRIDGE_ASLANT = np.ones((9, 1), np.uint8), np.ones((7, 7), np.uint8)
RULE = np.ones((1, 15), np.uint8)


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
        line = self.patch.view(box, (width, LINE_HEIGHT_PX))
        line[..., 0] = cv2.convertScaleAbs(line[..., 0], alpha=255 / max(self.darkness, 2 * FAINTEST_INK))
        return line


def find_writing(patch: Patch, box: Box, neighbours: Sequence[Box] = ()) -> Writing | None:
    """The writing in a box, or None if it is blank. Strokes in the neighbours' boxes are theirs."""
    inside = patch.slices(box)
    peak = int(patch.added[inside].max())
    if peak < FAINTEST_INK:
        return None
    mask = (patch.added > np.clip(0.4 * peak, 0.75 * FAINTEST_INK, 1.25 * FAINTEST_INK)).view(np.uint8)
    ruled = cv2.dilate(cv2.morphologyEx(patch.print, cv2.MORPH_OPEN, RULE), PRINT_SLACK) > FAINTEST_INK
    hidden = cv2.dilate(mask, BRIDGE_ASLANT) & ruled.view(np.uint8)
    count, groups = cv2.connectedComponents(cv2.dilate(mask, BRIDGE) | hidden)
    rows, columns = np.nonzero(mask)
    group = groups[rows, columns]
    sizes = np.bincount(group, minlength=count)

    def share_in(where: Box) -> Image:
        area = patch.slices(where)
        shares: Image = np.bincount(groups[area][mask[area] > 0], minlength=count) / np.maximum(sizes, 1)
        return shares

    def bounds(chosen: Image) -> Box:
        x, y, width, height = cv2.boundingRect(np.column_stack([columns[chosen], rows[chosen]]).astype(np.int32))
        return Box(patch.box.x + x / PX_PER_MM, patch.box.y + y / PX_PER_MM, width / PX_PER_MM, height / PX_PER_MM)

    extents = {index: bounds(group == index) for index in np.flatnonzero(sizes >= LEAST_STROKE_PX)}
    strokes = [index for index, extent in extents.items() if max(extent[2:]) >= SHORTEST_STROKE_MM]
    own_share = share_in(box)
    their_share = np.max([np.zeros(count), *map(share_in, neighbours)], axis=0)
    own = [index for index in strokes if own_share[index] >= max(OWNED_SHARE, their_share[index])]
    # Writing that is joined to a neighbour's still lies in this box, which must not pass for blank.
    shared = not own
    own = own or [index for index in strokes if own_share[index] * sizes[index] >= LEAST_CHARACTER_PX]
    if not own:
        return None
    within = Box.around(extents[index] for index in own)
    unclaimed = [index for index in strokes if index not in own and their_share[index] < OWNED_SHARE]
    beyond = [index for index in unclaimed if _continues(within, extents[index])]
    foreign = [index for index in strokes if index not in own + beyond]
    owned = np.isin(group, own + beyond)
    extent = bounds(owned)
    cut_off = columns[owned].min() == 0 or columns[owned].max() == mask.shape[1] - 1
    spills = shared or bool(cut_off) or any(not extents[index].overlaps(within) for index in beyond)
    darkness = int(np.percentile(patch.ink[rows[owned], columns[owned]], 85))
    if foreign:
        theirs = cv2.dilate(np.isin(groups, foreign).view(np.uint8), np.ones((3, 3), np.uint8))
        patch = Patch(patch.box, patch.print, np.where(theirs, np.minimum(patch.ink, patch.print), patch.ink))
    return Writing(patch, extent, darkness, spills)


def _continues(writing: Box, stroke: Box) -> bool:
    """Whether a stroke stands level with the writing and close enough to be its next character."""
    gap = max(stroke.x - writing.x - writing.width, writing.x - stroke.x - stroke.width)
    return writing.y < stroke.y + stroke.height / 2 < writing.y + writing.height and gap < writing.height
