"""The faults that assembly finds, each with a sentence that a technician can act on."""

from collections.abc import Sequence

from pipeline.assembly.model import Page
from pipeline.records import Fault, Severity

RESCAN = "Put the booklets concerned in order and scan them again."


def doubtful_join(before: Page, after: Page) -> Fault:
    message = f"A new booklet may start at {after.where}: it is not certain that it belongs with {before.where}."
    return Fault("doubtful-join", Severity.ERROR, f"{message} {RESCAN}")


def shuffled_beside_coverless(shuffled: Page, coverless: Page) -> Fault:
    message = (
        f"The pages from {shuffled.where} are out of order, and the booklet beside them, from {coverless.where}, "
        "has no cover, so their pages may be mixed."
    )
    return Fault("shuffled-beside-coverless", Severity.ERROR, f"{message} {RESCAN}")


def two_passes(first: Page) -> Fault:
    message = (
        f"Around {first.where}, all fronts or covers seem to have been scanned before the rest. "
        "Scan the stack again with both sides in one pass, and each booklet whole."
    )
    return Fault("two-passes", Severity.ERROR, message)


def out_of_step(first: Page, last: Page) -> Fault:
    message = (
        f"The stack from {first.where} to {last.where} starts with one part of a booklet and ends with the other. "
        "If its sheets lay in reverse order or the wrong way up, each test in it holds two people's pages."
    )
    return Fault("out-of-step", Severity.ERROR, f"{message} {RESCAN}")


def unordered_files(page: Page) -> Fault:
    message = (
        f"The names of {page.file} and the files round it do not tell their order, and their pages are out of order, "
        "so this test may hold two people's pages. Have the scanner number its files, and scan the stack again."
    )
    return Fault("doubtful-join", Severity.ERROR, message)


def unread_copy(page: Page) -> Fault:
    message = f"The code on {page.where} cannot be read, so its booklet is not known. Find the sheet and check it."
    return Fault("unread-copy", Severity.ERROR, message)


def no_candidate(reason: str, first: Page) -> Fault:
    return Fault("no-candidate", Severity.ERROR, f"{reason} The paper starts at {first.where}.")


def duplicate(what: str, value: str, other: Page) -> Fault:
    message = f"The {what} {value} is also on another paper, at {other.where}. Find both and check whose they are."
    return Fault(f"duplicate-{what}", Severity.ERROR, message)


def missing_pages(missing: Sequence[int], present: Sequence[Page]) -> Fault:
    earlier = [page for page in present if page.number and page.number < missing[0]]
    neighbour = earlier[-1] if earlier else present[0]
    pages = f"Page {missing[0]} is" if len(missing) == 1 else f"Pages {_ranges(missing)} are"
    message = f"{pages} missing; page {neighbour.number} is {neighbour.where}. Scan the whole booklet again."
    return Fault("missing-pages", Severity.WARNING, message)


def accepted_missing(missing: Sequence[int], by: str) -> Fault:
    pages = f"page {missing[0]}" if len(missing) == 1 else f"pages {_ranges(missing)}"
    return Fault("accepted-missing", Severity.NOTICE, f"The test counts without {pages}, as {by} has accepted.")


def replaced(pages: Sequence[Page]) -> Fault:
    more = f" and {len(pages) - 1} more" if len(pages) > 1 else ""
    return Fault("scanned-again", Severity.NOTICE, f"Another scan is used in place of {pages[0].where}{more}.")


def _ranges(numbers: Sequence[int]) -> str:
    starts = [number for number in numbers if number - 1 not in numbers]
    ends = [number for number in numbers if number + 1 not in numbers]
    return ", ".join(f"{start}-{end}" if end > start else f"{start}" for start, end in zip(starts, ends, strict=True))
