import json
import subprocess
import sys
from importlib.util import find_spec

import cv2
import numpy as np
import pytest

from pipeline import models
from pipeline.training import handwriting
from pipeline.training.lines import Lines

DIGITS = "0123456789"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two files by the same 40 writers. Each writer's digits have a size of their own."""
    folder = tmp_path_factory.mktemp("handwriting")
    items = [(writer, digit) for writer in range(40) for digit in DIGITS]
    images = [
        cv2.putText(np.zeros((64, 64), np.uint8), digit, (8, 54), 0, 1.2 + writer / 60, 255, 3)
        for writer, digit in items
    ]
    for name in ("one", "two"):
        np.savez(folder / name, images=images, labels=[d for _, d in items], writers=[f"w{w}" for w, _ in items])
    return folder


def test_a_held_out_writer_is_fitted_on_in_no_file(folder):
    fitted, held_out = handwriting.load(folder, DIGITS)
    assert [len(one.writers) + len(other.writers) for one, other in zip(fitted, held_out, strict=True)] == [40, 40]
    shapes = [
        [[writer["8"][0].body.tobytes() for writer in each.writers] for each in side] for side in (fitted, held_out)
    ]
    assert all(one == two for one, two in shapes)


def test_a_stroke_that_fades_is_traced_whole_and_without_crumbs(tmp_path):
    image = np.zeros((64, 64), np.uint8)
    image[4:60, 30:33], image[4:10, 30:33], image[58, 50] = 90, 255, 255
    np.savez(tmp_path / "pencil", images=[image], labels=["1"], writers=["w"])
    (collection,), _ = handwriting.load(tmp_path, DIGITS)
    across, down = np.ptp(collection.writers[0]["1"][0].spine, axis=0)
    assert across <= 2 and down >= 50


def test_training_lines_are_seeded_and_varied(folder):
    lines = Lines(handwriting.load(folder, DIGITS)[0])

    def made(seed):
        rng = np.random.default_rng(seed)
        return [(each[0].line().tobytes(), each[1]) for _ in range(60) if (each := lines.number(rng))]

    first = made(0)
    assert first == made(0)
    assert len({text for _, text in first}) > 35
    assert set("".join(text for _, text in first)) >= set(DIGITS + "-.")


@pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the train extra")
def test_the_training_command_writes_a_model_that_loads(folder, tmp_path):
    options = [f"--handwriting={folder}", "--examples=1000", f"--checkpoints={tmp_path}", f"--out={tmp_path}"]
    subprocess.run([sys.executable, "-m", "pipeline.training", "number", *options], check=True)
    card = json.loads((tmp_path / "number.json").read_text())
    chances = models.Model(tmp_path / "number.tflite", card["alphabet"]).chances(np.zeros((32, 64, 2), np.uint8))
    assert chances.shape == (16, len(card["alphabet"]) + 1)


@pytest.mark.skipif(not find_spec("tensorflow"), reason="needs the train extra")
@pytest.mark.parametrize("name", ["number", "letter", "marks", "underline"])
def test_a_shipped_model_reads_the_same_once_it_is_thawed(folder, name):
    from pipeline.training.fit import examples
    from pipeline.training.tasks import TASKS
    from pipeline.training.thaw import thaw

    task, shipped = TASKS[name], models.load(name)
    made = examples(task.sources(folder).fitted, 32, np.random.default_rng(0))
    views = np.array([models.pad(view)[:, :64] for view, _ in made if view.shape[1] > 32 or name == "marks"])
    thaw(network := task.network(len(task.alphabet)), shipped.file, views)
    for fitting in (False, True):
        scores = np.asarray(network(views / np.float32(255), training=fitting))[:, 0]
        assert abs(models.softmax(scores) - [models.softmax(shipped.scores(view)) for view in views]).mean() < 0.003
