"""Fits a network to a stream of fresh examples, and writes it as a full-int8 TFLite file."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import keras
import numpy as np
import tensorflow as tf
from numpy.random import Generator
from tqdm import tqdm

from pipeline.models import pad
from pipeline.training.tasks import Example, Source, Sources, Task
from pipeline.vision.patch import Image

T = TypeVar("T")

BATCH = 32
LEARNING_RATE, POLISHING_RATE = 2.5e-3, 4e-4
# Examples are made, shuffled and learnt in rounds of this many, with a checkpoint after each.
ROUND = 16_000
# Keeps the scores in a narrow range, which int8 then covers in fine steps.
SCORE_PENALTY = 3e-4


def examples(source: Callable[[Generator], list[T]], count: int, rng: Generator) -> list[T]:
    def endless() -> Iterator[T]:
        while True:
            yield from source(rng)

    return list(islice(endless(), count))


def fit(task: Task, sources: Sources, seed: int, checkpoints: Path, precision: str) -> Any:
    """The fitted network. A run that was stopped goes on from its last checkpoint."""
    keras.utils.set_random_seed(seed)
    keras.mixed_precision.set_global_policy(precision)
    network = task.network(len(task.alphabet))
    _run(network, task.alphabet, sources.fitted, task.examples, LEARNING_RATE, seed, checkpoints)
    if task.polishing:
        folder = checkpoints / f"polishing-{task.polishing}"
        _run(network, task.alphabet, sources.polishing, task.polishing, POLISHING_RATE, seed + 1, folder)
    keras.mixed_precision.set_global_policy("float32")
    exact = task.network(len(task.alphabet))
    exact.set_weights(network.get_weights())
    return exact


def _run(network: Any, alphabet: str, source: Source, count: int, peak: float, seed: int, checkpoints: Path) -> None:
    steps, warm_up = count // BATCH, min(300, count // BATCH // 10)
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, 0.002, warmup_target=peak, warmup_steps=warm_up)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.04, global_clipnorm=5.0)
    optimizer.exclude_from_weight_decay(var_names=["gamma", "beta", "bias"])
    optimizer.build(network.trainable_variables)
    rounds_done = tf.Variable(0)
    state = tf.train.Checkpoint(network=network, optimizer=optimizer, rounds_done=rounds_done)
    manager = tf.train.CheckpointManager(state, checkpoints, max_to_keep=1)
    state.restore(manager.latest_checkpoint)
    step = _training_step(network, optimizer)
    with tqdm(total=count, initial=min(count, int(rounds_done) * ROUND), unit="example", mininterval=5) as progress:
        for start in range(int(rounds_done) * ROUND, count, ROUND):
            rng = np.random.default_rng([seed, start])
            made = examples(source, min(ROUND, count - start), rng)
            losses = [step(*batch) for batch in _batches(made, alphabet, rng)]
            rounds_done.assign_add(1)
            manager.save()
            progress.set_postfix(loss=f"{np.median(losses):.4f}", refresh=False)
            progress.update(len(made))


def quantise(network: Any, typical: list[Example]) -> bytes:
    shape = (1, *network.input_shape[1:])
    forward = tf.function(lambda view: network(view, training=False), input_signature=[tf.TensorSpec(shape)])
    converter = tf.lite.TFLiteConverter.from_concrete_functions([forward.get_concrete_function()])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    # Views span 0 to 1 exactly, so the int8 input is the pixel less 128, as Model.scores assumes.
    converter.representative_dataset = lambda: ([pad(view)[np.newaxis] / np.float32(255)] for view, _ in typical)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def _training_step(network: Any, optimizer: Any) -> Any:
    def step(views: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            scores = network(tf.cast(views, tf.float32) / 255, training=True)[:, 0]
            loss = tf.reduce_mean(_ctc_loss(scores, labels))
            penalised = loss + SCORE_PENALTY * tf.reduce_mean(scores**2)
        optimizer.apply(tape.gradient(penalised, network.trainable_variables), network.trainable_variables)
        return loss

    signature = [tf.TensorSpec((BATCH, *network.input_shape[1:]), tf.uint8), tf.TensorSpec((BATCH, None), tf.int32)]
    return tf.function(step, input_signature=signature)


def _ctc_loss(scores: Any, labels: Any) -> Any:
    """Labels are padded with -1. TensorFlow's fast kernel refuses an empty text, so that is worked out here."""
    empty = labels[:, 0] < 0
    stand_ins = tf.RaggedTensor.from_tensor(tf.concat([tf.maximum(labels[:, :1], 0), labels[:, 1:]], 1), padding=-1)
    steps = tf.fill([BATCH], tf.shape(scores)[1])
    spelt = tf.compat.v1.nn.ctc_loss(
        stand_ins.to_sparse(), scores, steps, time_major=False, ignore_longer_outputs_than_inputs=True
    )
    return tf.where(empty, -tf.reduce_sum(tf.nn.log_softmax(scores)[..., -1], axis=1), spelt)


def _batches(made: list[Example], alphabet: str, rng: Generator) -> Iterator[tuple[Image, Image]]:
    """Batches of one width each, in random order. A batch that does not fill is dropped."""
    waiting: dict[int, list[Example]] = defaultdict(list)
    for index in rng.permutation(len(made)):
        view = pad(made[index][0])
        batch = waiting[view.shape[1]]
        batch.append((view, made[index][1]))
        if len(batch) == BATCH:
            labels = np.full((BATCH, max(1, *(len(text) for _, text in batch))), -1, np.int32)
            for row, (_, text) in zip(labels, batch, strict=True):
                row[: len(text)] = [alphabet.index(symbol) for symbol in text]
            yield np.stack([view for view, _ in batch]), labels
            batch.clear()
