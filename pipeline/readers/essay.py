"""Essays have no reading: a person awards the points, unless nothing at all is written."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.exam import Box, EssayField
from pipeline.pack import Pack
from pipeline.readers.checks import count_displaced
from pipeline.records import Reading
from pipeline.vision.blank import Blank
from pipeline.vision.landmarks import FINE
from pipeline.vision.overlay import Overlay

# An essay that is wrongly taken for blank earns nothing, so even faint pencil and a lone comma count as writing.
FAINTEST_INK, LEAST_MM2 = 24, 0.8
# People write beside the box too, or draw an arrow from it.
MARGIN_MM = 3
# Print hides part of a stroke, and a bilevel scan breaks up the rest.
JOIN = np.ones((5, 5), np.uint8)


class EssayReader:
    def __init__(self, pack: Pack, blank: Blank, fields: Sequence[EssayField]) -> None:
        self._fields = fields

    def read(self, overlay: Overlay) -> dict[str, Reading]:
        return {field.id: Reading(None, 1.0, blank=_is_blank(overlay, field.box)) for field in self._fields}


def _is_blank(overlay: Overlay, box: Box) -> bool:
    inked = (overlay.added[FINE.slices(box.grown(MARGIN_MM))] > FAINTEST_INK).view(np.uint8)
    groups = cv2.connectedComponents(cv2.dilate(inked, JOIN))[1]
    largest = np.bincount(groups[inked > 0]).max(initial=0)
    if largest >= LEAST_MM2 * FINE.px_per_mm**2 or not overlay.shows(box):
        return False
    return not count_displaced(overlay.patch(overlay.blank.window(box.grown(1))), [box.grown(1)])
