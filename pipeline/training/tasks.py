"""What each model is for: its alphabet, its network and where its examples come from."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from pipeline.readers.ctc import ILLEGIBLE
from pipeline.readers.line import WIDENING, Writing
from pipeline.readers.views import OPTION_VIEW, WORD_VIEW, Line, Mark
from pipeline.training import handwriting, networks
from pipeline.training.lines import Lines
from pipeline.training.options import options
from pipeline.training.paragraphs import words
from pipeline.vision.patch import Image

Example = tuple[Image, str]
Source = Callable[[Generator], list[Example]]


@dataclass(frozen=True)
class Task:
    alphabet: str
    network: Callable[[int], Any]
    sources: Callable[[Path], tuple[Source, Source]]  # to fit on, and to calibrate on
    examples: int
    silent_share: float  # of held-out examples, how many the review threshold may let through wrong


def _line_sources(
    write: Callable[[Lines, Generator], tuple[Writing, str] | None], characters: str, folder: Path
) -> tuple[Source, Source]:
    fitted, held_out = handwriting.load(folder, characters)

    def source(lines: Lines, views: int, rng: Generator) -> list[Example]:
        if not (written := write(lines, rng)):
            return []
        writing, text = written
        # Simulating a line costs as much as learning from it, so it is shown twice at different sizes.
        sizes = np.exp(rng.normal(-0.02, 0.08, (views, 2))) if views > 1 else np.ones((1, 2))
        return [(writing.line(zoom, WIDENING * widening), text) for zoom, widening in sizes]

    return partial(source, Lines(fitted), 2), partial(source, Lines(held_out, synthetic_share=0), 1)


TASKS = {
    "number": Task(
        string.digits + "-." + ILLEGIBLE,
        networks.line_reader,
        partial(_line_sources, Lines.number, string.digits),
        examples=2_000_000,
        silent_share=0.003,
    ),
    "letter": Task(
        string.ascii_uppercase + ILLEGIBLE,
        networks.line_reader,
        partial(_line_sources, Lines.letter, string.ascii_uppercase),
        examples=600_000,
        silent_share=0.003,
    ),
    "marks": Task(
        "".join(Mark),
        partial(networks.classifier, OPTION_VIEW),
        lambda _: (options, options),
        examples=1_500_000,
        silent_share=0.003,
    ),
    "underline": Task(
        "".join(Line),
        partial(networks.classifier, WORD_VIEW),
        lambda _: (words, words),
        examples=1_000_000,
        silent_share=0.003,
    ),
}
