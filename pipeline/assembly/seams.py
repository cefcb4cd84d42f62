"""Lets a long stack be cut a stretch at a time, with the outcome of cutting it whole."""

from collections.abc import Sequence

from pipeline.assembly.model import Position, Run


def seam(old: Sequence[Run], new: Sequence[Run], before: Position) -> Position | None:
    """Where a new cut of a stack's end may take over from the old one, or None if it must start further back.

    That is at a run which both cuts found alike, faults included, and which ends `before` the first changed page.
    The new cut's first run does not count: it was cut without sight of its neighbour.
    """
    known = {run.pages[0].position: run for run in old}
    spans = [(run.pages[0].position, run.pages[-1].position) for run in (*old, *new)]
    for run in new[1:]:
        start = run.pages[0].position
        if run.pages[-1].position >= before:
            break
        if known.get(start) == run and not any(first < start <= last for first, last in spans):
            return start
    return None
