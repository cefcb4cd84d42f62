"""`write FOLDER` makes a pack and a scan of a booklet. `check FOLDER` compares a result, on stdin, with its truth."""

import json
import sys
from pathlib import Path

import numpy as np

from daemon.trials.stacks import DPI, tiff
from pipeline.pack import load_pack
from pipeline.scans.writing import encode_page
from pipeline.simulator.paper import fill_in
from pipeline.simulator.sample import write_sample_pack
from pipeline.simulator.scanner import scan


def write(folder, candidate="0100231"):
    exam = folder / "exam"
    paper = fill_in(load_pack(exam if exam.exists() else write_sample_pack(exam)), candidate, seed=int(candidate[-1]))
    rng = np.random.default_rng(1)
    (folder / "scan.tif").write_bytes(tiff(encode_page(scan(page, rng, dpi=DPI), DPI) for page in paper.pages))
    (folder / "truth.json").write_text(json.dumps(["complete", candidate, paper.answers]))


def check(folder):
    result = json.load(sys.stdin)
    read = [result["status"], result["candidate"], {name: each["value"] for name, each in result["answers"].items()}]
    assert read == json.loads((folder / "truth.json").read_text()), read
    print(f"Candidate {read[1]} is {read[0]}, and all {len(read[2])} answers are read rightly.")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
