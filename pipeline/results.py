"""A test's result, in the form that is printed, stored and published."""

from dataclasses import asdict
from typing import Any

from pipeline.assembly import Page, Status, Test
from pipeline.exam import EssayField
from pipeline.key import score
from pipeline.pack import Pack
from pipeline.records import Reading

Result = dict[str, Any]  # as JSON

CONFIDENCE_DIGITS = 4


def result_of(test: Test, pack: Pack | None) -> Result:
    fields = [field for field in pack.exam.fields if field.id in test.readings] if pack else []
    waits = any(test.readings[field.id].review or isinstance(field, EssayField) for field in fields)
    used = {page.position for page in test.used}
    return {
        "exam": test.exam,
        "candidate": test.candidate,
        "copy": test.copy,
        "status": test.status.value,
        "missing_pages": list(test.missing_pages),
        "pages": [_page(page, page.position in used) for page in test.pages],
        "answers": {field.id: _answer(test.readings[field.id]) for field in fields},
        "score": _score(test, pack),
        "final": test.status is Status.COMPLETE and not waits,
        "faults": [asdict(fault) for fault in test.faults],
        "versions": {
            "pack": pack.version if pack else None,
            "key": pack.key_version if pack else None,
            "model": "+".join(sorted({page.model for page in test.used} - {""})) or None,
        },
    }


def _page(page: Page, used: bool) -> dict[str, object]:
    entry: dict[str, object] = {"page": page.number, "file": page.file, "frame": page.position.frame}
    if page.spread:
        entry["half"] = ("left", "right")[page.position.half]
    if not used:
        entry["replaced"] = True
    return entry


def _answer(reading: Reading) -> dict[str, object]:
    return {
        "value": list(reading.value) if isinstance(reading.value, tuple) else reading.value,
        "review": reading.review,
        "confidence": round(reading.confidence, CONFIDENCE_DIGITS),
        "reason": reading.reason,
    }


def _score(test: Test, pack: Pack | None) -> float | None:
    if pack is None or pack.key is None or test.status is Status.ERRONEOUS:
        return None
    return score(pack.key, pack.exam, {name: reading.value for name, reading in test.readings.items()})
