"""`record FILE` stores simulated views with what the models read in them. `compare FILE` reads them again."""

import sys
from itertools import groupby

import numpy as np

from pipeline import models

VIEWS = 120


def read(name, view):
    """The likeliest text, and the chance of its weakest step."""
    model = models.load(name)
    chances = model.chances(view)
    symbols = [*model.alphabet, ""]
    return "".join(symbols[index] for index, _ in groupby(chances.argmax(axis=1))), chances.max(axis=1).min()


def record(file):
    from pipeline.training.lines import Lines
    from pipeline.training.options import options
    from pipeline.training.paragraphs import words

    rng, lines = np.random.default_rng(0), Lines([])
    sources = {
        "number": lambda: [written[0].line() for written in [lines.number(rng)] if written],
        "letter": lambda: [written[0].line() for written in [lines.letter(rng)] if written],
        "marks": lambda: [view for view, _ in options(rng)],
        "underline": lambda: [view for view, _ in words(rng)],
    }
    stored = {}
    for name, source in sources.items():
        views = []
        while len(views) < VIEWS:
            # The runtimes round differently, which may tip a reading that is a toss-up in any case.
            views += [view for view in source() if read(name, view)[1] > 0.65]
        stored |= {f"{name} {index} {read(name, view)[0]}": view for index, view in enumerate(views)}
    np.savez(file, **stored)


def compare(file):
    assert models.Interpreter.__module__.startswith("tflite_runtime"), "this is not the old runtime"
    with np.load(file) as stored:
        differing = [key for key in stored if read(key.split(" ")[0], stored[key])[0] != key.split(" ")[2]]
        assert not differing, f"read differently: {differing}"
        print(f"tflite-runtime read all {len(stored.files)} views as LiteRT does")


{"record": record, "compare": compare}[sys.argv[1]](sys.argv[2])
