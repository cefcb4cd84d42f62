"""Training views for the underline model: paragraphs of made-up words, underlined and scanned."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pipeline.exam import Box
from pipeline.readers.views import Line, place_words
from pipeline.simulator import marks
from pipeline.simulator.pen import Pen, loop, stroke, zigzag
from pipeline.training.capture import capture, paper
from pipeline.training.type import write
from pipeline.vision.patch import Image

SCRIPTS = ("eeeettaaooiinnsshhrrddllcumwfgypbvkjq", "ааооииееннттссррввккллммддппууязбгчјжшцф")
LINES, WIDTH_MM, MARGIN_MM = 3, 90, 6
SHARES = {Line.NONE: 0.55, Line.UNDER: 0.34, Line.CANCELLED: 0.05, Line.THROUGH: 0.04, Line.RING: 0.02}


def words(rng: Generator) -> list[tuple[Image, str]]:
    size, pen = rng.uniform(3.1, 5.2), Pen.pick(rng)
    if rng.random() < 0.3:
        pen = replace(pen, width=rng.choice([rng.uniform(0.12, 0.25), rng.uniform(0.6, 0.9)], p=[0.7, 0.3]))
    leading = size * rng.uniform(1.15, 2.1)
    blank = paper(WIDTH_MM + 4 * MARGIN_MM, LINES * leading + 2 * MARGIN_MM)
    ink = np.zeros_like(blank)
    font, script = int(rng.integers(1000)), SCRIPTS[int(rng.random() < 0.35)]
    boxes: list[Box] = []
    made: list[Line] = []
    for baseline in MARGIN_MM + size * 0.8 + leading * np.arange(LINES):
        row = _set_line(blank, baseline, font, size, script, rng)
        kinds = [list(SHARES)[index] for index in rng.choice(len(SHARES), len(row), p=list(SHARES.values()))]
        _mark_line(ink, row, kinds, baseline, size, leading, pen, rng)
        boxes, made = boxes + row, made + kinds
    patch = capture(blank, ink, rng, darkness=pen.scanned_darkness)
    places = [
        replace(place, baseline=place.baseline + rng.normal(0, 0.06), capital=place.capital * rng.normal(1, 0.06))
        for place in place_words(patch.window, boxes)
    ]
    return [(place.lens(patch.window).view(patch), kind.value) for place, kind in zip(places, made, strict=True)]


def _set_line(blank: Image, baseline: float, font: int, size: float, script: str, rng: Generator) -> list[Box]:
    boxes: list[Box] = []
    x, space = float(MARGIN_MM), size * rng.uniform(0.25, 0.4)
    while x < WIDTH_MM - 3 * size:
        text = "".join(rng.choice(list(script), rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9, 12])))
        box = write(blank, text.capitalize() if rng.random() < 0.15 else text, (x, baseline), font, size)
        boxes.append(box)
        if rng.random() < 0.15:
            box = write(blank, ".,"[rng.integers(2)], (box.x + box.width, baseline), font, size)
        x = box.x + box.width + space
    return boxes


def _mark_line(
    ink: Image,
    row: list[Box],
    kinds: list[Line],
    baseline: float,
    size: float,
    leading: float,
    pen: Pen,
    rng: Generator,
) -> None:
    lowest = min(0.48 * size, leading - 0.8 * size)
    start = None
    for index, (box, kind) in enumerate(zip(row, kinds, strict=True)):
        slack = min(0.22 * box.width, 1.5)
        overshoot = 1.5 if rng.random() < 0.75 else 2.2
        left, right = box.x + rng.uniform(-overshoot, slack), box.x + box.width - rng.uniform(-overshoot, slack)
        through_foot = rng.random() < 0.25
        level = baseline + (size * rng.uniform(-0.18, 0.05) if through_foot else rng.uniform(0.08 * size, lowest))
        if kind is Line.UNDER:
            start = left if start is None else start
            if kinds[index + 1 : index + 2] == [Line.UNDER] and rng.random() < 0.5:
                continue  # one stroke runs on under the next word
            style = rng.random()
            pen.draw(ink, marks.underline(start, right, level, rng, rng.uniform(0.15, 0.65) * (style < 0.22)), rng)
            if style > 0.86:
                pen.draw(ink, marks.underline(start, right, level + rng.uniform(0.4, 1), rng), rng)
            start = None
        elif kind is Line.CANCELLED:
            level = max(level, baseline + 0.1 * size)
            pen.draw(ink, marks.underline(left, right, level, rng), rng)
            pen.draw(ink, marks.cancel_underline(box.x, box.x + box.width, level, rng), rng)
        elif kind is Line.THROUGH:
            _strike(ink, left, right, baseline, size, pen, rng)
        elif kind is Line.RING:
            radii = (box.width / 2 + rng.uniform(0.4, 1.4), size * rng.uniform(0.52, 0.75))
            pen.draw(ink, loop((box.x + box.width / 2, baseline - 0.28 * size), radii, rng), rng)
        elif rng.random() < 0.06:
            pen.draw(ink, marks.dot(box.grown(1), rng), rng)
        elif rng.random() < 0.05:
            rubbed = Pen(pen.width * 1.3, min(0.13, pen.darkness * rng.uniform(0.08, 0.25)), 0.4)
            rubbed.draw(ink, marks.underline(left, right, level, rng), rng)


def _strike(ink: Image, left: float, right: float, baseline: float, size: float, pen: Pen, rng: Generator) -> None:
    kind, top = rng.random(), baseline - 0.65 * size
    if kind < 0.65:
        levels = baseline - size * rng.uniform(0.26, 0.42, rng.integers(1, 3))
        paths = [marks.underline(left, right, level, rng) for level in levels]
    elif kind < 0.8:
        paths = [stroke((left, top), (right, baseline), rng, 0.01), stroke((left, baseline), (right, top), rng, 0.01)]
    else:
        paths = [zigzag(left, right, top, baseline, rng.uniform(0.4, 1.2), rng)]
    if rng.random() < 0.3:  # it had been underlined first
        paths.append(marks.underline(left, right, baseline + 0.2 * size, rng))
    pen.draw(ink, np.vstack(paths), rng)
