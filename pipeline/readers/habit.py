"""Settles marks that break the form's convention by how this person marks the rest of the test."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from pipeline.records import Reading, Stroke

LONE_CROSS = "An option is ticked or crossed, but the form asks for it to be filled in."
LONE_FILL = "An option is filled in, which on this form withdraws it, and no other is crossed."
ODD_ONE_OUT = "This answer is marked differently from the candidate's others."
# A habit shows in at least this many answers, and in this share of them.
FEWEST_ANSWERS, HABIT_SHARE = 2, 0.75


def habit_of(strokes: Iterable[Stroke | None]) -> Stroke | None:
    counts = Counter(stroke for stroke in strokes if stroke)
    usual = [stroke for stroke, count in counts.items() if count >= max(FEWEST_ANSWERS, HABIT_SHARE * counts.total())]
    return usual[0] if usual else None


def settle(readings: Mapping[str, Reading]) -> dict[str, Reading]:
    """Takes all the readings of one test."""
    habit = habit_of(reading.stroke for reading in readings.values())
    return {name: _settled(reading, habit) for name, reading in readings.items()}


def _settled(reading: Reading, habit: Stroke | None) -> Reading:
    if reading.reason in (LONE_CROSS, LONE_FILL):
        if reading.stroke is habit:
            return replace(reading, reason=None)
        withdrawn = reading.reason == LONE_FILL and habit is Stroke.CROSS
        return replace(reading, value=() if withdrawn else reading.value, confidence=min(reading.confidence, 0.8))
    if habit and reading.stroke not in (habit, None) and not reading.review:
        return replace(reading, confidence=min(reading.confidence, 0.8), reason=ODD_ONE_OUT)
    return reading
