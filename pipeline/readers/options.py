"""Sees what is drawn on a field's options. What that means for the answer is decided in choice.py."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline import models
from pipeline.exam import Box
from pipeline.readers.views import OPTION_SPAN, Mark, option_lens, scaled
from pipeline.vision.blank import Blank
from pipeline.vision.patch import NEXT_PIXEL, PX_PER_MM, Image, Lens, Patch

# Most options are empty, and are not shown to the model if they have less added ink than this around them,
FAINTEST_INK, LEAST_INK_MM2 = 28, 0.5
# and their bare paper is no darker than the first figure, nor darker than the field's lightest by the second.
DARKEST_PAPER, LEAST_DARKENING = 45, 10
# The quantile of an option's ink that counts as the mark's darkness. A cross covers little of it.
DARKNESS_AT = {Mark.CROSS: 0.98, Mark.FILL: 0.75}
SURE_EMPTY = 0.99999
MARKS = tuple(Mark)


@dataclass(frozen=True)
class Sight:
    mark: Mark
    chances: dict[Mark, float]
    darkness: float = 0.0  # of the mark, from 0 to 1


EMPTY = Sight(Mark.NONE, dict.fromkeys(Mark, 0.0) | {Mark.NONE: SURE_EMPTY})


@dataclass(frozen=True)
class _Option:
    lens: Lens
    around: tuple[slice, slice]
    middle: tuple[slice, slice]
    bare: Image  # which pixels of the middle are clear of print


class Options:
    """The options of one field, as they lie on the blank."""

    def __init__(self, blank: Blank, boxes: Sequence[Box]) -> None:
        self.boxes, self.extent = boxes, Box.around(boxes)
        self.window = blank.window(Box.around(scaled(box, OPTION_SPAN) for box in boxes))
        self._options, widened = [], cv2.dilate(self.window.print, NEXT_PIXEL)
        for box in boxes:
            middle = self.window.slices(scaled(box, 0.85))
            printed = widened[middle]
            barest = max(int(printed.min()) + FAINTEST_INK, np.sort(printed, axis=None)[printed.size // 8])
            bare = (printed <= barest).view(np.uint8)
            around = self.window.slices(scaled(box, OPTION_SPAN))
            self._options.append(_Option(option_lens(self.window, box), around, middle, bare))

    def look_at(self, patch: Patch) -> list[Sight]:
        inked = (patch.added > FAINTEST_INK).view(np.uint8)
        shades = [cv2.mean(patch.ink[option.middle], option.bare)[0] for option in self._options]
        darkest_empty = min(DARKEST_PAPER, min(shades) + LEAST_DARKENING)
        return [
            EMPTY
            if shade < darkest_empty and cv2.countNonZero(inked[option.around]) < LEAST_INK_MM2 * PX_PER_MM**2
            else _look_closely(patch, option)
            for option, shade in zip(self._options, shades, strict=True)
        ]


def _look_closely(patch: Patch, option: _Option) -> Sight:
    chances = dict(zip(MARKS, models.load("marks").chances(option.lens.view(patch))[0].tolist(), strict=True))
    mark = max(chances, key=chances.__getitem__)
    ink = np.sort(patch.ink[option.middle][option.bare > 0], kind="stable")
    return Sight(mark, chances, int(ink[int(len(ink) * DARKNESS_AT.get(mark, 0.6))]) / 255)
