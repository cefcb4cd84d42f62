"""Writes a set of simulated tests, with its truth, on a form that no model has seen."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import PIL.Image

from pipeline.pack import load_pack
from pipeline.simulator.paper import fill_in
from pipeline.simulator.sample import write_sample_pack
from pipeline.simulator.scanner import scan

DOUBTFUL_SHARE = 0.25


def write_corpus(folder: Path, *, tests: int, seed: int, severity: float) -> Iterator[Path]:
    """Yields each scan as it is written. They take turns at 200 and 300 dpi, bilevel and grey."""
    pack = load_pack(write_sample_pack(folder / "exam", seed=seed))
    rng = np.random.default_rng(seed)
    (folder / "scans").mkdir()
    with (folder / "truth.jsonl").open("w") as truths:
        for number in range(tests):
            candidate, path = f"{rng.integers(10**7):07}", folder / "scans" / f"scan-{number + 1}.tif"
            paper = fill_in(pack, candidate, int(rng.integers(2**31)), doubtful=rng.random() < DOUBTFUL_SHARE)
            dpi, bilevel = (200, 300)[number % 2], number % 4 < 2
            scans = [scan(page, rng, severity=severity, dpi=dpi, bilevel=bilevel) for page in paper.pages]
            first, *rest = (PIL.Image.fromarray(page > 127 if bilevel else page) for page in scans)
            first.save(path, save_all=True, append_images=rest, compression="group4" if bilevel else "jpeg")
            frames = [[path.name, frame] for frame in range(len(scans))]
            truth = {"first": frames[0], "pages": frames, "candidate": candidate, "status": "complete"}
            print(
                json.dumps(truth | {"missing_pages": [], "answers": paper.answers, "unclear": paper.unclear}),
                file=truths,
            )
            yield path
