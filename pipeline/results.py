"""A test's result, in the form that is printed, stored and published."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from pipeline.assembly import Act, Decision, Page, Status, Test
from pipeline.assembly.decisions import as_value
from pipeline.exam import Exam
from pipeline.pack import Pack
from pipeline.pack.grades import Band, grade_of
from pipeline.pack.key import Key, earned, most_points, overmarked, score
from pipeline.records import Reading, Value

Result = dict[str, Any]  # as JSON

CONFIDENCE_DIGITS = 4
MARKED_TOO_HIGH = "An essay was given more points than the key allows."
REPAIRS = (Act.NAME, Act.BY_HAND, Act.MOVE, Act.VOUCH, Act.DISCARD)


def result_of(test: Test, pack: Pack | None) -> Result:
    names = [field.id for field in pack.exam.fields if field.id in test.readings] if pack else []
    used = {page.position for page in test.used}
    result: Result = {
        "exam": test.exam,
        "candidate": test.candidate,
        "copy": test.copy,
        "status": test.status.value,
        "missing_pages": list(test.missing_pages),
        "pages": [_page(page, page.position in used or test.is_void) for page in test.pages],
        "answers": {name: _answer(test.readings[name], test.corrections.get(name)) for name in names},
        "score": None,
        "final": False,
        "faults": [asdict(fault) for fault in test.faults],
        "versions": {
            "pack": pack.version if pack else None,
            "key": pack.key_version if pack else None,
            "model": "+".join(sorted({page.model for page in test.used} - {""})) or None,
        },
    }
    if test.typed_candidate:
        result["candidate_override"] = {"machine_value": test.read_candidate, **_signature(test.typed_candidate)}
    if test.accepted_missing:
        result["accepted_missing"] = _signature(test.accepted_missing)
    result["final"] = not (needs_repair(result) or any(map(waits, result["answers"].values())))
    if pack and pack.key:
        flag_overmarked(result, pack.exam, pack.key)
    return rescored(result, pack.exam, pack.key, pack.bands) if pack else result


def rescored(result: Result, exam: Exam, key: Key | None, bands: Sequence[Band] = ()) -> Result:
    """The result with the `score` and `grade` that this key gives it. It needs nothing but the result's JSON."""
    scored = {name: value for name, value in result.items() if name != "grade"} | {"score": None}
    if key is not None and result["status"] != Status.ERRONEOUS:
        scored["score"] = score(key, exam, *_given(result))
        if bands:
            scored["grade"] = grade_of(bands, Decimal(str(scored["score"])), most_points(key))
    return scored


def points_of(result: Result, exam: Exam, key: Key) -> dict[str, Decimal]:
    """What each field earns."""
    return earned(key, exam, *_given(result))


def flag_overmarked(result: Result, exam: Exam, key: Key) -> None:
    for name in overmarked(key, exam, _marks(result)):
        result["answers"][name] |= {"review": True, "reason": MARKED_TOO_HIGH}
        result["final"] = False


def is_flagged_rightly(result: Result, exam: Exam, key: Key | None) -> bool:
    """Whether this key finds just those essays marked too high that the result says are."""
    flagged = {name for name, answer in result["answers"].items() if answer["reason"] == MARKED_TOO_HIGH}
    return flagged == set(overmarked(key or {}, exam, _marks(result)))


def needs_repair(result: Result) -> bool:
    return result["status"] != Status.COMPLETE and (
        result["status"] == Status.ERRONEOUS or "accepted_missing" not in result
    )


def waits(answer: Mapping[str, Any]) -> bool:
    """For a review or, as an essay, for its points."""
    return answer["review"] or (answer["value"] is None and "points" not in answer and "blank" not in answer)


def text_of(value: Sequence[str] | None) -> str:
    return value if isinstance(value, str) else " ".join(value or ())


def _given(result: Result) -> tuple[dict[str, Value], dict[str, float]]:
    return {name: as_value(answer["value"]) for name, answer in result["answers"].items()}, _marks(result)


def _marks(result: Result) -> dict[str, float]:
    return {name: answer["points"] for name, answer in result["answers"].items() if answer.get("points") is not None}


def _page(page: Page, used: bool) -> dict[str, object]:
    entry: dict[str, object] = {"page": page.number, "file": page.file, "frame": page.position.frame}
    if page.spread:
        entry["half"] = ("left", "right")[page.position.half]
    if not used:
        entry["replaced"] = True
    if repairs := [{"act": each.act.value, **_signature(each)} for each in page.decisions if each.act in REPAIRS]:
        entry["repairs"] = repairs
    return entry


def _answer(reading: Reading, correction: tuple[Reading, Decision] | None) -> dict[str, object]:
    answer = {
        "value": _json(reading.value),
        "review": reading.review,
        "confidence": round(reading.confidence, CONFIDENCE_DIGITS),
        "reason": reading.reason,
    }
    if correction is None:
        return answer | ({"blank": True} if reading.blank else {})
    machine, decision = correction
    if decision.act is Act.MARK:
        return (
            answer | {"points": decision.value["points"], "comment": decision.value["comment"]} | _signature(decision)
        )
    return answer | {"machine_value": _json(machine.value), "machine_review": machine.review} | _signature(decision)


def _json(value: Value) -> object:
    return list(value) if isinstance(value, tuple) else value


def _signature(decision: Decision) -> dict[str, str]:
    return {"by": decision.by, "at": decision.at}
