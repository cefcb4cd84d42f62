"""Decides what each outline is for: an option, a box to write in, or a frame round something."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.authoring.zoning.page import Page, cut
from pipeline.authoring.zoning.shapes import SMALLEST_MM, Shape, complete_grids, find_shapes
from pipeline.exam import Box

# Nobody asks for more to be filled in than this; squares from WRITING_MM up are for writing in.
LARGEST_OPTION_MM, WRITING_MM = 12, 8
# Lozenges and table cells are up to this much wider than they are high.
MOST_OBLONG = 2.2
# A frame holds at least a line of text and an answer.
SMALLEST_FRAME_MM = (35, 11)
# Dust, as a share of a box's inside.
EMPTY = 0.004
# A bold letter covers less of its square than this, and the eye of a QR code covers more.
MOST_LETTERING = 0.48


@dataclass(frozen=True)
class Roles:
    options: list[Shape]
    combs: list[list[Shape]]  # rows of touching cells, one for each character
    boxes: list[Shape]  # empty, to write in
    frames: list[Shape]


def assign_roles(page: Page, words: Sequence[Box] = ()) -> Roles:
    words = [word for word in words if word.height > SMALLEST_MM]
    shapes = [shape for shape in find_shapes(page) if not (shape.round and _is_typed(shape.box, words))]
    small = complete_grids(page, [shape for shape in shapes if _is_small(shape.box)])
    small = [shape for shape in small if not any(_holds(shape, other) for other in small)]
    cells = [shape for shape in small if shape.attached and not shape.round and _is_empty(page, shape)]
    table = [cell for cell in cells if _touches(cell, cells, 0) and _in_table(cell, cells)]
    options = table + [shape for shape in small if shape.round or (not shape.attached and _is_tick_box(page, shape))]
    combs = _chains([cell for cell in cells if cell not in table and _touches(cell, cells, 0)])
    taken = {*options, *(cell for comb in combs for cell in comb)}
    rectangles = [shape for shape in shapes if not (shape.round or shape.solid or shape in taken)]
    boxes = [shape for shape in rectangles if min(shape.box[2:]) > 0.8 * WRITING_MM and _is_empty(page, shape)]
    frames = [
        shape
        for shape in rectangles
        if shape.box.width > SMALLEST_FRAME_MM[0] and shape.box.height > SMALLEST_FRAME_MM[1] and shape not in boxes
    ]
    return Roles(options, combs, boxes, frames)


def _is_typed(box: Box, words: Sequence[Box]) -> bool:
    """Whether it lies wholly within a word. The letter in a bubble is smaller than the bubble."""
    corners = (box.x, box.y), (box.x + box.width, box.y + box.height)
    return any(all(map(word.grown(0.15).holds, corners)) for word in words if word.holds(box.centre))


def _is_small(box: Box) -> bool:
    return min(box[2:]) <= LARGEST_OPTION_MM and max(box[2:]) <= MOST_OBLONG * min(box[2:])


def _holds(outer: Shape, inner: Shape) -> bool:
    """A cell with a circle in it is no option. Nor is the hole of a letter that is printed in a square."""
    larger = outer.box.width > inner.box.width and outer.box.height > inner.box.height
    return larger and outer.box.holds(inner.box.centre)


def _is_empty(page: Page, shape: Shape) -> bool:
    inside = cut(page.ink, shape.inside.grown(-0.02 * min(shape.box[2:])))
    return not inside.size or inside.sum() < min(3 * EMPTY * inside.size, EMPTY * inside.size + 20, 250)


def _is_tick_box(page: Page, shape: Shape) -> bool:
    if not shape.solid and cut(page.ink, shape.inside).mean() > MOST_LETTERING:
        return False
    return min(shape.box[2:]) < WRITING_MM or not _is_empty(page, shape)


def _adjoins(one: Shape, other: Shape, axis: int) -> bool:
    offsets = [abs(a - b) for a, b in zip(one.box.centre, other.box.centre, strict=True)]
    return abs(offsets[axis] - (one.box[2 + axis] + other.box[2 + axis]) / 2) < 1 and offsets[1 - axis] < 1


def _touches(cell: Shape, cells: Sequence[Shape], axis: int) -> bool:
    return any(_adjoins(cell, other, axis) for other in cells)


def _in_table(cell: Shape, cells: Sequence[Shape]) -> bool:
    return any(_adjoins(cell, other, 1) and _touches(other, cells, 0) for other in cells)


def _chains(cells: Sequence[Shape]) -> list[list[Shape]]:
    chains: list[list[Shape]] = []
    for cell in sorted(cells, key=lambda cell: cell.box.x):
        if chain := next((chain for chain in chains if _adjoins(chain[-1], cell, 0)), None):
            chain.append(cell)
        else:
            chains.append([cell])
    return chains
