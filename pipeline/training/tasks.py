"""What each model is for: its alphabet, its network and where its examples come from."""

import re
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from pipeline.exam import Box, LetterField, NumberField
from pipeline.readers.ctc import ILLEGIBLE
from pipeline.readers.handwriting import allowed
from pipeline.readers.line import WIDENING, Writing
from pipeline.readers.views import OPTION_VIEW, WORD_VIEW, Line, Mark
from pipeline.training import handwriting, networks
from pipeline.training.lines import LETTERS, NUMBERS, ORDINARY, Lines, Mix
from pipeline.training.options import options
from pipeline.training.paragraphs import words
from pipeline.vision.patch import Image

Example = tuple[Image, str]
Source = Callable[[Generator], list[Example]]
Written = Callable[[Generator], list[tuple[Writing, str]]]

ANYWHERE: dict[str, Any] = {"id": "any", "page": 1, "box": Box(0, 0, 1, 1)}


@dataclass(frozen=True)
class Sources:
    fitted: Source
    held_out: Source
    # For handwriting: held-out answers to a field with default settings, and what that field allows.
    answers: tuple[Written, re.Pattern[str]] | None = None


@dataclass(frozen=True)
class Task:
    alphabet: str
    network: Callable[[int], Any]
    sources: Callable[[Path], Sources]
    examples: int
    # However well the held-out writers are read, odds worse than these are for a person.
    least_threshold: float = 0.9


def _line_sources(field: NumberField | LetterField, characters: str, mix: Mix, folder: Path) -> Sources:
    fitted, held_out = handwriting.load(folder, characters)
    hard, ordinary = (getattr(lines, field.type) for lines in (Lines(fitted, mix), Lines(held_out, ORDINARY)))

    def to_fit(rng: Generator) -> list[Example]:
        if not (written := hard(rng)):
            return []
        writing, text = written
        # Simulating a line costs as much as learning from it, so it is shown twice at different sizes.
        return [(writing.line(zoom, WIDENING * wider), text) for zoom, wider in np.exp(rng.normal(-0.02, 0.08, (2, 2)))]

    def answers(rng: Generator) -> list[tuple[Writing, str]]:
        written = ordinary(rng)
        return [written] if written and allowed(field).fullmatch(written[1]) else []

    return Sources(
        to_fit,
        lambda rng: [(each.line(), text) for each, text in answers(rng)],
        (answers, allowed(field)),
    )


TASKS = {
    "number": Task(
        string.digits + "-." + ILLEGIBLE,
        partial(networks.line_reader, width=160, deeper=False),
        partial(_line_sources, NumberField(type="number", **ANYWHERE), string.digits, NUMBERS),
        examples=2_560_000,
    ),
    "letter": Task(
        string.ascii_uppercase + ILLEGIBLE,
        partial(networks.line_reader, width=128, deeper=True),
        partial(_line_sources, LetterField(type="letter", **ANYWHERE), string.ascii_uppercase, LETTERS),
        examples=640_000,
        least_threshold=0.95,  # the capitals name no writers, so those that are held out flatter the model
    ),
    "marks": Task(
        "".join(Mark),
        partial(networks.classifier, OPTION_VIEW),
        lambda _: Sources(options, options),
        1_024_000,
    ),
    "underline": Task("".join(Line), partial(networks.classifier, WORD_VIEW), lambda _: Sources(words, words), 768_000),
}
