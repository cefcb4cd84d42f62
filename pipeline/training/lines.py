"""Training lines for the number and letter models: random texts, written on random forms and scanned."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.random import Generator

from pipeline.exam import Box
from pipeline.readers.ctc import ILLEGIBLE
from pipeline.readers.line import END_ROOM, REACH_MM, Writing, find_writing
from pipeline.simulator.glyphs import glyph
from pipeline.simulator.pen import Pen, loop, polyline, turned
from pipeline.simulator.writing import FINE_STEP, Hand, cancel, link, sign
from pipeline.training.capture import capture, paper, px
from pipeline.training.handwriting import Collection, Specimen
from pipeline.vision.patch import Image, Points, print_at_worst

# Characters that nobody would take for a digit.
NOT_DIGITS = "AEFHKMNRVWXPU+=?%xx"
# Pairs of digits whose overlay still looks like one digit, so it cannot be labelled as overwritten.
HIDING = {"8": "0123569", "9": "1347", "4": "1", "7": "1", "6": "5", "0": "6"}
# The digits that each digit's last stroke may run on into, without passing for a 7's bar or the like.
RUNS_INTO = {"0": set("023689"), "5": set("01234689"), "8": set("02689"), "6": set("0"), "2": set("068")}

Piece = tuple[str, Points]  # a text and its shape
Source = Callable[[str], Points]


@dataclass(frozen=True)
class Mix:
    """How hard the lines are."""

    synthetic: float  # the share in the simulator's own styles, which fill in what the real writers lack
    bending: float  # how far hands are slanted, stretched and bent, from 0 to 1
    spoilt: float  # the share that must go to review
    points: float  # the share of numbers with a decimal point
    awkward: float  # the share of the most awkward lines that is kept: tiny, crowded, or with a half-hidden point


# Harder than what candidates write, but not so much harder that the model's doubts are out of proportion.
NUMBERS = Mix(synthetic=0.22, bending=0.9, spoilt=0.05, points=0.18, awkward=0.3)
# The real capitals are all American, so other styles have to be made up.
LETTERS = Mix(synthetic=0.36, bending=1, spoilt=0.07, points=0, awkward=0.5)
# Real hands as they are, to calibrate on.
ORDINARY = Mix(synthetic=0, bending=0.15, spoilt=0, points=0.16, awkward=0.1)


@dataclass(frozen=True)
class Lines:
    collections: Sequence[Collection]
    mix: Mix = NUMBERS

    def number(self, rng: Generator) -> tuple[Writing, str] | None:
        hand, redrawn = self._hand(rng)
        source = self._source(string.digits, hand, redrawn, rng)
        if self._strings and rng.random() < 0.05:
            specimens = self._strings[rng.integers(len(self._strings))]
            whole = specimens[rng.integers(len(specimens))]
            pieces = [(whole.text, replace(hand, unevenness=0.03).shape(whole.points(redrawn=redrawn), rng))]
        else:
            length = rng.choice(8, p=[0.14, 0.22, 0.25, 0.21, 0.13, 0.03, 0.01, 0.01]) + 1
            digits = [str(digit) for digit in rng.integers(10, size=length)]
            pieces = [(digit, source(digit)) for digit in digits]
        if rng.random() < self.mix.points / (1 if len(pieces) > 1 else 9):
            place = rng.integers(1, len(pieces)) if len(pieces) > 1 and rng.random() < 0.95 else 0
            pieces.insert(place, (".", sign(".,"[rng.integers(2)], rng, rng.random() ** 2)))
        if rng.random() < 0.17:
            pieces.insert(0, ("-", sign("-", rng, rng.random() ** 2)))
        if rng.random() < self.mix.spoilt:
            pieces = _spoil_number(pieces, source, hand, rng)
        return _write(pieces, hand, redrawn, rng, self.mix, boxed=rng.random() < (0.6 if len(pieces) == 1 else 0.2))

    def letter(self, rng: Generator) -> tuple[Writing, str] | None:
        hand, redrawn = self._hand(rng)
        source = self._source(string.ascii_uppercase, hand, redrawn, rng)
        # Early letters are what exams use, so they get half of the lines.
        first, second = (string.ascii_uppercase[rng.integers(rng.choice([8, 26, 26]))] for _ in range(2))
        pieces, mishap = [(first, source(first))], rng.random() / (self.mix.spoilt or 1e-9)
        if mishap < 0.5:
            pieces = [_cancelled(pieces, hand, rng), (second, source(second))][: rng.integers(1, 3)]
        elif mishap < 0.75:
            pieces.append((second, source(second)))
        elif mishap < 0.88:
            pieces = [(ILLEGIBLE, glyph(rng.choice(list("?+=%34")), int(rng.integers(9)), rng))]
        elif mishap < 1 and first != second and not {first, second} & set("BCEFILOP"):
            pieces = [(ILLEGIBLE, np.vstack([source(first), source(second)]))]
        return _write(pieces, hand, redrawn, rng, self.mix, boxed=rng.random() < 0.75)

    def _hand(self, rng: Generator) -> tuple[Hand, bool]:
        """Also whether the strokes are redrawn with a pen, or keep the thickness that they were scanned with."""
        hand, share = Hand.pick(rng), self.mix.bending
        gap = max(hand.gap, -0.06) if rng.random() > self.mix.awkward else hand.gap
        return Hand(share * hand.slant, hand.width**share, gap, share * hand.unevenness), rng.random() < 0.75

    @cached_property
    def _strings(self) -> list[list[Specimen]]:
        found = (
            [each for writer in collection.writers for text in writer if len(text) > 1 for each in writer[text]]
            for collection in self.collections
        )
        return [specimens for specimens in found if specimens]

    @cached_property
    def _texts(self) -> list[set[str]]:
        return [collection.texts for collection in self.collections]

    def _source(self, characters: str, hand: Hand, redrawn: bool, rng: Generator) -> Source:
        """Characters in one writer's hand."""
        able = [each for each, texts in zip(self.collections, self._texts, strict=True) if texts >= set(characters)]
        if not able or rng.random() < self.mix.synthetic:
            styles, sloppiness = rng.integers(1000, size=128), rng.uniform(0.15, 0.55)
            return lambda character: hand.shape(glyph(character, styles[ord(character)], rng, sloppiness), rng)
        # Many writers teach more than few, but the few must not drown.
        weights = np.array([len(each.writers) for each in able]) ** 0.3
        collection = able[rng.choice(len(able), p=weights / weights.sum())]
        writer = collection.writers[rng.integers(len(collection.writers))]
        return lambda character: hand.shape(collection.pick(writer, character, rng).points(redrawn=redrawn), rng)


def _cancelled(pieces: Sequence[Piece], hand: Hand, rng: Generator) -> Piece:
    writing = np.vstack(hand.join([points for _, points in pieces], rng))
    return ILLEGIBLE, np.vstack([writing, cancel(writing, rng)])


def _spoil_number(pieces: list[Piece], source: Source, hand: Hand, rng: Generator) -> list[Piece]:
    """Adds what must go to review: a cancelled or overwritten part, a fraction, or something else."""
    kind, place = rng.random(), int(rng.integers(len(pieces) + 1))
    other = [(str(digit), source(str(digit))) for digit in rng.integers(10, size=rng.integers(1, 4))]
    if kind < 0.3:
        return [_cancelled(other, hand, rng), *pieces[:4]]
    if kind < 0.42:
        return [*pieces[:place], _cancelled(other[:1], hand, rng), *pieces[place:]]
    if kind < 0.52:
        return [_cancelled(other, hand, rng)]
    if kind < 0.64:
        under, over = (str(digit) for digit in rng.choice(10, 2, replace=False))
        if under not in HIDING.get(over, "") and over not in HIDING.get(under, ""):
            both = [
                points - (points.min(axis=0) + points.max(axis=0)) * (0.5, 0) for points in map(source, (under, over))
            ]
            return [*pieces[:place], (ILLEGIBLE, np.vstack(both)), *pieces[place:]]
    if kind < 0.76:
        return [*pieces[:2], (ILLEGIBLE, sign("/", rng)), *other[:2]]
    if kind < 0.85:
        above, below = (np.vstack(hand.join([points for _, points in part[:2]], rng)) for part in (pieces, other))
        bar = polyline([(-0.2, 1.2), (max(above[:, 0].max(), below[:, 0].max()) + 0.2, 1.2)], FINE_STEP)
        fraction = np.vstack([above, bar, below + np.array([0, 1.4])]) * 0.7 - (0, 0.4)
        return [(ILLEGIBLE, fraction + (np.array([0, 0.3]) if rng.random() < 0.5 else 0))]
    odd = [(ILLEGIBLE, hand.shape(glyph(rng.choice(list(NOT_DIGITS)), int(rng.integers(9)), rng), rng)) for _ in other]
    return odd if rng.random() < 0.3 else [*pieces[:place], odd[0], *pieces[place:]]


def _write(
    pieces: list[Piece], hand: Hand, redrawn: bool, rng: Generator, mix: Mix, boxed: bool
) -> tuple[Writing, str] | None:
    awkward = rng.random() < mix.awkward
    height = rng.uniform(3, 5) if rng.random() < (0.2 if awkward else 0.1) else rng.uniform(4.5, 8.5)
    pitch = rng.uniform(1, 1.6) if len(pieces) > 1 and rng.random() < 0.07 and len(pieces[-1][0]) == 1 else None
    tilt = 0 if pitch else rng.normal(0, 0.025)
    row, text = hand.join([points for _, points in pieces], rng, pitch), "".join(text for text, _ in pieces)
    links = _links(pieces, row, rng) if redrawn and not pitch and rng.random() < 2 * mix.synthetic else []
    glyphs = [turned(points * height, tilt) for points in row]
    path = np.vstack([*glyphs, *(turned(points * height, tilt) for points in links)])
    length = pitch * len(pieces) * height if pitch else np.ptp(path[:, 0])
    room = np.zeros(2) if pitch else rng.uniform(0.08, 0.6, 2) * height
    size = np.array([max(length, 0.7 * height), height]) + 2 * room + (0, 0.4 * height if pitch else 0)
    box = Box(REACH_MM, REACH_MM, *size)
    start = REACH_MM + (size - (length, height)) / 2 - (0 if pitch else path[:, 0].min(), 0)
    if not pitch:
        start += rng.uniform(-1, 1, 2) * (room + 0.06 * height) * rng.choice([0.5, 1])
    blank = paper(*(size + 2 * REACH_MM))
    _print_form(blank, box, start[1] + height, height, rng, boxed=boxed, cells=len(pieces) if pitch else 0)
    ink, pen = np.zeros_like(blank), Pen.pick(rng)
    pen = replace(
        pen, width=min(pen.width, (0.125 if awkward else 0.11) * height) if redrawn else rng.uniform(0.12, 0.22)
    )
    if rng.random() < 0.015:  # nothing but a stray flick of the pen
        path, text, glyphs = loop((length / 2, height / 2), rng.uniform(0.1, 0.45, 2), rng), "", []
    elif rng.random() < (0.06 if awkward else 0.03):  # the pen skips
        path = path[np.sin(path @ rng.normal(0, 2.5, 2)) * np.sin(path @ rng.normal(0, 2.5, 2) + 1) < 0.88]
    pen.draw(ink, path + start, rng)
    writing = find_writing(capture(blank, ink, rng, darkness=pen.scanned_darkness), box)
    if not writing or writing.spills or not all(_shows(writing, points + start, awkward) for points in glyphs):
        return None
    # A streak that passed for writing has shrunk the line beyond reading.
    return writing, ILLEGIBLE if writing.extent.height > 1.9 * max(height, np.ptp(path[:, 1])) else text


def _links(pieces: Sequence[Piece], row: Sequence[Points], rng: Generator) -> list[Points]:
    """The strokes of a quick hand that does not lift its pen between digits."""
    pairs = zip(pairwise(text for text, _ in pieces), pairwise(row), strict=True)
    return [
        link(one, other, rng, low=first == "2")
        for (first, second), (one, other) in pairs
        if second in RUNS_INTO.get(first, ()) and rng.random() < 0.6
    ]


def _shows(writing: Writing, points: Points, awkward: bool) -> bool:
    """A character that the scan lost, or the print hides, would teach the model to make things up."""
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    box = Box(left, top, right - left, bottom - top)
    seen = writing.extent.grown((0.2 if box.height > 2 else END_ROOM) * writing.extent.height)
    area = writing.patch.slices(box.grown(0.4))
    clear = cv2.subtract(writing.patch.ink[area], print_at_worst(writing.patch.window.print[area], 2 if awkward else 4))
    in_view = seen.holds((left, top)) and seen.holds((right, bottom)) if box.height > 2 else seen.holds(box.centre)
    return bool(
        in_view
        and np.count_nonzero(clear > writing.darkness / 3) >= max(4 if awkward else 7, 2 * (box.width + box.height))
    )


def _print_form(
    blank: Image, box: Box, baseline: float, height: float, rng: Generator, *, boxed: bool, cells: int
) -> None:
    weight = int(rng.integers(3, 6))
    left, top, right, bottom = px(box.x, box.y, box.x + box.width, box.y + box.height)
    if boxed or cells:
        cv2.rectangle(blank, (left, top), (right, bottom), 255, weight - 1)
        for x in np.linspace(left, right, cells + 1).astype(int).tolist():
            cv2.line(blank, (x, int(top + (bottom - top) * (0.7 if weight == 3 else 0))), (x, bottom), 255, weight - 1)
    elif rng.random() < 0.9:
        (level,) = px(baseline + height * (rng.uniform(0, 0.3) if rng.random() < 0.65 else rng.uniform(-0.38, 0)))
        dashes = np.arange(left // 2, right + left // 2)
        rows = slice(level, level + weight - rng.integers(2))
        blank[rows, dashes if rng.random() < 0.8 else dashes[dashes % 12 < rng.integers(4, 9)]] = 255
    if rng.random() < 0.3:
        cv2.putText(blank, "is:", (int(rng.integers(-10, 8)), px(baseline)[0]), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 2)
    if rng.random() < 0.15:
        cv2.putText(blank, "Work out 4 by 17 pages", (0, top - 8), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 2)
