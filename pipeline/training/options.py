"""Training views for the marks model: small grids of options on made-up forms, marked and scanned."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from pipeline.exam import Box
from pipeline.readers.views import Mark, option_lens, scaled
from pipeline.simulator import marks
from pipeline.simulator.pen import PAPER_PX_PER_MM, Pen, curve, loop, tooth
from pipeline.training.capture import capture, paper, px
from pipeline.training.type import write
from pipeline.vision.patch import Image, Patch, slices

ROWS, COLUMNS = 3, 4
MARKS = (Mark.FILL, Mark.CROSS, Mark.CROSSED_FILL, Mark.RING, Mark.ERASED)
# How often each is made by those who fill, and by those who cross.
HABITS = ((0.6, 0.07, 0.16, 0.06, 0.11), (0.16, 0.66, 0.07, 0.06, 0.05))


@dataclass(frozen=True)
class Grid:
    boxes: list[Box]
    blank: Image
    printed: Image
    square: bool
    touching: bool


def options(rng: Generator) -> list[tuple[Image, str]]:
    grid, pen = _grid(rng), Pen.pick(rng)
    pen = replace(pen, width=min(pen.width, 0.14 * grid.boxes[0].height))
    if rng.random() < 0.16:
        pen = replace(pen, darkness=rng.uniform(0.2, 0.45), grain=rng.uniform(0.1, 0.6))
    ink = np.zeros_like(grid.blank)
    shares = HABITS[int(rng.random() < 0.4)]
    marked_share = rng.uniform(0.25, 0.65)
    made = [MARKS[rng.choice(len(MARKS), p=shares)] if rng.random() < marked_share else Mark.NONE for _ in grid.boxes]
    for box, mark in zip(grid.boxes, made, strict=True):
        if mark is Mark.NONE:
            _leave_trace(grid, ink, box, pen, rng)
    for box, mark in zip(grid.boxes, made, strict=True):
        _mark(grid, ink, box, mark, pen, rng)
    if rng.random() < 0.05:  # a stroke across the page
        (height, width), level = np.array(ink.shape) / px(1)[0], rng.uniform(0, 1, 4)
        pen.draw(ink, curve(np.column_stack([np.linspace(0, width, 4), height * (level[0] + level / 6)])), rng)
    if rng.random() < 0.12:
        _jitter(grid.printed, rng)
    patch = capture(grid.blank, ink, rng, darkness=pen.scanned_darkness, printed=grid.printed, slip=0.14)
    zoned = [
        scaled(box._replace(x=box.x + rng.normal(0, 0.1), y=box.y + rng.normal(0, 0.1)), rng.normal(1, 0.06))
        for box in grid.boxes
    ]
    # An erasure that the scan does not show is none.
    shown = [
        Mark.NONE if mark is Mark.ERASED and not _smudged(patch, box) else mark
        for box, mark in zip(grid.boxes, made, strict=True)
    ]
    return [(option_lens(patch.window, box).view(patch), mark.value) for box, mark in zip(zoned, shown, strict=True)]


def _jitter(printed: Image, rng: Generator) -> None:
    """The ragged outlines of a sheet that shook in the feeder."""
    for top in rng.integers(len(printed), size=len(printed) // 12):
        rows = printed[top : top + rng.integers(1, 5)]
        rows[:] = np.roll(rows, rng.integers(-4, 5), axis=1)


def _smudged(patch: Patch, box: Box) -> bool:
    area = patch.slices(scaled(box, 0.7))
    return bool(np.percentile(patch.ink[area], 25) > patch.window.print[area].min() + 9)


def _mark(grid: Grid, ink: Image, box: Box, mark: Mark, pen: Pen, rng: Generator) -> None:
    widest = 1.1 if grid.touching else 1.4
    if mark is Mark.FILL and rng.random() < 0.16:  # a hasty fill, or a tick that was scribbled out
        pen.draw(ink, marks.scribble(box, rng, pen.width), rng)
        if rng.random() < 0.25:
            pen.draw(ink, marks.tick(box, rng), rng)
    elif mark in (Mark.FILL, Mark.CROSSED_FILL):
        reach = rng.uniform(0.88, 1.1) if rng.random() < 0.65 else rng.uniform(0.58, widest)
        looseness = rng.uniform(0.5, 1.1) if rng.random() < 0.65 else rng.uniform(1, 2.8)
        square = grid.square and rng.random() < 0.7
        reach = min(reach, 1 if square else 1.12) if mark is Mark.CROSSED_FILL else reach
        pen.draw(ink, marks.fill(box, pen, rng, reach=reach, looseness=looseness, square=square), rng)
    if mark is Mark.CROSSED_FILL:
        pen.draw(
            ink, marks.cross(box, rng, rng.uniform(1.35, 1.9) if grid.square else rng.uniform(1.15, 1.8), 0.08), rng
        )
    elif mark is Mark.CROSS:
        is_tick, reach = rng.random() < 0.4, rng.uniform(0.55, widest + 0.1)
        path = marks.tick(box, rng) if is_tick else marks.cross(box, rng, reach, rng.uniform(0.05, 0.25))
        for _ in range(rng.choice([1, 1, 1, 1, 2, 3])):  # some go over their mark again
            pen.draw(ink, path + rng.normal(0, 0.1, 2), rng)
    elif mark is Mark.RING:
        pen.draw(ink, marks.ring(scaled(box, rng.choice([1, 1, 0.7])), rng), rng)
    elif mark is Mark.ERASED:
        smudge = np.zeros_like(ink)
        rubbed = Pen(max(0.4, pen.width), pen.darkness * rng.uniform(0.08, 0.32), rng.uniform(0, 0.4))
        rubbed.draw(smudge, marks.fill(box, rubbed, rng) if rng.random() < 0.8 else marks.cross(box, rng), rng)
        area = slices(scaled(box, 2), PAPER_PX_PER_MM)
        ink[area] = cv2.max(ink[area], cv2.GaussianBlur(smudge[area], (0, 0), rng.uniform(1, 3.5)))


def _leave_trace(grid: Grid, ink: Image, box: Box, pen: Pen, rng: Generator) -> None:
    """What is no mark: a dot, correction fluid, or a few strokes of a false start."""
    kind = rng.random()
    if kind < 0.13:
        pen.draw(ink, marks.dot(box, rng), rng)
    elif kind < 0.2:
        centre = np.array(box.centre) + rng.normal(0, 0.15 * box.height, 2)
        cv2.circle(grid.printed, px(*centre), px(box.height * rng.uniform(0.4, 0.8))[0], 0, -1)
        if rng.random() < 0.5:  # the fluid stops short of the outline, or is thin
            area = slices(scaled(box, 1.7), PAPER_PX_PER_MM)
            grid.printed[area] = cv2.max(
                grid.printed[area], cv2.convertScaleAbs(grid.blank[area], alpha=rng.uniform(0.3, 1))
            )
        showing = Pen(0.25, pen.darkness * rng.uniform(0.1, 0.5), 0.9)
        for _ in range(rng.integers(5)):
            showing.draw(ink, loop(centre, rng.uniform(0.1, 0.5, 2) * box.height, rng), rng)
    elif kind < 0.23:
        start = scaled(
            box._replace(x=box.x + rng.normal(0, box.width / 5), y=box.y + rng.normal(0, box.height / 5)), 0.2
        )
        replace(pen, width=min(pen.width, 0.3)).draw(ink, marks.scribble(start, rng, 0.3), rng)


def _grid(rng: Generator) -> Grid:
    height = rng.uniform(2.8, 7.2) if rng.random() < 0.8 else rng.uniform(2.8, 3.8)
    width = height * (1 if rng.random() < 0.7 else rng.uniform(1, 1.6))
    square = rng.random() < 0.5
    touching = square and rng.random() < 0.35
    pitch = np.array([width, height]) * (1 if touching else rng.uniform(1.08, (2.6, 2)))
    blank = paper(*(pitch * (COLUMNS - 1, ROWS - 1) + np.array([width, height]) * 2.2))
    boxes = [
        Box(0.6 * width + column * pitch[0], 0.6 * height + row * pitch[1], width, height)
        for row in range(ROWS)
        for column in range(COLUMNS)
    ]
    weight, tone = int(rng.integers(2, 6)), int(rng.choice([255, 255, 255, 170]))
    lettered, ruled, captioned = rng.random(3) < (0.45, 0.35, 0.5)
    font = int(rng.integers(1000))
    for box in boxes:
        left, top, right, bottom = px(box.x, box.y, box.x + width, box.y + height)
        centre = box.centre
        if square:
            cv2.rectangle(blank, (left, top), (right, bottom), tone, weight - 1)
        else:
            cv2.ellipse(blank, px(*centre), px(width / 2, height / 2), 0, 0, 360, tone, weight - 1, cv2.LINE_AA)
        if lettered:
            write(blank, rng.choice(list("ABCDEFMWXabcde0123456789")), centre, font, 0.75 * height, "mm", tone)
        if ruled and not touching and min(pitch - (width, height)) > 1.2:
            cv2.rectangle(blank, px(*(centre - pitch / 2)), px(*(centre + pitch / 2)), 255, 2)
        elif captioned and pitch[0] > width + 4:
            write(blank, rng.choice(["Th", "12.", "A)", "ye"]), (box.x + width + 0.8, centre[1]), font, 3.2, "lm")
    printed = blank.copy()
    if rng.random() < 0.15:  # a shaded row, which may print as dots or drop out
        rows, level = slice(*px(0.4 * height, 1.8 * height)), int(rng.integers(15, 55))
        blank[rows] = np.maximum(blank[rows], level)
        dots = (tooth(blank.shape, rng)[rows] > 150 - level) * 255
        printed[rows] = np.maximum(
            printed[rows], dots if (look := rng.integers(4)) == 3 else level * (0, 2, 3)[look] // 2
        )
    return Grid(boxes, blank, printed, square, touching)
