"""The exam on which the whole system is timed: after the cover, A4 pages with two questions each, of all types."""

from itertools import cycle, islice

from pipeline.authoring.description import Description
from pipeline.simulator.sample import CORE, FILLERS, Entry

PAGES, DPI = 16, 300


def questions(pages: int = PAGES) -> list[Entry]:
    single = [entry for entry in (*CORE, *FILLERS) if "parts" not in entry]
    return [entry | {"new_page": at % 2 == 0} for at, entry in enumerate(islice(cycle(single), 2 * (pages - 1)))]


def booklet(pages: int = PAGES, exam: str = "BENCH") -> Description:
    return Description.model_validate({"id": exam, "serials": False, "question": questions(pages)})
