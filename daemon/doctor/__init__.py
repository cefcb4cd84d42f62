"""Looks a box over, and says how to mend whatever is wrong."""

from enum import StrEnum
from typing import NamedTuple


class Tone(StrEnum):
    GOOD = "good"
    WARNING = "warning"  # the box works, though not as well as it could
    BAD = "bad"


class Finding(NamedTuple):
    tone: Tone
    text: str
    mend: str = ""


def good(text: str) -> Finding:
    return Finding(Tone.GOOD, text)


def warning(text: str, mend: str) -> Finding:
    return Finding(Tone.WARNING, text, mend)


def bad(text: str, mend: str) -> Finding:
    return Finding(Tone.BAD, text, mend)
