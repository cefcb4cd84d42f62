"""Decides which options are chosen, from the marks on them, the form's convention and the sheet's pen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from statistics import median

from pipeline.exam import Box, ChoiceField
from pipeline.pack import Pack
from pipeline.readers.checks import HIDDEN, blacked_out, count_displaced
from pipeline.readers.habit import LONE_CROSS, LONE_FILL, habit_of
from pipeline.readers.options import EMPTY, SURE_EMPTY, Options, Sight
from pipeline.readers.stray import has_stray_ink
from pipeline.readers.views import OPTION_SPAN, Mark, scaled
from pipeline.records import Reading, Stroke
from pipeline.vision.blank import Blank
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Patch

SEVERAL = "More than one option is marked."
MIXED = "One option is filled in and another is ticked or crossed."
RINGED = "An option has a ring round it."
FAINT = "A mark is so faint that it may have been rubbed out."
UNCLEAR = "A mark is unclear."
STRAY = "Something is written beside the options."

STROKES = {Mark.FILL: Stroke.FILL, Mark.CROSS: Stroke.CROSS}
# Against the darkest mark beside it, a mark fainter than the first share is rubbed out. Where one answer is asked
# for, so probably is one below the second, but a person decides.
ERASED, DOUBTFUL_SECOND = 0.42, 0.68
# Against the sheet's pen, a chosen mark fainter than this share may be rubbed out.
DOUBTFUL = 0.42
# Below this darkness a smudge is no more than show-through.
FAINTEST_MARK = 0.08
LEAST_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Seen:
    """One field on one scan. Options are named by their index."""

    field: ChoiceField
    options: Options
    patch: Patch
    sights: list[Sight]

    def with_mark(self, *marks: Mark) -> list[int]:
        return [index for index, mark in self._marked if mark in marks]

    @cached_property
    def _marked(self) -> list[tuple[int, Mark]]:
        return [(index, sight.mark) for index, sight in enumerate(self.sights) if sight.mark]

    @cached_property
    def darkest(self) -> float:
        return max((self.sights[index].darkness for index in self.with_mark(*STROKES)), default=0)

    def standing(self, mark: Mark) -> list[int]:
        """The options with a mark that is not rubbed out."""
        least = (DOUBTFUL_SECOND if self.field.select == "one" and mark is Mark.FILL else ERASED) * self.darkest
        return [index for index in self.with_mark(mark) if self.sights[index].darkness >= least]

    @property
    def smudges(self) -> list[int]:
        """The options that show what seems a rubbed-out mark, the darkest first."""
        rubbed = {*self.with_mark(Mark.ERASED, Mark.FILL)} - {*self.standing(Mark.FILL)}
        visible = [index for index in rubbed if self.sights[index].darkness > FAINTEST_MARK]
        return sorted(visible, key=lambda index: -self.sights[index].darkness)

    @property
    def stroke(self) -> Stroke | None:
        """How the field is marked, if in one way only."""
        strokes = [stroke for mark, stroke in STROKES.items() if self.standing(mark)]
        return strokes[0] if len(strokes) == 1 else None

    def boxes(self, *marks: Mark) -> list[Box]:
        return [self.options.boxes[index] for index in self.with_mark(*marks)]


@dataclass(frozen=True)
class Marker:
    """What the whole page says of the person who marked it."""

    pen: float  # the darkness of their usual mark
    habit: Stroke | None
    marked: list[Box]


class ChoiceReader:
    def __init__(self, pack: Pack, blank: Blank, fields: Sequence[ChoiceField]) -> None:
        self._fields = [(field, Options(blank, [option.box for option in field.options])) for field in fields]

    def read(self, overlay: Overlay) -> dict[str, Reading]:
        fields = []
        for field, options in self._fields:
            patch = overlay.patch(options.window)
            fields.append(Seen(field, options, patch, options.look_at(patch)))
        marker = Marker(
            pen=median([seen.darkest for seen in fields if seen.darkest] or [0]),
            habit=habit_of(seen.stroke for seen in fields),
            marked=[box for seen in fields for box in seen.boxes(*STROKES, Mark.CROSSED_FILL, Mark.RING)],
        )
        return {seen.field.id: _decide(seen, marker, overlay) for seen in fields}


def _decide(seen: Seen, marker: Marker, overlay: Overlay) -> Reading:
    field, convention = seen.field, Stroke(seen.field.marking)
    fills, crosses = map(seen.standing, STROKES)
    stroke = (marker.habit or convention) if fills and crosses else seen.stroke
    chosen = (fills if stroke is Stroke.FILL else crosses) or seen.with_mark(Mark.RING) or seen.smudges[:1]
    withdrawn = [Mark.CROSSED_FILL, Mark.FILL] if convention is stroke is Stroke.CROSS else [Mark.CROSSED_FILL]
    confidence = prod(_sureness(seen, index, chosen, withdrawn) for index in range(len(seen.sights)))

    def doubts() -> Iterator[tuple[str, float]]:
        """Each with the most confidence that it leaves."""
        if not _in_view(seen, overlay, answered=bool(chosen)):
            yield HIDDEN, 0.5
        if len(chosen) > 1 and field.select == "one":
            yield SEVERAL, 0.9
        if fills and crosses and Mark.FILL not in withdrawn:
            yield MIXED, 0.7
        if seen.with_mark(Mark.RING):
            yield RINGED, 0.7
        if _has_faint_mark(seen, chosen, marker.pen):
            yield FAINT, 0.8
        if confidence < LEAST_CONFIDENCE:
            yield UNCLEAR, 1
        if has_stray_ink(overlay.added, field.box, marker.marked, seen.options.boxes):
            yield STRAY, 0.7
        if stroke and stroke is not convention:  # last, because settle() may lift it
            yield LONE_CROSS if stroke is Stroke.CROSS else LONE_FILL, 1

    reason, most = next(doubts(), (None, 1))
    return Reading(tuple(field.options[index].label for index in chosen), min(confidence, most), reason, stroke)


def _sureness(seen: Seen, index: int, chosen: Sequence[int], withdrawn: Sequence[Mark]) -> float:
    """The chance that an option is as it was taken to be. Marks that would mean the same count together."""
    sight = seen.sights[index]
    if sight is EMPTY:
        return SURE_EMPTY
    if index in chosen:
        # Being in keeping with the sheet's pen, it is not rubbed out, however smooth it looks.
        return sight.chances[sight.mark] + sight.chances[Mark.ERASED]
    too_faint = list(STROKES) if sight.darkness < ERASED * seen.darkest else []
    return sum(sight.chances[mark] for mark in {Mark.NONE, Mark.ERASED, *withdrawn, *too_faint})


def _has_faint_mark(seen: Seen, chosen: Sequence[int], pen: float) -> bool:
    """An erasure is certain only where a darker mark has taken its place."""
    if any(seen.sights[index].darkness < DOUBTFUL * pen for index in chosen):
        return True
    smudges = [seen.sights[index] for index in seen.smudges]
    if seen.field.select == "many" and any(sight.mark is Mark.FILL for sight in smudges):
        return True
    return any(sight.darkness > ERASED * seen.darkest for sight in smudges)


def _in_view(seen: Seen, overlay: Overlay, *, answered: bool) -> bool:
    """Correction fluid hides an option too, which is no cause for doubt if another is marked instead."""
    boxes = seen.options.boxes
    lost = count_displaced(seen.patch, (box.grown(0.3) for box in boxes))
    dark = any(blacked_out(seen.patch, scaled(box, OPTION_SPAN)) for box in seen.boxes(*STROKES, Mark.CROSSED_FILL))
    return not dark and lost <= (answered and len(boxes) > 2) and overlay.shows(seen.options.extent)
