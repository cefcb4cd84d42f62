"""Decides which options are chosen, from the marks on them, the form's convention and the sheet's pen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod
from statistics import median

from pipeline.exam import Box, ChoiceField
from pipeline.pack import Pack
from pipeline.readers.checks import HIDDEN, blacked_out, print_shown
from pipeline.readers.habit import LONE_CROSS, LONE_FILL, habit_of
from pipeline.readers.options import Sight, look_at
from pipeline.readers.stray import has_stray_ink
from pipeline.readers.views import OPTION_SPAN, Mark, scaled
from pipeline.records import Reading, Stroke
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Patch

SEVERAL = "More than one option is marked."
MIXED = "One option is filled in and another is ticked or crossed."
RINGED = "An option has a ring round it."
SCRIBBLED = "An option is scribbled over."
FAINT = "A mark is much fainter than the candidate's others, and may have been rubbed out."
UNCLEAR = "A mark is unclear."
STRAY = "Something is written beside the options."

STROKES = {Mark.FILL: Stroke.FILL, Mark.CROSS: Stroke.CROSS}
# Against the sheet's pen: a mark fainter than the first share is rubbed out, and one below the second may be.
ERASED, DOUBTFUL = 0.4, 0.55
LEAST_CONFIDENCE = 0.9
# An option is in its place if this much of its print shows.
IN_PLACE = 0.5


@dataclass(frozen=True)
class Seen:
    field: ChoiceField
    patch: Patch
    sights: list[Sight]

    def with_mark(self, *marks: Mark) -> list[int]:
        return [index for index, sight in enumerate(self.sights) if sight.mark in marks]

    @property
    def stroke(self) -> Stroke | None:
        """How the field is marked, if in one way only."""
        strokes = {STROKES[sight.mark] for sight in self.sights if sight.mark in STROKES}
        return strokes.pop() if len(strokes) == 1 else None


class ChoiceReader:
    def __init__(self, pack: Pack, blank: Blank, fields: Sequence[ChoiceField]) -> None:
        self._fields = fields
        self._windows = [
            blank.window(Box.around(scaled(option.box, OPTION_SPAN) for option in field.options)) for field in fields
        ]

    def read(self, overlay: Overlay) -> dict[str, Reading]:
        seen = [
            Seen(field, patch, [look_at(patch, option.box) for option in field.options])
            for field, patch in zip(self._fields, map(overlay.patch, self._windows), strict=True)
        ]
        darkest = [
            max(each.sights[index].darkness for index in marks) for each in seen if (marks := each.with_mark(*STROKES))
        ]
        pen, habit = median(darkest or [0]), habit_of(each.stroke for each in seen)
        marked = [
            option.box
            for each in seen
            for option, sight in zip(each.field.options, each.sights, strict=True)
            if sight.mark is not Mark.NONE
        ]
        return {each.field.id: _decide(each, pen, habit, overlay, marked) for each in seen}


def _decide(seen: Seen, pen: float, habit: Stroke | None, overlay: Overlay, marked: Sequence[Box]) -> Reading:
    field, sights = seen.field, seen.sights
    candidates = seen.with_mark(*STROKES)
    darkest = max((sights[index].darkness for index in candidates), default=0)
    erased = [index for index in candidates if sights[index].darkness < ERASED * darkest]
    fills, crosses = ([index for index in seen.with_mark(mark) if index not in erased] for mark in STROKES)
    convention = Stroke(field.marking)
    stroke = (habit or convention) if fills and crosses else Stroke.FILL if fills else Stroke.CROSS if crosses else None
    chosen = (fills if stroke is Stroke.FILL else crosses) or seen.with_mark(Mark.RING)
    confidence = prod(
        _sureness(sight, index in chosen, index in erased, convention) for index, sight in enumerate(sights)
    )

    def doubts() -> Iterator[tuple[str, float]]:
        if not _in_view(seen, overlay, bool(chosen)):
            yield HIDDEN, 0.5
        if len(chosen) > 1 and field.select == "one":
            yield SEVERAL, 0.9
        if fills and crosses and not (convention is stroke is Stroke.CROSS):
            yield MIXED, 0.7
        if seen.with_mark(Mark.RING):
            yield RINGED, 0.7
        if seen.with_mark(Mark.SCRIBBLE) and not chosen:
            yield SCRIBBLED, 0.6
        if any(sights[index].darkness < DOUBTFUL * max(pen, darkest) for index in chosen):
            yield FAINT, 0.7
        if confidence < LEAST_CONFIDENCE:
            yield UNCLEAR, 1
        if has_stray_ink(overlay.added, field.box, marked, [option.box for option in field.options]):
            yield STRAY, 0.7
        if stroke and stroke is not convention:  # last, because settle() may lift it
            yield LONE_CROSS if stroke is Stroke.CROSS else LONE_FILL, 1

    reason, most = next(doubts(), (None, 1))
    return Reading(tuple(field.options[index].label for index in chosen), min(confidence, most), reason, stroke)


def _sureness(sight: Sight, chosen: bool, erased: bool, convention: Stroke) -> float:
    """The chance that the option is as it was taken to be; marks that would mean the same count together."""
    if erased:
        return 1.0
    if chosen:
        return sight.chances[sight.mark]
    alike = [Mark.NONE, Mark.CROSSED_FILL, Mark.SCRIBBLE, *([Mark.FILL] if convention is Stroke.CROSS else [])]
    return sum(sight.chances[mark] for mark in alike)


def _in_view(seen: Seen, overlay: Overlay, answered: bool) -> bool:
    """Correction fluid hides an option too, which is no cause for doubt if one other is marked instead."""
    boxes = [option.box for option in seen.field.options]
    lost = sum(print_shown(seen.patch, box.grown(0.3)) < IN_PLACE for box in boxes)
    dark = any(blacked_out(seen.patch, scaled(boxes[index], OPTION_SPAN)) for index in seen.with_mark(*list(Mark)[:-1]))
    return not dark and lost <= (answered and len(boxes) > 2) and overlay.shows(Box.around(boxes))
