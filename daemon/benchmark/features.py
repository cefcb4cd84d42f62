"""The CPU time of everything else that people wait for: other kinds of scan, and each command at two sizes."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from daemon.benchmark.booklet import DPI, booklet, questions
from daemon.benchmark.meter import Figure, Run, further_ms, grade, gradebox
from daemon.config import as_toml
from daemon.trials.full_box import full_box
from daemon.trials.rig import usage, wait_for
from pipeline.authoring.compose import write_exam
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack
from pipeline.simulator.paper import fill_in
from pipeline.simulator.scanner import scan

# Each with its resolution, its mode, and how Pillow writes it.
SCANS: dict[str, tuple[int, str, dict[str, Any]]] = {
    "Group 4 TIFF": (DPI, "1", {"format": "TIFF", "compression": "group4"}),
    "grey JPEG TIFF": (DPI, "L", {"format": "TIFF", "compression": "jpeg"}),
    "colour JPEG TIFF": (DPI, "YCbCr", {"format": "TIFF", "compression": "jpeg"}),
    "grey LZW TIFF": (DPI, "L", {"format": "TIFF", "compression": "tiff_lzw"}),
    "colour LZW TIFF": (DPI, "RGB", {"format": "TIFF", "compression": "tiff_lzw"}),
    "Group 4 PDF": (DPI, "1", {"format": "PDF"}),
    "grey JPEG PDF": (DPI, "L", {"format": "PDF"}),
    "colour JPEG PDF": (DPI, "RGB", {"format": "PDF"}),
    "Group 4 TIFF, 600 dpi": (600, "1", {"format": "TIFF", "compression": "group4"}),
    "colour JPEG TIFF, 600 dpi": (600, "YCbCr", {"format": "TIFF", "compression": "jpeg"}),
    "colour JPEG PDF, 600 dpi": (600, "RGB", {"format": "PDF"}),
}
FEW_PAGES, FURTHER_PAGES = 4, 32
EXAMS = 20
STORED_TESTS = 5_000


def measure(scratch: Path) -> Iterator[Figure]:
    yield from _scans(scratch)
    yield from _authoring(scratch)
    for tests in (STORED_TESTS, 10 * STORED_TESTS):
        yield from _results(scratch / f"{tests}-tests", tests)


def _scans(scratch: Path) -> Iterator[Figure]:
    exam = write_exam(scratch / "exam", booklet(FEW_PAGES))
    rng, sheets = np.random.default_rng(1), fill_in(load_pack(exam), "0000001", 1).pages
    for name, (dpi, mode, options) in SCANS.items():
        pages = (PIL.Image.fromarray(scan(sheet, rng, dpi=dpi, bilevel=mode == "1")) for sheet in sheets)
        first, *rest = (page.convert(mode) for page in pages)
        first.save(scratch / name, save_all=True, append_images=rest, dpi=(dpi, dpi), **options)
        yield f"grade, {name}", _grading(scratch / name, [exam])
    others = [write_exam(scratch / f"exam-{n}", booklet(exam=f"OTHER{n}")) for n in range(1, EXAMS)]
    yield f"grade, {EXAMS} exams loaded", _grading(scratch / next(iter(SCANS)), [*others, exam])


def _grading(file: Path, exams: list[Path]) -> str:
    options = [f"--exam={exam}" for exam in exams]
    _, once, again = (grade(*options, *[file] * times) for times in (1, 1, 1 + FURTHER_PAGES // FEW_PAGES))
    if [json.loads(line)["status"] for line in once.lines] != ["complete"]:
        raise GradeboxError(f"the {file.name} did not become one complete test")
    page_ms = further_ms(once, again, FURTHER_PAGES)
    return f"{once.cpu_seconds:.1f} s for the first test, {page_ms:.0f} ms a further page, {again.peak_mb:.0f} MB"


def _authoring(scratch: Path) -> Iterator[Figure]:
    def exam(pages: int) -> Path:
        folder = scratch / f"{pages}-pages"
        return folder if folder.exists() else write_exam(folder, booklet(pages))

    def load(pages: int) -> Run:
        PIL.Image.new("L", (1, 1)).save(speck := scratch / "speck.png")
        return grade("--exam", exam(pages), speck)

    def zone(pages: int) -> Run:
        return gradebox("zone", exam(pages) / "blank.pdf", "--out", scratch / f"zoned-{pages}")

    def compose(copies: int) -> Run:
        source = scratch / f"{copies}-copies.toml"
        source.write_text("[[question]]\n".join(map(as_toml, [{"id": "BENCH"}, *questions()])))
        return gradebox("compose", source, "--copies", copies)

    def stamp(pages: int) -> Run:
        form, out = exam(pages) / "blank.pdf", scratch / f"stamped-{pages}"
        return gradebox("stamp", form, "--id=AGAIN", "--shrink", "--out", out)

    def labels(people: int) -> Run:
        (roster := scratch / "roster.csv").write_text("\n".join(["candidate", *(f"{n:07}" for n in range(people))]))
        return gradebox("labels", roster, "--out", scratch / f"labels-{people}.pdf")

    yield _at_two_sizes("loading a new pack", load, 6, "pages")
    yield _at_two_sizes("zone", zone, 6, "pages")
    yield _at_two_sizes("compose", compose, 100, "copies")
    yield _at_two_sizes("stamp, 30 copies", stamp, 6, "pages")
    yield _at_two_sizes("labels", labels, 200, "people")


def _results(folder: Path, tests: int) -> Iterator[Figure]:
    daemon, _ = full_box(folder, tests)
    commands: dict[str, list[object]] = {
        "results": ["results", "--jsonl"],
        "analyse": ["analyse"],
        "export, CSV per candidate": ["export", folder / "candidates.csv"],
        "export, CSV per answer": ["export", "--per=answer", folder / "answers.csv"],
        "export, xlsx per candidate": ["export", folder / "candidates.xlsx"],
    }
    for name, command in commands.items():
        yield f"{name}, {tests:,} tests", _cost(gradebox(*command, "--data", daemon.data))
    yield from ((f"{name}, {tests:,} tests", _cost(run)) for name, run in _keeping(daemon.data))
    key = folder / "exam" / "key.csv"
    key.write_text(key.read_text().replace("q1,B,", "q1,A|B,"))
    with daemon:
        wait_for("the new scores", lambda: daemon.is_done_with(tests), 600 + tests, pause=1)
        cpu, mb = usage(daemon.process.pid)
    yield f"starting and regrading, {tests:,} tests", f"{cpu:.1f} s, {mb:.0f} MB"


def _keeping(data: Path) -> Iterator[tuple[str, Run]]:
    """The copied tests share a few scans, so this is the cost of the database alone."""
    with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
        backup, archive, box, office = (Path(scratch, name) for name in ("backup.zip", "archive.zip", "box", "office"))
        yield "backup", gradebox("backup", "--data", data, backup)
        yield "restore", gradebox("restore", "--data", box, backup)
        yield "archive", (archived := gradebox("archive", "--data", data, archive))
        key = archived.lines[0].split()[-1].rstrip(".")
        gradebox("fleet", "init", "--data", office, "--host=localhost")
        yield "fleet import", gradebox("fleet", "import", "--data", office, "--trust", key, archive)


def _cost(run: Run) -> str:
    return f"{run.cpu_seconds:.1f} s, {run.peak_mb:.0f} MB"


def _at_two_sizes(what: str, work: Callable[[int], Run], size: int, unit: str) -> Figure:
    return what, "; ".join(f"{each:,} {unit}: {_cost(work(each))}" for each in (size, 10 * size))
