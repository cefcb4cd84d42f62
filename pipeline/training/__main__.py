"""Trains one model: python -m pipeline.training NAME --handwriting DIR."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import click
import cv2
import numpy as np
import tensorflow as tf

from pipeline import models
from pipeline.training.calibrate import choose_temperature, choose_threshold
from pipeline.training.fit import examples, fit, quantise
from pipeline.training.tasks import TASKS

TYPICAL_EXAMPLES = 600
HELD_OUT_EXAMPLES = 12_000


@click.command()
@click.argument("name", type=click.Choice(list(TASKS)))
@click.option("--handwriting", type=Path, default="handwriting", help="Folder of .npz sets, for number and letter.")
@click.option("--examples", "count", type=click.IntRange(min=1000), help="How many to fit on. [default: as shipped]")
@click.option("--from", "earlier", type=Path, help="A .tflite model to go on from, such as the shipped one.")
@click.option("--seed", default=0, show_default=True)
@click.option("--bfloat16", is_flag=True, help="Faster on processors that have it, much slower on others.")
@click.option("--checkpoints", type=Path, default="build/checkpoints", show_default=True)
@click.option("--out", type=Path, default=models.FOLDER, help="Where the model goes. [default: over the shipped one]")
def train(
    name: str,
    handwriting: Path,
    count: int | None,
    earlier: Path | None,
    seed: int,
    bfloat16: bool,
    checkpoints: Path,
    out: Path,
) -> None:
    """Fit, quantise and calibrate the model NAME."""
    # One thread to learn, and one to make examples, keep a run repeatable.
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    cv2.setNumThreads(1)
    task = TASKS[name]
    count = count or task.examples
    task = replace(task, examples=count)
    sources = task.sources(handwriting)
    precision = "mixed_bfloat16" if bfloat16 else "float32"
    run = f"{name}-{count}-{seed}" + (f"-from-{earlier.stem}" if earlier else "")
    network = fit(task, sources.fitted, seed, checkpoints / run, precision, earlier)
    rng = np.random.default_rng([seed, count])
    model = models.Model(out / f"{name}.tflite", task.alphabet)
    out.mkdir(parents=True, exist_ok=True)
    model.file.write_bytes(quantise(network, examples(sources.fitted, TYPICAL_EXAMPLES, rng)))
    held_out = min(count, HELD_OUT_EXAMPLES)
    model = replace(model, temperature=choose_temperature(model, examples(sources.held_out, held_out // 3, rng)))
    card = {
        "alphabet": task.alphabet,
        "examples": count,
        "seed": seed,
        "temperature": model.temperature,
    }
    if sources.answers:
        answers, allowed = sources.answers
        card |= asdict(choose_threshold(model, examples(answers, held_out, rng), allowed, task.least_threshold))
    model.file.with_suffix(".json").write_text(json.dumps(card, indent=2) + "\n")
    click.echo(json.dumps(card))


if __name__ == "__main__":
    train()
