"""Scores many results against one key, from their JSON alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple, Self

from pipeline.exam import EssayField, Exam
from pipeline.pack import parse_exam
from pipeline.pack.grades import Band, grade_of, parse_bands
from pipeline.pack.key import SCORE_DIGITS, ZERO, Key, Rule, earned, most_points, parse_key
from pipeline.pack.roster import Entrant, parse_roster
from pipeline.records import Value
from pipeline.results import MARKED_TOO_HIGH, Result, flag_overmarked, needs_repair, points_of, waits

RUBRIC_FILES = ("exam.json", "key.csv", "grades.csv", "roster.csv")
OTHER_FORM = {
    "code": "other-form",
    "severity": "warning",
    "message": "It was read with other fields than this exam's, so its score may be wrong.",
}
# The faults for which a test waits although its box is done with it.
HELD_BACK = ("other-form", "duplicate-in-fleet", "restored-box")


class Marked(NamedTuple):
    result: Result
    points: Mapping[str, Decimal]  # by field; empty if there is no score


@dataclass(frozen=True)
class Rubric:
    """All of a pack that results are judged by. Without an exam, nothing is known but the results."""

    exam: Exam | None = None
    key: Key | None = None
    bands: tuple[Band, ...] = ()
    entrants: Mapping[str, Entrant] = field(default_factory=dict)

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        """From the files of a pack that was loaded before."""
        if "exam.json" not in files:
            return cls()
        exam = parse_exam(files["exam.json"])
        return cls(
            exam,
            parse_key(files["key.csv"], exam) if "key.csv" in files else None,
            parse_bands(files["grades.csv"]) if "grades.csv" in files else (),
            parse_roster(files["roster.csv"]) if "roster.csv" in files else {},
        )

    def mark(self, result: Result) -> Marked:
        """Changes the result in place. Without a key it keeps the score that it came with."""
        if self.exam is None or result["status"] == "erroneous":
            return Marked(result, {})
        names, fields = result["answers"].keys(), self.exam.field_by_id.keys()
        if not (names == fields if result["status"] == "complete" else names <= fields):
            hold_back(result, OTHER_FORM)
        if self.key is None:
            return Marked(result, {})
        if self._essays:
            flag_overmarked(result, self.exam, self.key)
        points = self._points(result, self.exam)
        total = round(sum(points.values(), ZERO), SCORE_DIGITS)
        result["score"] = float(total)
        result.pop("grade", None)
        if self.bands:
            result["grade"] = grade_of(self.bands, total, self._most)
        return Marked(result, points)

    def _points(self, result: Result, exam: Exam) -> dict[str, Decimal]:
        """Thousands of people give the same few answers, so each is scored once."""
        answers, (alone, joint) = result["answers"], self._parts
        points = points_of(result, exam, joint) if joint is not None else {}
        for name, (key, known) in alone.items():
            given = answers[name]["value"] if name in answers else None
            value = tuple(given) if type(given) is list else given
            if value not in known:
                known[value] = earned(key, exam, {name: value})[name]
            points[name] = known[value]
        return points

    @cached_property
    def _parts(self) -> tuple[dict[str, tuple[Key, dict[Value, Decimal]]], Key | None]:
        """The fields whose points follow from their own value, and the key of the others."""
        assert self.exam
        key, fields = self.key or {}, self.exam.fields
        linked = {f.question_id for f in fields if f.id in key and key[f.id].rule is Rule.TOGETHER}
        joint = self._essays | {f.id for f in fields if f.question_id in linked}
        return (
            {name: ({name: entry}, {}) for name, entry in key.items() if name not in joint},
            {name: entry for name, entry in key.items() if name in joint} if joint else None,
        )

    @cached_property
    def _essays(self) -> set[str]:
        assert self.exam
        return {f.id for f in self.exam.fields if isinstance(f, EssayField)}

    @cached_property
    def _most(self) -> Decimal:
        return most_points(self.key or {})


def hold_back(result: Result, fault: Mapping[str, str]) -> None:
    result["final"], result["faults"] = False, [*result.get("faults", ()), dict(fault)]


def waits_for(result: Result) -> str:
    """Why a result is provisional, in a few words."""
    if result["final"]:
        return ""
    open_answers = [answer for answer in result["answers"].values() if waits(answer)]
    reasons = {answer.get("reason") for answer in open_answers if answer["review"]}
    causes = {
        "repair": needs_repair(result),
        "review": bool(reasons - {MARKED_TOO_HIGH}),
        "marking": any(not answer["review"] for answer in open_answers),
        "above-key": MARKED_TOO_HIGH in reasons,
    }
    faults = [fault["code"] for fault in result.get("faults", ()) if fault["code"] in HELD_BACK]
    return " ".join([cause for cause, holds in causes.items() if holds] + faults) or "a person"
