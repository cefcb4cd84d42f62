"""Fits a network to a stream of fresh examples, and writes it as a full-int8 TFLite file."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import keras
import numpy as np
import tensorflow as tf
from keras.layers import Conv2D
from numpy.random import Generator
from tqdm import tqdm

from pipeline.models import pad
from pipeline.training.muon import Muon
from pipeline.training.tasks import Example, Source, Task
from pipeline.training.thaw import thaw
from pipeline.vision.patch import Image

T = TypeVar("T")

BATCH = 64
ADAM_RATE = 0.002
# Muon's rate is this over the root of the number of steps, so that a run of any length wanders as far.
MUON_REACH = 0.76
# The share of the learning rates at which a fitted model goes on.
GENTLER = 0.25
WARM_UP = 8000
LONGEST_GRADIENT = 5.0
# Examples are made, shuffled and learnt in rounds of this many, with a checkpoint after each.
ROUND = 32_000
# Keeps the scores in a narrow range, which int8 then covers in fine steps.
SCORE_PENALTY = 3e-4


def examples(source: Callable[[Generator], list[T]], count: int, rng: Generator) -> list[T]:
    def endless() -> Iterator[T]:
        while True:
            yield from source(rng)

    return list(islice(endless(), count))


def fit(task: Task, source: Source, seed: int, checkpoints: Path, precision: str, earlier: Path | None) -> Any:
    """The network, fitted from nothing or from an `earlier` model. A stopped run goes on from its last checkpoint."""
    keras.utils.set_random_seed(seed)
    keras.mixed_precision.set_global_policy(precision)
    network = task.network(len(task.alphabet))
    if earlier:
        rng = np.random.default_rng(seed)
        thaw(network, earlier, next(_batches(examples(source, 20 * BATCH, rng), task.alphabet, rng))[0])
    learner, rounds_done = _Learner(network, MUON_REACH / (task.examples / BATCH) ** 0.5), tf.Variable(0)
    state = tf.train.Checkpoint(learner=learner, rounds_done=rounds_done)
    manager = tf.train.CheckpointManager(state, checkpoints, max_to_keep=1)
    state.restore(manager.latest_checkpoint)
    done = min(task.examples, int(rounds_done) * ROUND)

    def make(start: int) -> list[tuple[Image, Image]]:
        rng = np.random.default_rng([seed, start])
        return list(_batches(examples(source, max(0, min(ROUND, task.examples - start)), rng), task.alphabet, rng))

    with ThreadPoolExecutor(1) as maker, tqdm(total=task.examples, initial=done, unit="example") as progress:
        coming = maker.submit(make, done)
        for start in range(done, task.examples, ROUND):
            batches, coming = coming.result(), maker.submit(make, start + ROUND)
            losses = [
                learner.step(*batch, _pace(start + index * BATCH, task.examples) * (GENTLER if earlier else 1))
                for index, batch in enumerate(batches)
            ]
            rounds_done.assign_add(1)
            manager.save()
            progress.set_postfix(loss=f"{np.mean(losses):.4f}", refresh=False)
            progress.update(min(ROUND, task.examples - start))
    keras.mixed_precision.set_global_policy("float32")
    exact = task.network(len(task.alphabet))
    exact.set_weights(network.get_weights())
    return exact


def _pace(done: int, total: int) -> float:
    """The share of the full learning rates: up quickly, then down in a straight line."""
    return min((done + BATCH) / WARM_UP, 1 - done / total)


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


class _Learner(tf.Module):  # type: ignore[misc]
    """Muon turns the inner kernels, and Adam moves the rest."""

    def __init__(self, network: Any, muon_rate: float) -> None:
        self._network = network
        inner = [layer.kernel for layer in network.layers if isinstance(layer, Conv2D) and not layer.use_bias]
        rest = [each for each in network.trainable_variables if not any(each is kernel for kernel in inner)]
        muon, adam = Muon(inner, network.compute_dtype), keras.optimizers.Adam()
        adam.build(rest)
        self._optimizers = muon, adam

        def step(views: Any, labels: Any, pace: Any) -> Any:
            with tf.GradientTape() as tape:
                scores = network(tf.cast(views, tf.float32) / 255, training=True)[:, 0]
                loss = tf.reduce_mean(_ctc_loss(scores, labels))
                penalised = loss + SCORE_PENALTY * tf.reduce_mean(scores**2)
            gradients, _ = tf.clip_by_global_norm(tape.gradient(penalised, inner + rest), LONGEST_GRADIENT)
            muon.apply(gradients[: len(inner)], pace * muon_rate)
            adam.learning_rate = pace * ADAM_RATE
            adam.apply(gradients[len(inner) :], rest)
            return loss

        views = tf.TensorSpec((BATCH, *network.input_shape[1:]), tf.uint8)
        self.step = tf.function(step, [views, tf.TensorSpec((BATCH, None), tf.int32), tf.TensorSpec(())])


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
