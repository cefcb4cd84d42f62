"""Muon (Jordan and others, 2024): momentum that is made orthogonal, so that a filter's rare directions learn too."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

MOMENTUM = 0.95
# The published polynomial, which pushes all singular values towards 1 in a few rounds.
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.7750, 2.0315), 5


class Muon(tf.Module):  # type: ignore[misc]
    """For kernels that batch normalisation follows. Their size means nothing, so it is held, and a rate is an angle."""

    def __init__(self, kernels: Sequence[Any], dtype: str) -> None:
        self._kernels, self._dtype = tuple(kernel.value for kernel in kernels), dtype
        self._momenta = [tf.Variable(tf.zeros_like(kernel)) for kernel in kernels]

    def apply(self, gradients: Sequence[Any], rate: Any) -> None:
        for kernel, momentum, gradient in zip(self._kernels, self._momenta, gradients, strict=True):
            ahead = gradient + MOMENTUM * momentum.assign(MOMENTUM * momentum + gradient)
            kernel.assign(_unit(_unit(kernel) - rate * _unit(self._orthogonal(ahead))) * kernel.shape[-1] ** 0.5)

    def _orthogonal(self, step: Any) -> Any:
        a, b, c = NEWTON_SCHULZ
        matrix = tf.cast(_unit(tf.reshape(step, (-1, step.shape[-1]))), self._dtype)
        for _ in range(ROUNDS):
            gram = tf.matmul(matrix, matrix, transpose_a=True)
            matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
        return tf.reshape(tf.cast(matrix, tf.float32), step.shape)


def _unit(tensor: Any) -> Any:
    return tf.math.l2_normalize(tensor)
