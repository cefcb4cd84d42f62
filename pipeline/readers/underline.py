"""Decides which printed words are underlined."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from pipeline import models
from pipeline.exam import Box, UnderlineField
from pipeline.pack import Pack
from pipeline.readers.checks import HIDDEN, blacked_out, in_place
from pipeline.readers.views import Line, WordPlace, place_words
from pipeline.readers.words import words_of
from pipeline.records import Reading
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import PX_PER_MM, Patch, Window, added_ink

REASONS = {
    Line.CANCELLED: "An underline seems to be cancelled.",
    Line.THROUGH: "A word is struck out.",
    Line.RING: "A word has a ring round it.",
}
UNCLEAR = "It is unclear whether a word is underlined."
NO_WORDS = "The blank has no words in this field's box."
# A word with less added ink than this around it is bare beyond doubt. The print gets little slack, or it
# would hide a line through the foot of the letters.
FAINTEST_INK, LEAST_INK_MM2, SLACK = 28, 0.2, np.ones((3, 3), np.uint8)
SURE_BARE = 0.999999
LEAST_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Paragraph:
    window: Window
    words: dict[str, WordPlace]


class UnderlineReader:
    def __init__(self, pack: Pack, blank: Blank, fields: Sequence[UnderlineField]) -> None:
        self._paragraphs = {field.id: _paragraph(pack, blank, field) for field in fields}

    def read(self, overlay: Overlay) -> dict[str, Reading]:
        return {
            name: _read(paragraph, overlay) if paragraph else Reading((), 0.0, NO_WORDS)
            for name, paragraph in self._paragraphs.items()
        }


def _paragraph(pack: Pack, blank: Blank, field: UnderlineField) -> Paragraph | None:
    if not (words := words_of(pack, field)):
        return None
    places = place_words(blank.window(field.box.grown(2)), [word.box for word in words])
    window = blank.window(Box.around(place.surroundings for place in places))
    return Paragraph(window, {word.name: place for word, place in zip(words, places, strict=True)})


def _read(paragraph: Paragraph, overlay: Overlay) -> Reading:
    patch = overlay.patch(paragraph.window)
    inked = added_ink(patch.ink, patch.print, SLACK) > FAINTEST_INK
    seen = {name: _look_at(patch, inked, place) for name, place in paragraph.words.items()}
    confidence = prod(chance for _, chance in seen.values())
    reason = next((REASONS[line] for line, _ in seen.values() if line in REASONS), None)
    boxes = (place.box for place in paragraph.words.values())
    if any(not in_place(patch, box) or blacked_out(patch, box) for box in boxes):
        reason, confidence = HIDDEN, min(confidence, 0.5)
    underlined = tuple(name for name, (line, _) in seen.items() if line is Line.UNDER)
    return Reading(underlined, confidence, reason or (UNCLEAR if confidence < LEAST_CONFIDENCE else None))


def _look_at(patch: Patch, inked: np.ndarray, place: WordPlace) -> tuple[Line, float]:
    if np.count_nonzero(inked[patch.slices(place.surroundings)]) < LEAST_INK_MM2 * PX_PER_MM**2:
        return Line.NONE, SURE_BARE
    chances = models.load("underline").chances(place.view(patch))[0]
    return list(Line)[chances.argmax()], float(chances.max())
