import json
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

from daemon.cli import main
from pipeline.simulator.scanner import scan

EXAM = """
id = "GEO1"
title = "Geography <b>& more</b>"

[[question]]
type = "choice"
text = "Which is the longest river?"
options = ["The Danube", "The Nile", "The Rhine"]
answer = "B"

[[question]]
type = "choice"
text = "Where is each city?"
options = ["Europe", "Asia", "Africa"]
parts = [{ text = "Oslo", answer = "A" }, { text = "Cairo", answer = "C" }]

[[question]]
type = "underline"
text = "Underline the rivers."
passage = "From the hills the Danube runs east through wide plains, while the Rhine turns north toward the cold sea."
answer = ["Danube", "Rhine"]
points = 2

[[question]]
type = "number"
text = "How many degrees of longitude are there?"
integer = true
signed = false
answer = 360
new_page = true

[[question]]
type = "letter"
text = "Write the letter of the largest ocean."
options = ["Atlantic", "Indian", "Pacific"]
answer = "C"

[[question]]
type = "choice"
text = "Mark all the islands."
options = ["Malta", "Peru", "Cuba", "Chad"]
select = "many"
columns = 2
answer = "A C"
"""


@pytest.fixture(scope="session")
def exam_text():
    return EXAM


@pytest.fixture(scope="session")
def run_command():
    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def composed(tmp_path_factory, run_command):
    """A two-page pack, with ten booklets to print."""
    source = tmp_path_factory.mktemp("composed") / "geo.toml"
    source.write_text(EXAM)
    assert run_command("compose", source, "--copies", 10).exit_code == 0
    return source.with_suffix("")


@pytest.fixture(scope="session")
def scan_to_tiff():
    def write(path, pages):
        rng = np.random.default_rng(0)
        first, *others = (PIL.Image.fromarray(scan(page, rng, severity=0.2)).convert("1") for page in pages)
        first.save(path, save_all=True, append_images=others, compression="group4", dpi=(200, 200))
        return path

    return write


@pytest.fixture(scope="session")
def graded():
    def grade(pack, scans):
        command = [sys.executable, "-m", "daemon", "grade", "--exam", pack, "--jsonl", "--workers", "1", scans]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [json.loads(line) for line in output.splitlines()]

    return grade
