"""Lays people's decisions over what the machine made of the pages."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from pipeline.assembly.model import TIES, Act, Decision, Page, Run, Test
from pipeline.exam import ChoiceField, EssayField, Exam, Field, UnderlineField
from pipeline.fingerprint import Likeness
from pipeline.records import Reading, Value

OTHER_ID = "The id that was typed is not the one that this paper now shows."
TWO_IDS = "Different ids were typed for the pages of this paper."
READ_OTHERWISE = "A person settled this on an earlier scan, and the new one reads differently."
NO_LONGER_FITS = "A person settled this, but the field has changed since."


def rearranged(runs: Iterable[Run]) -> tuple[list[Run], list[Test]]:
    """The runs once pages are tied together and discarded, and the void tests that hold what is discarded."""
    kept: list[Run] = []
    tied: dict[tuple[str, str | None], list[tuple[Run, Page, Decision]]] = defaultdict(list)
    discarded: dict[str, list[Page]] = defaultdict(list)
    for run in runs:
        if not any(page.decisions for page in run.pages):
            kept.append(run)
            continue
        rest = []
        for page in map(_as_accepted, run.pages):
            if discard := page.latest(Act.DISCARD):
                discarded[discard.subject].append(page)
            elif tie := page.latest(*TIES):
                tied[tie.subject, page.record.exam].append((run, page, tie))
            else:
                rest.append(page)
        kept += [_run(rest, run.copy, [run])] if rest else []
    for label, exam in [owner for owner in tied if owner[1] is None]:  # unknown pages go with any exam
        if host := next((other for other in tied if other[0] == label and other[1] != exam), None):
            tied[host] += tied.pop((label, exam))
    for members in tied.values():
        newest = max((tie for _, _, tie in members), key=lambda tie: tie.order)
        doubted = [run for run, _, tie in members if tie.act is Act.KEEP]
        kept.append(_run([page for _, page, _ in members], newest.value, doubted))
    return kept, [Test(_exam_of(pages), tuple(pages), (), ()) for pages in discarded.values()]


def _run(pages: Sequence[Page], copy: str | None, sources: Sequence[Run]) -> Run:
    exam, faults = _exam_of(pages), dict.fromkeys(fault for run in sources for fault in run.faults)
    return Run(exam, tuple(sorted(pages, key=lambda page: page.position)), exam and copy, tuple(faults))


def _exam_of(pages: Sequence[Page]) -> str | None:
    return next((page.record.exam for page in pages if page.record.exam), None)


def _as_accepted(page: Page) -> Page:
    if not page.latest(Act.BY_HAND):
        return page
    faults = tuple(fault for fault in page.record.faults if fault.code != "deformed")
    return replace(page, record=replace(page.record, faults=faults))


def sure(candidate: Reading | None) -> str | None:
    return str(candidate.value) if candidate and not candidate.review else None


def identified(read: Reading | None, pages: Sequence[Page], cover: int) -> tuple[Reading | None, Decision | None]:
    """A typed id holds against the reading that the person saw, and against no other."""
    typed = [decision for page in pages if (decision := _standing(page, Act.CANDIDATE, page.number == cover))]
    if read is None or not typed:
        return read, None
    newest = max(typed, key=lambda decision: decision.order)
    if any(decision.value != newest.value for decision in typed):
        return Reading(None, 0.0, TWO_IDS), None
    if sure(read) not in (None, newest.value, newest.subject):
        return Reading(None, 0.0, OTHER_ID), None
    return Reading(newest.value, 1.0), newest


def acceptance(missing: Sequence[int], pages: Sequence[Page]) -> Decision | None:
    found = (decision for page in pages if (decision := _standing(page, Act.MISSING)))
    return next((decision for decision in found if missing and set(missing) <= set(decision.value)), None)


def _standing(page: Page, act: Act, travels: bool = False) -> Decision | None:
    """What was decided about a test does not follow a page into another."""
    decision = page.latest(act) if travels else page.latest(act, Act.MOVE)
    return decision if decision and decision.act is act else None


def corrected(
    exam: Exam, readings: Mapping[str, Reading], used: Sequence[Page], pages: Sequence[Page]
) -> tuple[dict[str, Reading], dict[str, tuple[Reading, Decision]]]:
    """The readings with people's answers in place, and what each answer or mark replaced."""
    scan_of = {page.number: page for page in used}
    made = [
        (decision, page is scan_of[page.number])
        for page in pages
        for decision in page.decisions
        if decision.act in (Act.ANSWER, Act.MARK) and _is_same_sheet(page, scan_of.get(page.number))
    ]
    latest = {decision.subject: (decision, own) for decision, own in sorted(made, key=lambda each: each[0].order)}
    final, corrections = dict(readings), {}
    for name, (decision, on_this_scan) in latest.items():
        if name not in readings or name not in exam.field_by_id:
            continue
        reading, value = readings[name], as_value(decision.value) if decision.act is Act.ANSWER else None
        if not _fits(exam.field_by_id[name], value):
            final[name] = replace(reading, reason=NO_LONGER_FITS)
        elif not (on_this_scan or reading.review or reading.value in (value, as_value(decision.seen))):
            final[name] = replace(reading, reason=READ_OTHERWISE)
        else:
            final[name], corrections[name] = Reading(value, 1.0), (reading, decision)
    return final, corrections


def as_value(stored: list[str] | str | None) -> Value:
    return tuple(stored) if isinstance(stored, list) else stored


def _is_same_sheet(page: Page, used: Page | None) -> bool:
    return used is not None and (page is used or page.likeness(used) is not Likeness.DIFFERENT)


def _fits(field: Field, value: Value) -> bool:
    if isinstance(field, ChoiceField):
        return isinstance(value, tuple) and set(value) <= {option.label for option in field.options}
    if isinstance(field, EssayField):
        return value is None
    return isinstance(value, tuple if isinstance(field, UnderlineField) else str)
