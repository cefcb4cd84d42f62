"""Times other programs on a corpus set. They read choices only, so they get the page that has most, and its boxes."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import PIL.Image

from daemon.benchmark.corpus import Measurement
from daemon.benchmark.meter import Figure, further_ms, run
from pipeline.authoring.blanks import BlankForm
from pipeline.exam import MM_PER_INCH, ChoiceField
from pipeline.pack import load_pack
from pipeline.scans import open_scan

SCANS = 8
MARKSENSE_DPI, AMC_DPI = 150, 300
# Where Debian puts it.
AMC_FOLDER = "/usr/libexec/AMC/exec"
# Corner marks of 56 pixels, or up to 1.2 times that much larger or 0.2 times smaller.
AMC_OPTIONS = ("-d", 56.2, "-p", 1.2, "-m", 0.2, "-c", 3, "-t", 0.6)


@dataclass(frozen=True)
class _Task:
    blank: BlankForm
    page: int
    fields: Sequence[ChoiceField]
    scans: Sequence[Path]

    def write_blank(self, path: Path, dpi: int) -> tuple[int, int]:
        picture = PIL.Image.fromarray(self.blank.grey(self.page, dpi / MM_PER_INCH))
        picture.save(path)
        return picture.size


class _UnfitError(Exception):
    """Says why a peer cannot read a set."""


def compare(corpus: Path, own: Measurement, scratch: Path) -> Iterator[Figure]:
    task = _task(corpus, own, scratch)
    for name, page_ms in {"marksense": _marksense, "AMC-detect": _amc_detect}.items():
        try:
            if not (program := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), AMC_FOLDER]))):
                raise _UnfitError("it is not installed")
            if len(task.scans) < 2:
                raise _UnfitError("the set has no page of choices that was scanned twice or more")
            theirs = page_ms(program, task, scratch)
            yield name, f"{theirs:.0f} CPU ms a page; gradebox takes {own.page_ms / theirs:.2f} of that"
        except _UnfitError as why:
            yield name, f"skipped: {why}"


def _task(corpus: Path, own: Measurement, scratch: Path) -> _Task:
    pack = load_pack(corpus / "exam")
    choices = [field for field in pack.exam.fields if isinstance(field, ChoiceField)]
    by_page = {field.page: [other for other in choices if other.page == field.page] for field in choices}
    page = max(by_page, key=lambda page: len(by_page[page]), default=0)
    found = [each for result in own.results for each in result["pages"] if each["page"] == page][:SCANS]
    scans = [_alone(corpus / "scans" / each["file"], each["frame"], scratch / str(n)) for n, each in enumerate(found)]
    return _Task(BlankForm.of(pack), page, by_page.get(page, ()), scans)


def _alone(file: Path, frame: int, stem: Path) -> Path:
    """The peers take one picture a file. A scan that is one already stays as it is."""
    with open_scan(file) as scan:
        if len(scan) == 1 and file.suffix.lower() != ".pdf":
            return Path(shutil.copyfile(file, stem.with_suffix(file.suffix)))
        PIL.Image.fromarray(scan.page(frame)).save(stem.with_suffix(".png"))
    return stem.with_suffix(".png")


def _marksense(program: str, task: _Task, scratch: Path) -> float:
    scale = MARKSENSE_DPI / MM_PER_INCH
    questions = [
        {
            "question_num": number,
            "options": [
                {"option_index": at, "value": each.label, "expected_mark": "check"}
                | {"roi": [round(mm * scale) for mm in each.box]}
                for at, each in enumerate(field.options)
            ],
        }
        for number, field in enumerate(task.fields, 1)
    ]
    size = task.write_blank(scratch / "blank.png", MARKSENSE_DPI)
    page = {"canonical_size": size, "template_image": "blank.png", "questions": questions}
    template = scratch / "page.json"
    template.write_text(json.dumps({"form_type": "exam", "canonical_dpi": MARKSENSE_DPI, "pages": {"1": page}}))
    (folder := scratch / "marksense").mkdir()
    runs = []
    for scans in (task.scans[:1], task.scans):
        for scan in scans:
            shutil.copy(scan, folder)
        runs.append(run(program, "batch", folder, "-t", template))
    return further_ms(runs[0], runs[1], len(task.scans) - 1)


def _amc_detect(program: str, task: _Task, scratch: Path) -> float:
    width, height = task.write_blank(blank := scratch / "blank.png", AMC_DPI)
    command = (program, "-x", width, "-y", height, *AMC_OPTIONS)
    start = run(*command, script=f"load {blank}\n")
    marks = [",".join(mark) for mark in re.findall(r"Frame\[\d]: (\S+) ; (\S+)", "\n".join(start.lines))]
    steps = [f"optim {' '.join(marks)}"]
    for option in (option for field in task.fields for option in field.options):
        x, y, across, down = (mm * AMC_DPI / MM_PER_INCH for mm in option.box)
        steps.append(f"mesure0 0.8 oval {x:.1f} {x + across:.1f} {y:.1f} {y + down:.1f}")
    script = "".join(f"{line}\n" for scan in task.scans for line in (f"load {scan}", *steps))
    whole = run(*command, script=f"load {blank}\n{script}") if len(marks) == 4 else start
    if sum(line.startswith("PIX") for line in whole.lines) < len(task.scans) * (len(steps) - 1):
        raise _UnfitError("it needs four solid corner marks")
    return further_ms(start, whole, len(task.scans))
