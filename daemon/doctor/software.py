"""Whether this installation can read a page at all. Imports are part of what is tried, so they come late."""

import importlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from daemon.doctor import Finding, bad, good, warning
from pipeline.errors import MissingLibraryError
from pipeline.exam import UnderlineField
from pipeline.pack import Pack

LIBRARIES = ("cv2", "imagecodecs", "pypdfium2", "pipeline.vision.codes", "pipeline.models")
REINSTALL = "Install the gradebox package again, the one for this machine and this release of the system."


def libraries() -> Iterator[Finding]:
    faults = []
    for name in LIBRARIES:
        try:
            importlib.import_module(name)
        except MissingLibraryError as error:
            faults.append(bad(f"{error.args[0]} is missing.", f"sudo apt-get install {error.args[1]}"))
        except (ImportError, OSError) as error:
            faults.append(bad(f"{name} does not load: {error}.", REINSTALL))
    yield from faults or [good("The decoders, both barcode readers and LiteRT load.")]


def model() -> Iterator[Finding]:
    from pipeline import models
    from pipeline.form import prepare
    from pipeline.pack import load_pack
    from pipeline.page import read_frame
    from pipeline.raster import Raster
    from pipeline.simulator.paper import fill_in
    from pipeline.simulator.sample import write_sample_pack

    with tempfile.TemporaryDirectory() as folder:
        pack = load_pack(write_sample_pack(Path(folder)))
    paper, forms = fill_in(pack, "1234567", seed=1), [prepare(pack)]
    records = [record for page in paper.pages for record in read_frame(Raster(page), forms)]
    read = {name: reading.value for record in records for name, reading in record.readings.items()}
    if wrong := [name for name, value in paper.answers.items() if read.get(name) != value]:
        yield bad(f"A made-up booklet is misread in {', '.join(wrong)}.", f"Grade nothing here. {REINSTALL}")
    else:
        yield good(f"{models.version()} reads all {len(read)} answers of a made-up booklet.")


def languages(packs: Iterable[Pack]) -> Iterator[Finding]:
    """They matter for underlined words on a blank that has no text layer."""
    exams = [pack.exam for pack in packs if any(isinstance(field, UnderlineField) for field in pack.exam.fields)]
    if shutil.which("tesseract") is None:
        yield warning("Tesseract is missing, which scanned blanks need.", "sudo apt-get install tesseract-ocr")
        return
    listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout.splitlines()[1:]
    lacking = {name: exam.id for exam in exams for name in exam.language.split("+") if name not in listed}
    for name, exam in lacking.items():
        package = f"tesseract-ocr-{name.lower().replace('_', '-')}"
        yield warning(f"{exam} names the language {name}, which Tesseract lacks.", f"sudo apt-get install {package}")
    if not lacking:
        yield good(f"Tesseract has {', '.join(name for name in listed if name != 'osd') or 'no language'}.")
