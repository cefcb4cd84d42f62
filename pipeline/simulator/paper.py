"""One candidate's paper: a pack's blank, filled in with one pen and one hand."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from pipeline.authoring.furniture import serial_text
from pipeline.authoring.symbols import code128, qr_code
from pipeline.exam import MM_PER_INCH, Box, ChoiceField, EssayField, Field, LetterField, NumberField, UnderlineField
from pipeline.pack import Pack
from pipeline.readers.words import Word, words_of
from pipeline.records import Value
from pipeline.scans import open_scan
from pipeline.simulator import marks
from pipeline.simulator.glyphs import glyph
from pipeline.simulator.pen import PAPER_PX_PER_MM, Pen
from pipeline.simulator.writing import Hand, cancel, sign
from pipeline.vision.codes import zxing
from pipeline.vision.patch import Image, Points

# Enough right answers that the scores look like a class's.
SHARE_RIGHT = 0.7
# In grid steps; the training lines are two to five times as untidy.
NEAT = 0.12
STICKER_MODULE_PX, STICKER_QUIET_MODULES = 4, 12


@dataclass(frozen=True)
class Paper:
    pages: list[Image]  # grey, white at 255, at PAPER_PX_PER_MM
    answers: dict[str, Value]
    unclear: tuple[str, ...] = ()  # the fields that must go to review


class Oddity(Enum):
    TWO_MARKS = auto()
    RING = auto()
    CANCELLED_UNDERLINE = auto()
    CROSSED_OUT_NUMBER = auto()


def fill_in(
    pack: Pack, candidate: str | None, seed: int, *, copy: str | int | None = None, doubtful: bool = False
) -> Paper:
    """Without a `candidate` there is no sticker. Without a `copy`, a booklet with serials takes one from the seed."""
    rng, exam = np.random.default_rng(seed), pack.exam
    writer = Writer(pack, [page.copy() for page in _blank(pack.blanks, exam.page_size)], rng)
    oddities = _pick_oddities(exam.fields, rng) if doubtful else {}
    answers = {field.id: writer.answer(field, oddities.get(field.id)) for field in exam.fields}
    if exam.sticker and candidate:
        _stick(writer.ink[exam.sticker.page - 1], exam.sticker.box, candidate, rng)
    if exam.page_code and exam.has_copies:
        serial = copy if isinstance(copy, str) else serial_text(seed + 1 if copy is None else copy)
        for page, (ink, place) in enumerate(zip(writer.ink, _code_places(pack.blanks, exam.page_size), strict=True), 1):
            _recode(ink[place], exam.page_code.format(exam=exam.id, page=page, copy=serial))
    return Paper([cv2.bitwise_not(ink, ink) for ink in writer.ink], answers, tuple(oddities))


class Writer:
    """A tidy person with a dark pen."""

    def __init__(self, pack: Pack, ink: list[Image], rng: Generator) -> None:
        self.pack, self.ink, self.rng = pack, ink, rng
        self.pen = Pen(rng.uniform(0.38, 0.55), rng.uniform(0.85, 1), rng.uniform(0, 0.1))
        self.hand = Hand(rng.uniform(0, 0.14), rng.uniform(0.95, 1.1), rng.uniform(0.22, 0.34), 0.02)
        self.height = rng.uniform(5.2, 6.4)  # of a digit, in mm

    def answer(self, field: Field, oddity: Oddity | None) -> Value:
        match field:
            case ChoiceField():
                return self._choose(field, oddity)
            case UnderlineField():
                return self._underline(field, oddity)
            case NumberField():
                return self._number(field, oddity)
            case LetterField():
                letter = self._known(field) or self.rng.choice(list(field.letters))
                return self._write(field, str(letter), centred=True)
            case EssayField():
                return None

    def _known(self, field: Field) -> object:
        """A right answer, if there is a key and this person knows it."""
        entry = (self.pack.key or {}).get(field.id)
        if entry is None or self.rng.random() > SHARE_RIGHT:
            return None
        return min(entry.answers, key=lambda answer: sorted(answer) if isinstance(answer, frozenset) else [str(answer)])

    def _some(self, field: Field, names: Sequence[str], count: int) -> list[int]:
        if isinstance(known := self._known(field), frozenset):
            return [index for index, name in enumerate(names) if name in known]
        return self._any(len(names), count)

    def _any(self, among: int, count: int) -> list[int]:
        return sorted(self.rng.permutation(among)[:count].tolist())

    def _draw(self, field: Field, path: Points) -> None:
        self.pen.draw(self.ink[field.page - 1], path, self.rng)

    def _choose(self, field: ChoiceField, oddity: Oddity | None) -> tuple[str, ...]:
        labels = [option.label for option in field.options]
        chosen = self._some(field, labels, 1 if field.select == "one" else 2)
        if oddity is Oddity.TWO_MARKS:
            chosen = self._any(len(labels), 2)
        for box in (field.options[index].box for index in chosen):
            if oddity is Oddity.RING:
                self._draw(field, marks.ring(box.grown(0.2), self.rng))
            elif field.marking == "cross":
                self._draw(field, marks.cross(box, self.rng, 0.85, 0.06))
            else:
                self._draw(field, marks.fill(box, self.pen, self.rng, looseness=0.6))
        return tuple(labels[index] for index in chosen)

    def _underline(self, field: UnderlineField, oddity: Oddity | None) -> tuple[str, ...]:
        words = _words(self.pack, field)
        # A line under a word of one or two letters is little more than a dot.
        long = [word for word in words if len(word.name.partition("#")[0]) > 2] or words
        chosen = self._some(field, [word.name for word in long], 2)
        for index in chosen:
            self._draw(field, marks.underline(*_under(long[index], words), self.rng))
        if oddity:
            others = [word for index, word in enumerate(long) if index not in chosen] or [long[chosen.pop()]]
            line = _under(max(others, key=lambda word: word.box.width), words)
            self._draw(field, np.vstack([marks.underline(*line, self.rng), marks.cancel_underline(*line, self.rng)]))
        return tuple(long[index].name for index in chosen)

    def _number(self, field: NumberField, oddity: Oddity | None) -> str:
        digits = field.length[0] if isinstance(field.length, tuple) else field.length or int(self.rng.integers(2, 5))
        text = str(self._known(field) or self.rng.integers(10 ** (digits - 1), 10**digits))
        if not oddity:
            return self._write(field, text)
        first = self._writing(field.box, str(self.rng.integers(10, 100)), centred=False)
        self._draw(field, np.vstack([first, self.height * cancel(first / self.height, self.rng)]))
        used = float(first[:, 0].max()) + 2 - field.box.x
        self._draw(field, self._writing(field.box._replace(x=field.box.x + used, width=field.box.width - used), text))
        return text

    def _write(self, field: Field, text: str, centred: bool = False) -> str:
        self._draw(field, self._writing(field.box, text, centred))
        return text

    def _writing(self, box: Box, text: str, centred: bool = False) -> Points:
        shapes = [
            self.hand.shape(glyph(c, 0, self.rng, NEAT), self.rng) if c.isalnum() else sign(c, self.rng) for c in text
        ]
        line = np.vstack(self.hand.join(shapes, self.rng))
        line[:, 0] -= line[:, 0].min()
        size = min(self.height, 0.6 * box.height, 0.85 * box.width / max(0.1, line[:, 0].max()))
        spare = box.width - size * line[:, 0].max()
        left = spare / 2 if centred else min(spare / 2, self.rng.uniform(2, 5))
        placed: Points = size * line + (box.x + left, box.y + (box.height - size) / 2)
        return placed


def _under(word: Word, words: Sequence[Word]) -> tuple[float, float, float]:
    """The ends and level of a line just below a word's baseline."""
    box = word.box
    feet = [
        other.box.y + other.box.height
        for other in words
        if other.box.y < box.y + box.height / 2 < other.box.y + other.box.height
    ]
    return box.x, box.x + box.width, min(feet) + 0.9


def _pick_oddities(fields: Sequence[Field], rng: Generator) -> dict[str, Oddity]:
    single = [field for field in fields if isinstance(field, ChoiceField) and field.select == "one"]
    hosts: dict[Oddity, Sequence[Field]] = {
        Oddity.TWO_MARKS: single,
        Oddity.RING: single,
        Oddity.CANCELLED_UNDERLINE: [field for field in fields if isinstance(field, UnderlineField)],
        Oddity.CROSSED_OUT_NUMBER: [field for field in fields if isinstance(field, NumberField)],
    }
    picked: dict[str, Oddity] = {}
    for oddity, suitable in hosts.items():
        if free := [field.id for field in suitable if field.id not in picked]:
            picked[free[rng.integers(len(free))]] = oddity
    return picked


def _stick(ink: Image, area: Box, candidate: str, rng: Generator) -> None:
    """A white label with bars and figures, a little off centre and crooked."""
    bars = np.pad(code128(candidate), ((0, 0), (STICKER_QUIET_MODULES,) * 2)).repeat(STICKER_MODULE_PX, axis=1)
    label = np.zeros((22 * PAPER_PX_PER_MM, bars.shape[1]), np.uint8)
    label[3 * PAPER_PX_PER_MM : 15 * PAPER_PX_PER_MM] = 255 * bars
    figures_at = (STICKER_QUIET_MODULES * STICKER_MODULE_PX, 19 * PAPER_PX_PER_MM)
    cv2.putText(label, candidate, figures_at, cv2.FONT_HERSHEY_SIMPLEX, 1.2, 255, 2, cv2.LINE_AA)
    cv2.rectangle(label, (0, 0), (label.shape[1] - 1, label.shape[0] - 1), 50, 2)

    centre = (np.array(area.centre) + rng.uniform(-3, 3, 2)) * PAPER_PX_PER_MM
    middle = np.array(label.shape[::-1]) / 2
    matrix = cv2.getRotationMatrix2D(tuple(middle), rng.uniform(-7, 7), 1)
    matrix[:, 2] += centre - middle
    reach = ink[: round(centre[1] + np.hypot(*middle)), :]
    cv2.warpAffine(label, matrix, reach.shape[::-1], dst=reach, borderMode=cv2.BORDER_TRANSPARENT)


def _recode(code: Image, text: str) -> None:
    code[:] = cv2.resize(qr_code(text).astype(np.uint8) * 255, code.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


_known_words: dict[tuple[str, str], list[Word]] = {}


def _words(pack: Pack, field: UnderlineField) -> list[Word]:
    if (pack.version, field.id) not in _known_words:
        _known_words[pack.version, field.id] = list(words_of(pack, field))
    return _known_words[pack.version, field.id]


@lru_cache(maxsize=2)
def _blank(files: tuple[bytes, ...], page_size: tuple[float, float]) -> list[Image]:
    """The pages as ink."""
    size = (round(page_size[0] * PAPER_PX_PER_MM), round(page_size[1] * PAPER_PX_PER_MM))
    pages = []
    for file in files:
        with open_scan(io.BytesIO(file), dpi=PAPER_PX_PER_MM * MM_PER_INCH) as scan:
            pages += [cv2.bitwise_not(cv2.resize(scan.page(frame), size)) for frame in range(len(scan))]
    return pages


@lru_cache(maxsize=2)
def _code_places(files: tuple[bytes, ...], page_size: tuple[float, float]) -> list[tuple[slice, slice]]:
    places = []
    for ink in _blank(files, page_size):
        left, top, width, height = cv2.boundingRect(zxing(cv2.bitwise_not(ink))[0].corners.astype(np.int32))
        places.append((slice(top, top + height), slice(left, left + width)))
    return places
