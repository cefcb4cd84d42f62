"""Results as tables. The first row of each is its header."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.reports.marking import Marked, Rubric, waits_for
from pipeline.results import text_of

Row = Sequence[str | float | None]

_YES_NO = {True: "yes", False: "no"}


def per_candidate(marked: Iterable[Marked], rubric: Rubric, fields: Sequence[str]) -> Iterator[Row]:
    yield (
        *("exam", "candidate", "name", "box", "status", "score", "grade", "provisional", "waits_for"),
        *("missing_pages", "test", "revision", *fields),
    )
    for result, _ in marked:
        answers, entrant = result["answers"], rubric.entrants.get(result["candidate"])
        yield (
            *(result["exam"], result["candidate"], entrant.name if entrant else None, result.get("device")),
            *(result["status"], result["score"], result.get("grade"), _YES_NO[not result["final"]], waits_for(result)),
            *(" ".join(map(str, result["missing_pages"])), result["id"], result["revision"]),
            *[text_of(answers[name]["value"]) if name in answers else None for name in fields],
        )


def per_answer(marked: Iterable[Marked]) -> Iterator[Row]:
    yield (
        *("exam", "candidate", "test", "provisional", "field", "value", "points", "review", "confidence"),
        *("machine_value", "by", "at"),
    )
    for result, points in marked:
        exam, candidate, test, provisional = (
            result["exam"],
            result["candidate"],
            result["id"],
            _YES_NO[not result["final"]],
        )
        for name, answer in result["answers"].items():
            earned = float(points[name]) if name in points else answer.get("points")
            row = (
                *(exam, candidate, test, provisional, name, text_of(answer["value"]), earned),
                *(_YES_NO[answer["review"]], answer.get("confidence")),
            )
            if "by" in answer:
                yield *row, text_of(answer.get("machine_value")), answer["by"], answer.get("at")
            else:
                yield *row, None, None, None
