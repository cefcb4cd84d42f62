"""Counts how often readings are right, sent to a person, or wrong unnoticed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from pipeline.exam import Exam
from pipeline.results import Result

Truth = Mapping[str, Any]  # one line of truth.jsonl
TESTS = "tests"


@dataclass(frozen=True)
class Outcome:
    kind: str  # a type of field, or TESTS for the assembly of one test
    right: bool
    review: bool
    confidence: float | None = None
    clear: bool = True  # careful people would agree on the truth


@dataclass(frozen=True)
class Tally:
    """All but `silent` count clear fields only."""

    count: int
    right: int
    unaided: int
    review: int
    silent: int

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Tally":
        every = list(outcomes)
        clear = [each for each in every if each.clear]
        return cls(
            count=len(clear),
            right=sum(each.right for each in clear),
            unaided=sum(each.right and not each.review for each in clear),
            review=sum(each.review for each in clear),
            silent=sum(not each.right and not each.review for each in every),
        )


def by_kind(outcomes: Iterable[Outcome]) -> dict[str, Tally]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[outcome.kind].append(outcome)
    return {kind: Tally.of(groups[kind]) for kind in sorted(groups)}


def judge(exam: Exam, truths: Iterable[Truth], results: Iterable[Result]) -> Iterator[Outcome]:
    results = list(results)
    holding = {frame: result for result in results for frame in _frames(result)}
    expected = set()
    for truth in truths:
        result = holding.get(tuple(truth["first"]), {"status": None, "answers": {}})
        expected.add(id(result))
        held = result["status"] == "erroneous"
        yield Outcome(TESTS, _assembled_rightly(truth, result), held or result["status"] == "incomplete")
        for name, value in truth["answers"].items() if truth["status"] != "erroneous" else ():
            answer = result["answers"].get(name)
            yield Outcome(
                exam.field_by_id[name].type,
                right=answer is not None and answer["value"] == value,
                review=held or (answer["review"] if answer else result["status"] == "incomplete"),
                confidence=answer and answer["confidence"],
                clear=name not in truth.get("unclear", ()),
            )
    yield from (
        Outcome(TESTS, False, result["status"] == "erroneous") for result in results if id(result) not in expected
    )


def _frames(result: Result) -> set[tuple[str, int]]:
    return {(PurePath(page["file"]).name, page["frame"]) for page in result["pages"]}


def _assembled_rightly(truth: Truth, result: Result) -> bool:
    if result["status"] != truth["status"] or result["candidate"] != truth["candidate"]:
        return False
    own, backs = ({tuple(frame) for frame in truth.get(key, ())} for key in ("pages", "backs"))
    gaps_agree = truth["status"] == "erroneous" or result["missing_pages"] == truth["missing_pages"]
    return gaps_agree and _frames(result) - backs == own - backs
