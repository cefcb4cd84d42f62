import json
import re
import subprocess
import sys
from xml.etree import ElementTree

from daemon.benchmark import system
from daemon.trials import stacks
from pipeline.measure.tally import Tally, by_kind, judge


def gradebox(*arguments):
    return subprocess.run([sys.executable, "-m", "daemon", *map(str, arguments)], capture_output=True, text=True)


def test_a_wrong_label_shows_as_a_silent_error_in_the_benchmark(tmp_path):
    corpus = tmp_path / "set"
    assert gradebox("simulate", corpus, "--tests=2", "--severity=0.2").returncode == 0
    truths = [json.loads(line) for line in (corpus / "truth.jsonl").read_text().splitlines()]
    answers = truths[0]["answers"]
    answers[next(name for name in answers if name not in truths[0]["unclear"] and answers[name] == ["A"])] = ["Z"]
    (corpus / "truth.jsonl").write_text("\n".join(map(json.dumps, truths)))

    lines = gradebox("benchmark", corpus, "--peers", "--plot", tmp_path / "plot.svg").stdout.splitlines()

    title, _, *rows, marksense, amc = lines
    assert "marksense" in marksense and "AMC-detect" in amc and "skipped: it" in amc
    assert "8 pages" in title and "CPU ms a page" in title and "MB" in title
    assert {row.split()[0]: row.split()[-1] for row in rows} == dict.fromkeys(
        ["letter", "number", "tests", "underline"], "0"
    ) | {"choice": "1"}
    assert "choice" in "".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())


def test_every_figure_of_the_system_is_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(stacks, "WRITERS", 1)
    monkeypatch.setattr(system, "REPEATS", 2)
    monkeypatch.setattr(system, "IDLE_SECONDS", 0.1)
    figures = {what.strip(): text for what, text in system.measure(tmp_path, 16)}
    assert re.fullmatch(r"\d+ pages a second, \d+% of grade's", figures["serve, two workers"])
    worker, total = map(int, re.findall(r"\d+", figures["serve, peak memory"]))
    assert 0 < 2 * worker < total


def test_a_folder_that_is_no_corpus_set_is_refused(tmp_path):
    assert "has no exam" in gradebox("benchmark", tmp_path).stderr


def test_two_tests_merged_into_one_count_as_unnoticed(plain_form):
    truths = [
        {
            "first": ["a.tif", n],
            "pages": [["a.tif", n]],
            "candidate": None,
            "status": "complete",
            "missing_pages": [],
            "answers": {},
        }
        for n in (0, 1)
    ]
    merged = truths[0] | {"pages": [{"file": "a.tif", "frame": frame} for frame in (0, 1)]}
    assert by_kind(judge(plain_form.pack.exam, truths, [merged])) == {"tests": Tally(2, 0, 0, 0, 2)}
