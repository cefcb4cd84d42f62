"""Turns the pages of a stack into tests, in two pure stages: `cut` into runs, then `group` runs into tests."""

from pipeline.assembly.cutting import cut
from pipeline.assembly.grouping import group
from pipeline.assembly.model import Act, Booklet, Decision, Page, Position, Run, Status, Test
from pipeline.assembly.seams import is_sound, seam

__all__ = [
    "Act",
    "Booklet",
    "Decision",
    "Page",
    "Position",
    "Run",
    "Status",
    "Test",
    "cut",
    "group",
    "is_sound",
    "seam",
]
