"""Reads handwritten numbers and letters."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline import models
from pipeline.exam import Box, LetterField, NumberField
from pipeline.pack import Pack
from pipeline.readers.checks import HIDDEN, blacked_out, count_displaced
from pipeline.readers.ctc import ILLEGIBLE, spell
from pipeline.readers.line import REACH_MM, WIDENING, Writing, find_writing
from pipeline.readers.stray import CONTEXT_MM, has_stray_ink
from pipeline.readers.streaked import STREAKED, may_hide_a_one, runs_along
from pipeline.records import Reading
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Patch, Window

CORRECTED = "Something is crossed out, written over, or not a {}."
NOT_ALLOWED = "What is written is not a {} that this field allows."
SPILLS = "The writing goes on beyond its box."
BESIDE = "The box is empty, but something is written beside it."
FAINT = "The writing is very faint, and may have been rubbed out."
UNCLEAR = "The handwriting is unclear."

# People seldom write what a field does not allow, so such a reading needs this much more evidence.
DISALLOWED_WEIGHT = 0.01
# Training shows corrections at least twice as often as candidates make them.
ILLEGIBLE_WEIGHT = 0.5
# Short of this confidence, a line is read again, and the readings are pooled. Above it, that changes nothing.
SURE_AT_ONCE = 0.98
# Zoom and widening, within what training shows.
OTHER_VIEWS = ((0.88, 1.12), (1.08, 0.92), (0.95, 0.9), (1.0, 1.22))
SURE_BLANK = 0.9995
# Pencil is darker than this level, and most of what an eraser leaves is lighter.
FAINTEST_WRITING = 70
# So many other readings are kept, for checking an id against the roster.
RIVALS = 8


@dataclass(frozen=True)
class AnswerLine:
    field: NumberField | LetterField
    window: Window
    neighbours: list[Box]
    allowed: re.Pattern[str]


class HandwritingReader:
    def __init__(self, pack: Pack, blank: Blank, fields: Sequence[NumberField | LetterField]) -> None:
        self._lines = [
            AnswerLine(field, blank.window(field.box.grown(REACH_MM)), _neighbours(pack, field), allowed(field))
            for field in fields
        ]

    def read(self, overlay: Overlay) -> dict[str, Reading]:
        return {line.field.id: _read(line, overlay) for line in self._lines}


def allowed(field: NumberField | LetterField) -> re.Pattern[str]:
    if isinstance(field, LetterField):
        return re.compile(f"[{field.letters}]?")
    least, most = (field.length,) * 2 if isinstance(field.length, int) else field.length or (1, "")
    digits = rf"(?=(\D*\d){{{least},{most}}}\D*$)" + (r"\d+" if field.integer else r"\d*\.?\d+")
    return re.compile(f"({'-?' if field.signed else ''}{digits})?")


def read_writing(writing: Writing, model: models.Model, pattern: re.Pattern[str]) -> Reading:
    pooled = Counter(spell(model.chances(writing.line()), model.alphabet))
    views = 1
    if max(pooled.values()) < SURE_AT_ONCE:
        for zoom, widening in OTHER_VIEWS:
            pooled.update(spell(model.chances(writing.line(zoom, WIDENING * widening)), model.alphabet))
            views += 1
    weighed = {text: chance * _weight(text, pattern) for text, chance in pooled.items()}
    # What fell out of the beam still counts against the best reading.
    total = sum(weighed.values()) + DISALLOWED_WEIGHT * max(0.0, views - pooled.total())
    ranked = sorted(((text, chance / total) for text, chance in weighed.items()), key=lambda item: -item[1])
    likeliest, valid = ranked[0][0], [(text, chance) for text, chance in ranked if pattern.fullmatch(text)]
    best, confidence = valid[0] if valid else ("", 0.0)
    reason = None
    if ILLEGIBLE in likeliest:
        reason = CORRECTED.format(model.file.stem)
        # People write the new answer after the old one.
        if rest := likeliest.rpartition(ILLEGIBLE)[2]:
            best = rest if pattern.fullmatch(rest) and confidence < 0.2 else best
    elif likeliest != best:
        reason = NOT_ALLOWED.format(model.file.stem)
    elif writing.spills:
        reason = SPILLS
    elif writing.darkness < FAINTEST_WRITING:
        reason = FAINT
    elif confidence < model.threshold:
        reason = UNCLEAR
    rivals = tuple((text, round(chance, 7)) for text, chance in valid[:RIVALS] if text != best)
    return Reading(best, confidence, reason, rivals=rivals)


def _weight(text: str, pattern: re.Pattern[str]) -> float:
    return 1.0 if pattern.fullmatch(text) else ILLEGIBLE_WEIGHT if ILLEGIBLE in text else DISALLOWED_WEIGHT


def _read(line: AnswerLine, overlay: Overlay) -> Reading:
    patch, box = overlay.patch(line.window), line.field.box
    writing = find_writing(patch, box, line.neighbours)
    reading = read_writing(writing, models.load(line.field.type), line.allowed) if writing else Reading("", SURE_BLANK)
    if count_displaced(patch, [box.grown(1)]) or blacked_out(patch, box) or not overlay.shows(box):
        return Reading(reading.value, min(reading.confidence, 0.5), HIDDEN)
    if not writing and has_stray_ink(overlay.added, box.grown(REACH_MM), line.neighbours, line.neighbours):
        return Reading("", 0.5, BESIDE)
    # A roster may settle what is merely unclear, so that must not stand in for another reason.
    if reading.reason in (None, UNCLEAR) and _is_streaked(line, overlay, patch, writing):
        return replace(reading, confidence=min(reading.confidence, 0.97), reason=STREAKED)
    return reading


def _is_streaked(line: AnswerLine, overlay: Overlay, patch: Patch, writing: Writing | None) -> bool:
    if line.field.type == "number" and may_hide_a_one(patch, line.window, line.field.box, writing):
        return True
    return writing is not None and runs_along(overlay, patch, line.window, writing.extent.grown(1))


def _neighbours(pack: Pack, field: NumberField | LetterField) -> list[Box]:
    near = field.box.grown(REACH_MM + CONTEXT_MM)
    others = (other for other in pack.exam.fields if other.page == field.page and other is not field)
    return [other.box for other in others if other.box.overlaps(near) and not other.box.holds(field.box.centre)]
