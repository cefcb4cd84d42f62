"""Runs `gradebox grade` on a corpus set, as a user would, and measures its accuracy and its cost."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import PIL.Image
from PIL import ImageSequence

from pipeline.errors import GradeboxError
from pipeline.measure.tally import Outcome, judge
from pipeline.pack import load_pack
from pipeline.results import Result

KIB_PER_MB = 1e6 / 1024
# A child's peak memory starts at its parent's, so the command is run by a process that holds next to nothing.
METER = """
import resource, subprocess, sys
if subprocess.call(sys.argv[1:]):
    sys.exit(1)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([usage.ru_utime + usage.ru_stime, usage.ru_maxrss])
"""


@dataclass(frozen=True)
class Run:
    results: list[Result]
    cpu_seconds: float  # of the command and its worker
    peak_mb: float  # of the larger of the two


@dataclass(frozen=True)
class Measurement:
    outcomes: list[Outcome]
    pages: int
    start_seconds: float
    page_ms: float
    decode_ms: float | None  # by plain Pillow, if it can read the scans
    peak_mb: float


def measure(corpus: Path) -> Measurement:
    if missing := [name for name in ("exam", "scans", "truth.jsonl") if not (corpus / name).exists()]:
        raise GradeboxError(f"{corpus} is not a corpus set: it has no {missing[0]}")
    exam = load_pack(corpus / "exam").exam
    truths = [json.loads(line) for line in (corpus / "truth.jsonl").read_bytes().splitlines() if line.strip()]
    with tempfile.TemporaryDirectory() as folder:
        PIL.Image.new("L", (1, 1)).save(speck := Path(folder) / "speck.png")
        start, whole = _grade(corpus / "exam", speck), _grade(corpus / "exam", corpus / "scans")
    pages = sum(len(truth["pages"]) + len(truth.get("backs", ())) for truth in truths)
    decoding = _decoding_seconds(corpus / "scans")
    return Measurement(
        outcomes=list(judge(exam, truths, whole.results)),
        pages=pages,
        start_seconds=start.cpu_seconds,
        page_ms=1000 * (whole.cpu_seconds - start.cpu_seconds) / pages,
        decode_ms=decoding and 1000 * decoding / pages,
        peak_mb=whole.peak_mb,
    )


def _grade(exam: Path, scans: Path) -> Run:
    command = [sys.executable, "-m", "daemon", "grade", "--jsonl", "--workers=1", f"--exam={exam}", "--", str(scans)]
    run = subprocess.run([sys.executable, "-c", METER, *command], stdout=subprocess.PIPE, check=False)
    if run.returncode:
        raise GradeboxError(f"grading {scans} failed")
    *results, (cpu_seconds, peak_kib) = map(json.loads, run.stdout.splitlines())
    return Run(results, cpu_seconds, peak_kib / KIB_PER_MB)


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
