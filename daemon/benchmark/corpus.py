"""The accuracy and the cost of grading a corpus set, and of zoning its blank."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
from PIL import ImageSequence

from daemon.benchmark.meter import Figure, further_ms, grade
from pipeline.errors import GradeboxError
from pipeline.measure.tally import Outcome, judge
from pipeline.measure.zoning import compare, zone_blank_of
from pipeline.pack import load_pack
from pipeline.results import Result

# A smaller set is graded again and again up to so many pages, or the start would drown out their time.
FEWEST_PAGES = 100


@dataclass(frozen=True)
class Measurement:
    results: list[Result]
    outcomes: list[Outcome]
    pages: int
    page_ms: float
    decode_ms: float | None  # by plain Pillow, if it can read the scans
    peak_mb: float


def measure(corpus: Path, scratch: Path) -> Measurement:
    if missing := [name for name in ("exam", "scans", "truth.jsonl") if not (corpus / name).exists()]:
        raise GradeboxError(f"{corpus} is not a corpus set: it has no {missing[0]}")
    exam, scans = (corpus / "exam").absolute(), (corpus / "scans").absolute()
    truths = [json.loads(line) for line in (corpus / "truth.jsonl").read_bytes().splitlines() if line.strip()]
    pages = sum(len(truth["pages"]) + len(truth.get("backs", ())) for truth in truths)
    PIL.Image.new("L", (1, 1)).save(speck := scratch / "speck.png")
    grade("--exam", exam, speck)  # the pack is then one that was seen before
    whole = grade("--exam", exam, scans)
    if again := FEWEST_PAGES // pages:
        page_ms = further_ms(whole, grade("--exam", exam, *[scans] * (1 + again)), again * pages)
    else:
        page_ms = further_ms(grade("--exam", exam, speck), whole, pages)
    results, decoding = list(map(json.loads, whole.lines)), _decoding_seconds(scans)
    outcomes = list(judge(load_pack(exam).exam, truths, results))
    return Measurement(results, outcomes, pages, page_ms, decoding and 1000 * decoding / pages, whole.peak_mb)


def judge_zoning(corpus: Path) -> Figure:
    pack, started = load_pack(corpus / "exam"), time.process_time()
    exam = zone_blank_of(pack)
    seconds, found = (time.process_time() - started) / pack.page_count, compare(pack.exam, exam)
    return corpus.name, (
        f"fields {found.found}/{found.fields} ({found.named} with their ids), {found.false} others; "
        f"options {found.options_found}/{found.options}; {seconds:.1f} CPU s a page without Tesseract"
    )


def _decoding_seconds(scans: Path) -> float | None:
    started = time.process_time()
    try:
        for path in filter(Path.is_file, scans.rglob("*")):
            with PIL.Image.open(path) as image:
                for frame in ImageSequence.Iterator(image):
                    frame.load()
    except OSError:
        return None
    return time.process_time() - started
