"""Makes one test of the runs of one paper: picks a scan of each page, and gathers readings, candidate and faults."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pipeline.assembly import decisions, faults
from pipeline.assembly.model import Booklet, Page, Run, Test, has_error
from pipeline.candidate import identify
from pipeline.readers import settle
from pipeline.records import Fault, Kind, Reading

READ_TWO_WAYS = "Two scans of this page were read differently."


def merge(runs: Sequence[Run], booklet: Booklet | None) -> Test:
    pages = sorted((page for run in runs for page in run.pages), key=lambda page: page.rank)
    if booklet is None:
        return Test(None, tuple(pages), tuple(pages), _distinct(f for page in pages for f in page.record.faults))
    best = _best_scans(runs)
    missing = booklet.missing(best)
    # An unknown page stood in for a missing one; once nothing is missing, a rescan has replaced it.
    used = [page for page in pages if best.get(page.number) is page or (missing and not page.number)]
    used_at = {page.position for page in used}
    readings, sticker = _readings(used, pages)
    readings, corrections = decisions.corrected(booklet.pack.exam, readings, used, pages)
    read = identify(booklet.pack, sticker, readings)
    candidate, typed = decisions.identified(read, pages, booklet.pack.exam.cover)
    accepted = decisions.acceptance(missing, pages)

    found = [fault for run in runs if any(page.position in used_at for page in run.pages) for fault in run.faults]
    if candidate and candidate.reason:
        found.append(faults.no_candidate(candidate.reason, used[0]))
    found += [_located(fault, page) for page in used for fault in page.record.faults]
    if missing:
        found.append(faults.accepted_missing(missing, accepted.by) if accepted else faults.missing_pages(missing, used))
    if unused := [page for page in pages if page.position not in used_at]:
        found.append(faults.replaced(unused))
    return Test(
        exam=booklet.pack.exam.id,
        pages=tuple(pages),
        used=tuple(used),
        faults=_distinct(found),
        copy=runs[0].copy,
        candidate=decisions.sure(candidate),
        missing_pages=missing,
        readings=readings,
        corrections=corrections,
        read_candidate=decisions.sure(read),
        typed_candidate=typed,
        accepted_missing=accepted,
    )


def _best_scans(runs: Sequence[Run]) -> dict[int | None, Page]:
    """For each page number, the latest of its soundest scans."""

    def merit(scan: tuple[Page, Run]) -> tuple[object, ...]:
        page, run = scan
        record = page.record
        unread_sticker = record.sticker is not None and record.sticker.review
        flaws = (has_error(run.faults + record.faults), unread_sticker, record.kind is Kind.BLANK, not record.copy)
        return *(not flaw for flaw in flaws), page.position

    scans = sorted(((page, run) for run in runs for page in run.pages if page.number), key=merit)
    return {page.number: page for page, _ in scans}


def _readings(used: Sequence[Page], pages: Sequence[Page]) -> tuple[dict[str, Reading], Reading | None]:
    readings = settle({name: reading for page in used for name, reading in page.record.readings.items()})
    for name, reading in (item for page in pages for item in page.record.readings.items()):
        if name in readings:
            readings[name] = _cross_checked(readings[name], reading)
    sticker = next((page.record.sticker for page in used if page.record.sticker), None)
    for page in pages:
        if sticker and page.record.sticker:
            sticker = _cross_checked(sticker, page.record.sticker)
    return readings, sticker


def _cross_checked(reading: Reading, other: Reading) -> Reading:
    if reading.review or other.review or reading.value == other.value:
        return reading
    return replace(reading, confidence=min(reading.confidence, 0.5), reason=READ_TWO_WAYS)


def _located(fault: Fault, page: Page) -> Fault:
    return replace(fault, message=f"{fault.message} See {page.where}.")


def _distinct(found: Iterable[Fault]) -> tuple[Fault, ...]:
    return tuple(dict.fromkeys(found))
