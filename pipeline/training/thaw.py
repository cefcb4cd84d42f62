"""Puts a TFLite model's weights back into its network, so that fitting can go on from a shipped model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from keras.layers import BatchNormalization, Conv2D

from pipeline.vision.patch import Image, Points


def thaw(network: Any, file: Path, views: Image) -> None:
    """Conversion folded each normalisation into its kernel. `views` give the statistics that part them again."""
    *inner, last = (layer for layer in network.layers if isinstance(layer, Conv2D))
    normalisations = [layer for layer in network.layers if isinstance(layer, BatchNormalization)]
    *folded, scores = _convolutions(file)
    last.set_weights(scores)
    for layer, normalisation, (kernel, bias) in zip(inner, normalisations, folded, strict=True):
        size = np.sqrt((kernel**2).sum(axis=(0, 1, 2)) + 1e-12)
        layer.set_weights([kernel / size])
        normalisation.set_weights([size, bias, np.zeros_like(size), np.full_like(size, 1 - normalisation.epsilon)])
    outputs = keras.Model(network.input, [layer.output for layer in inner])(views / np.float32(255))
    for normalisation, output in zip(normalisations, outputs, strict=True):
        size, bias, *_ = normalisation.get_weights()
        mean, variance = (measure(np.asarray(output, np.float32), axis=(0, 1, 2)) for measure in (np.mean, np.var))
        spread = np.sqrt(variance + normalisation.epsilon)
        normalisation.set_weights([size * spread, bias + size * mean, mean, variance])


def _convolutions(file: Path) -> Iterator[tuple[Points, Points]]:
    """Each kernel and bias, in Keras's order of axes."""
    model = schema.ModelT.InitFromPackedBuf(file.read_bytes())
    (graph,) = model.subgraphs

    def values(index: int, kind: type) -> Points:
        tensor = graph.tensors[index]
        stored: Points = model.buffers[tensor.buffer].data.view(kind).reshape(tensor.shape)
        scaled: Points = np.moveaxis(stored, 0, -1) * tensor.quantization.scale
        return scaled

    for operator in graph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.CONV_2D:
            yield values(operator.inputs[1], np.int8), values(operator.inputs[2], np.int32)
