"""Holds the accuracy that docs/figures.md reports."""

import json
from functools import cache

import pytest

from daemon.batch import grade
from pipeline.measure.handwriting import judge_handwriting
from pipeline.measure.tally import TESTS, Tally, by_kind, judge
from pipeline.pack import load_pack

SETS = {
    "clean": ["booklet-paper", "booklet-written", "booklet-gray"],
    "rough": ["booklet-rough", "booklet-rough-gray"],
    "real": ["real-*"],
}


@cache
def outcomes(corpus):
    pack = load_pack(corpus / "exam")
    truths = map(json.loads, (corpus / "truth.jsonl").read_text().splitlines())
    return list(judge(pack.exam, truths, grade([corpus / "scans"], [pack])))


def tallies(shared, group):
    corpora = [path for pattern in SETS[group] for path in (shared / "corpus").glob(pattern)]
    return by_kind(outcome for corpus in corpora for outcome in outcomes(corpus))


@pytest.mark.parametrize("group", SETS)
def test_every_test_is_assembled_rightly(shared, group):
    tally = tallies(shared, group)[TESTS]
    assert tally.right == tally.count > 0


@pytest.mark.parametrize(
    ("group", "kind", "right", "review", "silent"),
    [
        ("clean", "choice", 0.9995, 0.002, 0),
        ("clean", "underline", 0.9995, 0.01, 0),
        ("clean", "number", 0.972, 0.155, 6),
        ("clean", "letter", 0.98, 0.08, 2),
        ("rough", "choice", 0.999, 0.005, 0),
        ("rough", "underline", 0.995, 0.02, 0),
        ("rough", "number", 0.965, 0.26, 2),
        ("rough", "letter", 0.98, 0.08, 1),
        ("real", "choice", 0.997, 0.015, 1),
        ("real", "number", 0.95, 0.15, 0),
    ],
)
def test_answers_are_right_or_in_review(shared, group, kind, right, review, silent):
    tally = tallies(shared, group)[kind]
    assert tally.right >= right * tally.count
    assert tally.review <= review * tally.count
    assert tally.silent <= silent


def test_the_digits_of_mnist_are_read(shared):
    tally = Tally.of(judge_handwriting(shared / "handwriting" / "dev" / "mnist-test.npz"))
    assert tally.right >= 0.994 * tally.count == 9940
