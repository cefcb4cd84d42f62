"""Judges a scanner's settings by a scan of a filled-in booklet."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from daemon.doctor import Finding, Tone, bad, good, warning
from pipeline.exam import MM_PER_INCH, ChoiceField
from pipeline.pack import Pack
from pipeline.records import Kind, PageRecord
from pipeline.scans import Scan
from pipeline.scans.pdf import PdfScan

MOST_PAGES = 64
# Accuracy is measured at 200 and 300 dpi, and more than 300 gains nothing. Paper and print vary by a few per cent.
LEAST_DPI, GOOD_DPI, MOST_DPI = 185, 275, 450
# Of real sheets, one marked choice in two hundred goes to review.
MOST_DOUBTS = 0.1
UNREADABLE = bad("The file cannot be read.", "Set the scanner to TIFF or PDF, at 300 dpi.")


def judge(scan: Scan, records: Sequence[PageRecord], packs: Mapping[str, Pack]) -> list[Finding]:
    """The last finding is the verdict."""
    fitted = [record for record in records if record.placement and record.exam in packs]
    findings = [*_coding(scan.encoding(0).name), *_recognition(records, len(fitted))]
    if fitted:
        findings += [*_resolution(scan, fitted), *_sides(fitted, packs), *_legibility(fitted, packs)]
    if any(finding.tone is Tone.BAD for finding in findings):
        return [*findings, bad("These settings will not do.", "Mend the above, and scan the booklet again.")]
    return [*findings, good("These settings will do.")]


def _coding(name: str) -> Iterator[Finding]:
    if "JBIG2" in name:
        yield bad("JBIG2 compression can swap look-alike digits.", "Choose TIFF, or a PDF that is not 'compact'.")
    elif name.endswith("NONE"):
        yield warning("The pages are not compressed, and fill the disk many times as fast.", "Turn compression on.")
    elif "CCITT" in name:
        yield warning("Black and white can lose pencil and faint ink.", "Scan in grey, unless all write in dark pen.")
    else:
        yield good(f"The format is {name}.")


def _recognition(records: Sequence[PageRecord], fitted: int) -> Iterator[Finding]:
    printed = sum(record.kind is not Kind.BLANK for record in records)
    if not fitted or fitted < printed:
        mend = "Scan a booklet of a loaded exam, at its true paper size, with cropping and clean-up turned off."
        yield bad(f"Only {fitted} of {printed} printed pages fit a blank.", mend)
    else:
        yield good(f"All {printed} printed pages fit their blanks.")
    if any(fault.code == "streak" for record in records for fault in record.faults):
        yield warning("A streak runs down the pages.", "Clean the scanner's glass.")


def _resolution(scan: Scan, fitted: Sequence[PageRecord]) -> Iterator[Finding]:
    """By the size of the print, since a file's own word on it may be wrong."""
    matrices = [record.placement.homography for record in fitted if record.placement]
    dpi = MM_PER_INCH * median(math.sqrt(abs(m[0] * m[4] - m[1] * m[3])) / abs(m[8]) for m in matrices)
    dpi = _dpi_within(scan) or dpi
    text, mend = f"The resolution is about {round(dpi, -1):.0f} dpi", "Set 300 dpi."
    if dpi < LEAST_DPI:
        yield bad(f"{text}, too coarse to be trusted.", mend)
    elif dpi < GOOD_DPI:
        yield warning(f"{text}, so more handwriting goes to review.", mend)
    elif dpi > MOST_DPI:
        yield warning(f"{text}, which costs time and disk for nothing.", mend)
    else:
        yield good(f"{text}.")


def _dpi_within(scan: Scan) -> float | None:
    """A PDF is rendered at one resolution, whatever it was scanned at."""
    return scan.picture_dpi(0) if isinstance(scan, PdfScan) else None


def _sides(fitted: Sequence[PageRecord], packs: Mapping[str, Pack]) -> Iterator[Finding]:
    for exam in sorted({record.exam or "" for record in fitted}):
        seen = {record.page or 0 for record in fitted if record.exam == exam}
        lacking = {field.page for field in packs[exam].exam.fields} - seen
        if lacking and len(seen) > 1 and len({page % 2 for page in seen}) == 1:
            yield bad(f"Only every second page of {exam} is there.", "Scan both sides.")
        elif lacking:
            pages = ", ".join(map(str, sorted(lacking)))
            yield warning(f"Pages {pages} of {exam} are not there.", "If they were fed, turn blank-page removal off.")


def _legibility(fitted: Sequence[PageRecord], packs: Mapping[str, Pack]) -> Iterator[Finding]:
    if any(record.sticker and record.sticker.review for record in fitted):
        yield warning("A candidate's sticker was not read.", "If there is one, scan in grey at 300 dpi.")
    choices = [
        reading.review
        for record in fitted
        for name, reading in record.readings.items()
        if isinstance(packs[record.exam or ""].exam.field_by_id.get(name), ChoiceField)
    ]
    if sum(choices) > max(1, MOST_DOUBTS * len(choices)):
        mend = "If they are clear on paper, set brightness to normal and turn colour drop-out off."
        yield warning(f"{sum(choices)} of {len(choices)} choices would go to review.", mend)
