"""Decides which printed words are underlined."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import cv2
import numpy as np

from pipeline import models
from pipeline.exam import Box, UnderlineField
from pipeline.pack import Pack
from pipeline.readers.checks import HIDDEN, blacked_out, count_displaced
from pipeline.readers.stray import has_stray_ink
from pipeline.readers.streaked import STREAKED, runs_along
from pipeline.readers.views import Line, WordPlace, place_words
from pipeline.readers.words import words_of
from pipeline.records import Reading
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import PX_PER_MM, Image, Lens, Patch, Window

REASONS = {
    Line.CANCELLED: "An underline seems to be cancelled.",
    Line.THROUGH: "A word is struck out.",
    Line.RING: "A word has a ring round it.",
}
UNCLEAR = "It is unclear whether a word is underlined."
STRAY = "Something that the blank does not have is written or printed beside the words."
NO_WORDS = "The blank has no words in this field. Load the pack with the full blank, and it will be read."
# A word with less added ink than this around it is bare beyond doubt. The print gets little slack, or it
# would hide a line through the foot of the letters.
FAINTEST_INK, LEAST_INK_MM2, SLACK_PX = 28, 0.2, 3
SURE_BARE = 0.999999
LEAST_CONFIDENCE = 0.9
# Training underlines all words alike, but ink under a word of one letter is far more often its neighbour's overshoot.
ONE_LETTER_ODDS = 0.2
LINES = tuple(Line)


@dataclass(frozen=True)
class Word:
    place: WordPlace
    lens: Lens
    around: tuple[slice, slice]


@dataclass(frozen=True)
class Paragraph:
    box: Box
    window: Window
    words: dict[str, Word]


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
    window = blank.window(Box.around(place.surroundings for place in places), SLACK_PX)
    placed = (Word(place, place.lens(window), window.slices(place.surroundings)) for place in places)
    return Paragraph(field.box, window, {word.name: each for word, each in zip(words, placed, strict=True)})


def _read(paragraph: Paragraph, overlay: Overlay) -> Reading:
    patch = overlay.patch(paragraph.window)
    inked = (patch.added > FAINTEST_INK).view(np.uint8)
    seen = {name: _look_at(patch, inked, word) for name, word in paragraph.words.items()}
    confidence = prod(chance for _, chance in seen.values())
    places = [word.place for word in paragraph.words.values()]
    marked = [place.surroundings for place, (line, _) in zip(places, seen.values(), strict=True) if line]
    inky = [place for place, (_, chance) in zip(places, seen.values(), strict=True) if chance != SURE_BARE]
    reason = next((REASONS[line] for line, _ in seen.values() if line in REASONS), None)
    # A word that is blacked out never passes for bare.
    if count_displaced(patch, (place.box for place in places)) or any(blacked_out(patch, place.box) for place in inky):
        reason, confidence = HIDDEN, min(confidence, 0.5)
    elif not reason and confidence < LEAST_CONFIDENCE:
        reason = UNCLEAR
    elif not reason and runs_along(overlay, patch, paragraph.window, patch.window.box):
        reason, confidence = STREAKED, min(confidence, 0.9)
    elif not reason and has_stray_ink(overlay.added, paragraph.box, marked, [place.surroundings for place in places]):
        reason, confidence = STRAY, min(confidence, 0.7)
    return Reading(tuple(name for name, (line, _) in seen.items() if line is Line.UNDER), confidence, reason)


def _look_at(patch: Patch, inked: Image, word: Word) -> tuple[Line, float]:
    if cv2.countNonZero(inked[word.around]) < LEAST_INK_MM2 * PX_PER_MM**2:
        return Line.NONE, SURE_BARE
    chances = dict(zip(LINES, models.load("underline").chances(word.lens.view(patch))[0].tolist(), strict=True))
    if word.place.box.width < word.place.capital:
        chances[Line.UNDER] *= ONE_LETTER_ODDS
    line = max(chances, key=chances.__getitem__)
    return line, chances[line] / sum(chances.values())
