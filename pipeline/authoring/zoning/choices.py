"""Groups options into fields: rows, lists, matrices and grids that are read downwards."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import cv2
import numpy as np

from pipeline.authoring.zoning.page import PX, Page, between, bottom_of, cut, extent, right_of
from pipeline.authoring.zoning.shapes import Shape
from pipeline.exam import Box
from pipeline.vision.patch import Image

T = TypeVar("T")
Run = list[Shape]

# A step this much longer than the ones beside it parts two fields.
BREAK = 1.7
# A question's number or first word starts at most this far left of its options.
MARGIN_MM = 14
# Options of a list are not parted by more empty paper than this.
LIST_GAP_MM = 9
# How far left of a row its statement may end.
STEM_REACH_MM = 120
# A caption such as "A" or "b)" is narrower than this.
LABEL_MM = 4.5


@dataclass(frozen=True)
class Block:
    """Fields that are printed together, each as its options in order."""

    fields: list[Run]
    downwards: bool = False  # a grid whose columns are the fields, as for a candidate's number

    @property
    def box(self) -> Box:
        return Box.around(shape.box for field in self.fields for shape in field)


def clusters(items: Sequence[T], linked: Callable[[T, T], bool]) -> list[list[T]]:
    """Groups that are joined by links from earlier items to later ones, each in the order given."""
    group_of = list(range(len(items)))
    for later, item in enumerate(items):
        for earlier in range(later):
            if group_of[earlier] != group_of[later] and linked(items[earlier], item):
                old, new = group_of[later], group_of[earlier]
                group_of = [new if group == old else group for group in group_of]
    return [
        [item for item, at in zip(items, group_of, strict=True) if at == group] for group in dict.fromkeys(group_of)
    ]


def in_rows(items: Sequence[T], box: Callable[[T], Box]) -> list[list[T]]:
    """From top to bottom, each row from left to right."""
    rows: list[list[T]] = []
    for item in sorted(items, key=lambda item: box(item).centre[1]):
        if rows and box(item).centre[1] - box(rows[-1][-1]).centre[1] < 0.4 * box(item).height:
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: box(item).x) for row in rows]


class Grouper:
    def __init__(self, page: Page, text: Image, headings: Sequence[Box]) -> None:
        """`headings` are the questions' printed numbers, as far as they are known."""
        self._page, self._text, self._headings = page, text, headings

    def blocks(self, options: Sequence[Shape], combs: Sequence[Box] = ()) -> list[Block]:
        runs = [run for row in in_rows(options, lambda shape: shape.box) for run in self._bare_runs(row)]
        grids = clusters([run for run in runs if len(run) > 1], self._stacked)
        captioned = clusters([run[0] for run in runs if len(run) == 1], self._listed)
        blocks = [self._grid(rows, combs) for rows in grids] + [b for group in captioned for b in self._list(group)]
        # A field with a filled option is the form's own example of how to mark.
        kept = [[run for run in block.fields if len(run) > 1 and not any(s.solid for s in run)] for block in blocks]
        return [Block(fields, block.downwards) for block, fields in zip(blocks, kept, strict=True) if fields]

    def _bare_runs(self, row: Run) -> Iterator[Run]:
        """Cuts a row wherever something is printed between two options, or they are unusually far apart."""
        steps = [after.box.x - before.box.x for before, after in pairwise(row)]
        start = 0
        for index, (before, after) in enumerate(pairwise(row)):
            apart = steps[index] > BREAK * min(steps[max(0, index - 1) : index + 2])
            if apart or not before.resembles(after) or self._caption(before, after):
                yield row[start : index + 1]
                start = index + 1
        yield row[start:]

    def _caption(self, before: Shape, after: Shape) -> Box | None:
        return extent(self._text, between(right_of(before.box), before.box.y, after.box.x, bottom_of(before.box)))

    def _stacked(self, upper: Run, lower: Run) -> bool:
        above, below = upper[0].box, lower[0].box
        in_line = any(
            all(abs(upper[end].box.x - lower[end].box.x) < above.width / 2 for end in ends) for ends in ((0,), (-1,))
        )
        if not (in_line and upper[0].resembles(lower[0]) and 0 < below.y - above.y < above.height + 2 * LIST_GAP_MM):
            return False
        return not extent(self._text, between(above.x, bottom_of(above), right_of(upper[-1].box), below.y))

    def _grid(self, rows: list[Run], combs: Sequence[Box]) -> Block:
        if len(rows) < 4 or len({len(row) for row in rows}) > 1:
            return Block(rows)
        top = Box.around(shape.box for shape in rows[0])
        under_comb = any(comb.overlaps(top._replace(y=top.y - top.height)) for comb in combs)
        if under_comb or self._lettered_downwards(rows):
            return Block([list(column) for column in zip(*rows, strict=True)], downwards=True)
        return Block(rows)

    def _lettered_downwards(self, rows: list[Run]) -> bool:
        """Whether the characters inside the options change down the columns, and not along the rows."""
        faces = np.array([[self._face(shape) for shape in row] for row in rows])
        down, along = (abs(np.diff(faces, axis=axis)).mean() for axis in (0, 1))
        return bool(faces.mean() > 0.05 and down > 1.5 * along)

    def _face(self, shape: Shape) -> Image:
        return cv2.resize(cut(self._page.ink, shape.inside).astype(np.float32), (4, 4), interpolation=cv2.INTER_AREA)

    def _listed(self, first: Shape, second: Shape) -> bool:
        """Whether two options that have captions answer the same question."""
        one, other = first.box, second.box
        if not first.resembles(second):
            return False
        if abs(one.centre[1] - other.centre[1]) < 0.4 * one.height:
            return not self._in_other_column(one, other)
        if abs(one.centre[0] - other.centre[0]) > 0.4 * one.width:
            return False
        gap = between(one.x - MARGIN_MM, bottom_of(one), right_of(one), other.y).grown(-0.3)
        captions = cut(self._text, gap._replace(x=right_of(one), width=self._page.width)).any(axis=1)
        paper = np.diff(np.flatnonzero(np.concatenate([[True], captions, [True]]))).max() / PX
        return bool(paper < LIST_GAP_MM and not extent(self._text, gap))

    def _in_other_column(self, left: Box, right: Box) -> bool:
        """On a page of two columns, a question's number or its frame stands between the two."""
        strip = between(
            right_of(left) + 2 * LABEL_MM, left.y - 2 * left.height, right.x, bottom_of(left) + 2 * left.height
        )
        rules = cut(self._page.down, strip)
        if rules.size and np.count_nonzero(np.diff(cv2.dilate(rules, np.ones((1, 3))).all(axis=0).astype(int)) > 0) > 1:
            return True
        return any(
            strip.x < heading.x < right_of(right) and -right.height < right.y - heading.y < 6 * LIST_GAP_MM
            for heading in self._headings
            if right.x - heading.x < MARGIN_MM
        )

    def _list(self, options: Run) -> list[Block]:
        rows = in_rows(options, lambda shape: shape.box)
        if len(rows) > 1 and all(len(row) > 1 and self._has_stem(row) for row in rows):
            return [
                Block(fields) for fields in clusters([run for row in rows for run in _even_runs(row)], self._stacked)
            ]
        return [Block([[shape for row in rows for shape in row]])]

    def _has_stem(self, row: Run) -> bool:
        """Whether a row starts with a statement or a number of its own, beyond its first option's label."""
        first, second = row[0].box, row[1].box
        stem = extent(self._text, first._replace(x=first.x - STEM_REACH_MM, width=STEM_REACH_MM))
        caption = self._caption(row[0], row[1])
        labels_lead = caption is not None and second.x - right_of(caption) < min(LABEL_MM, caption.x - right_of(first))
        return stem is not None and (stem.width > LABEL_MM or not labels_lead)


def _even_runs(row: Run) -> Iterator[Run]:
    """Cuts a row of labelled options where the step lengthens to let in the next question's number."""
    steps = [after.box.x - before.box.x for before, after in pairwise(row)]
    cuts = [index + 1 for index, step in enumerate(steps) if len(row) > 3 and step > 1.3 * float(np.median(steps))]
    runs = [row[start:stop] for start, stop in pairwise([0, *cuts, len(row)])]
    yield from runs if len({len(run) for run in runs}) == 1 else [row]
