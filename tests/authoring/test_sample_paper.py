import numpy as np
import pytest

from pipeline.authoring.trial import try_paper
from pipeline.authoring.typeset import typeset
from pipeline.pack import load_pack
from pipeline.simulator.paper import fill_in
from pipeline.simulator.sample import sample_description
from pipeline.simulator.scanner import scan


@pytest.fixture(scope="module")
def sample(sample_exam):
    return load_pack(sample_exam)


def read(pack, paper):
    return try_paper(pack, [scan(page, np.random.default_rng(1)) for page in paper.pages])


def test_each_seed_gives_another_four_pages_with_every_read_type():
    exams = [typeset(sample_description(seed=seed)).exam for seed in range(6)]
    assert len({exam.fields for exam in exams}) == 6
    for exam in exams:
        assert {field.page for field in exam.fields} == {1, 2, 3, 4}
        assert {field.type for field in exam.fields} == {"choice", "underline", "number", "letter"}


def test_a_plain_paper_reads_as_written_without_review(sample):
    paper = fill_in(sample, "990017", seed=1)
    trial = read(sample, paper)
    assert trial.candidate.value == "990017"
    assert {name: reading.value for name, reading in trial.readings.items()} == paper.answers
    assert [name for name, reading in trial.readings.items() if reading.review] == []


def test_a_doubtful_paper_goes_to_review_where_it_says(sample):
    paper = fill_in(sample, "990017", seed=2, doubtful=True)
    assert len(paper.unclear) == 4
    assert {name for name, reading in read(sample, paper).readings.items() if reading.review} >= set(paper.unclear)
