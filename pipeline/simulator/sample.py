"""A four-page sample exam. Seed 0 is the demo's; other seeds give other layouts."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from pipeline.authoring.compose import write_exam
from pipeline.authoring.description import Description
from pipeline.authoring.typeset import typeset

PAGES = 4

Entry = dict[str, Any]

WHOLE: Entry = {"integer": True, "signed": False}


def _choice(text: str, options: str, answer: str, **more: Any) -> Entry:
    return {"type": "choice", "text": text, "options": options.split("|"), "answer": answer, **more}


def _in_parts(kind: str, text: str, parts: dict[str, str], **more: Any) -> Entry:
    return {"type": kind, "text": text, "parts": [{"text": t, "answer": a} for t, a in parts.items()], **more}


# One of each kind: these are in every sample.
CORE = (
    _choice(
        "Which part of a plant cell captures the energy of sunlight?",
        "The nucleus|The chloroplast|The cell wall|The vacuole",
        "B",
    ),
    _choice(
        "Which of these are mammals? Mark all that are.", "Dolphin|Penguin|Bat|Shark", "A C", select="many", columns=4
    ),
    _in_parts(
        "choice",
        "Decide whether each statement is true or false.",
        {
            "Sound travels faster in water than in air.": "A",
            "The Moon gives out light of its own.": "B",
            "Ice is less dense than liquid water.": "A",
        },
        options=["True", "False"],
    ),
    {
        "type": "underline",
        "text": "Underline the three animals in this passage.",
        "passage": "Early in the morning a heron stood in the shallow water, while an otter slid down the muddy "
        "bank and a small brown beetle climbed slowly along the stem of a reed.",
        "answer": "heron otter beetle",
        "points": 2,
    },
    _in_parts(
        "number",
        "Work out each result.",
        {"The product of 12 and 14": "168", "One quarter of 96": "24", "The sum of 1250 and 785": "2035"},
        **WHOLE,
    ),
    _in_parts(
        "letter",
        "Write the letter of the instrument that measures each quantity.",
        {"Air pressure": "C", "Electric current": "A", "Temperature": "D"},
        options=["Ammeter", "Balance", "Barometer", "Thermometer", "Stopwatch"],
    ),
)
# As many of these follow as there is room for.
FILLERS = (
    _choice("Which gas makes up most of the air?", "Oxygen|Carbon dioxide|Nitrogen|Argon", "C", columns=2),
    {
        "type": "number",
        "text": "A train covers 210 km in 3 hours. What is its mean speed?",
        "unit": "km/h",
        "answer": 70,
        **WHOLE,
    },
    _in_parts(
        "choice",
        "What is the state of each substance at room temperature?",
        {"Mercury": "B", "Helium": "C", "Copper": "A", "Ethanol": "B"},
        options=["Solid", "Liquid", "Gas"],
    ),
    _choice(
        "Why do we have seasons?",
        "The distance to the Sun changes|The Sun grows hotter and cooler|The Moon casts a shadow|"
        "The axis of the Earth is tilted|The winds change direction",
        "D",
    ),
    {
        "type": "underline",
        "text": "Underline the two metals.",
        "passage": "The old bridge was built of stone and iron, but its lamps were made from glass and polished "
        "copper, and they shone over the river all night.",
        "answer": "iron copper",
        "points": 2,
    },
    _choice("Which planet is nearest to the Sun?", "Mercury|Venus|Mars", "A", columns=3),
    {"type": "number", "text": "How many degrees are there in a full turn?", "answer": 360, **WHOLE},
    _choice("Which organ pumps blood round the body?", "The liver|The lungs|The kidney|The heart", "D"),
    _choice(
        "Which of these conduct electricity? Mark all that do.", "Rubber|Silver|Graphite|Wood", "B C", select="many"
    ),
    _choice("What is the unit of force?", "Joule|Watt|Newton|Pascal", "C", columns=2),
    _choice("Which rock forms from cooled lava?", "Chalk|Basalt|Marble|Slate", "B"),
    _choice("What do bees collect from flowers?", "Nectar|Sap|Seeds|Dew", "A"),
    _choice("Which colour of light has the longest waves?", "Violet|Green|Yellow|Red", "D"),
    _choice("Which of these is a prime number?", "21|27|29|33|39", "C"),
)


def sample_description(*, id: str = "DEMO", seed: int = 0, copies: bool = False) -> Description:
    core, fillers, style = list(CORE), list(FILLERS), {}
    if seed:
        rng = np.random.default_rng(seed)
        core, fillers = (
            [_vary(entries[at], rng) for at in rng.permutation(len(entries))] for entries in (core, fillers)
        )
        style = _style(rng)
    titles = {"title": "General science", "subtitle": "Sample exam\nTime allowed: 30 minutes"}
    full = Description.model_validate(
        {"id": id, **titles, "serials": copies, "style": style, "question": core + fillers}
    )
    fitting = {field.question_id for field in typeset(full).exam.fields if field.page <= PAGES}
    return full.model_copy(update={"question": full.question[: len(fitting)]})


def write_sample_pack(folder: Path, *, id: str = "DEMO", seed: int = 0, copies: bool = False) -> Path:
    """Writes the pack into `folder`, which is new or empty, and returns it."""
    return write_exam(folder, sample_description(id=id, seed=seed, copies=copies))


def _vary(entry: Entry, rng: Generator) -> Entry:
    if entry["type"] != "choice" or "parts" in entry:
        return entry
    short = max(map(len, entry["options"])) <= 8
    return entry | {"columns": int(rng.choice([1, 2, min(4, len(entry["options"]))] if short else [1, 1, 2]))}


def _style(rng: Generator) -> Entry:
    return {
        "font": str(rng.choice(["Vera", "Helvetica", "Times"])),
        "size": float(rng.choice([10, 10.5, 11, 12])),
        "leading": round(rng.uniform(1.15, 1.55), 2),
        "passage_leading": round(rng.uniform(1.35, 2.2), 2),
        "shape": str(rng.choice(["circle", "square"])),
        "option_size": round(rng.uniform(3.8, 6.2), 1),
        "marking": str(rng.choice(["fill", "cross"])),
        "frames": bool(rng.random() < 0.6),
    }
