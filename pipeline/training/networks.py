"""The networks: plain convolutions, which quantise well and run on any TFLite runtime."""

from typing import Any

import keras
from keras import layers

from pipeline.readers.line import LINE_HEIGHT_PX

Size = int | tuple[int, int]


def _convolve(tensor: Any, filters: int, size: Size = 3, strides: Size = 1, padding: str = "same") -> Any:
    tensor = layers.Conv2D(filters, size, strides, padding, use_bias=False)(tensor)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.97)(tensor))


def line_reader(symbols: int, *, width: int, deeper: bool) -> Any:
    """Scores for each symbol, and for none, at every fourth column of a line.

    `width` is that of the last layers, which look along the line. `deeper` adds a layer that looks at shapes.
    """
    line = keras.Input((LINE_HEIGHT_PX, None, 2))
    tensor = _convolve(_convolve(line, 32, 4, 2), 32)
    tensor = _convolve(_convolve(tensor, 64, strides=2), 64)
    tensor = _convolve(_convolve(tensor, 96, strides=(2, 1)), 96)
    if deeper:
        tensor = layers.Add()([tensor, _convolve(tensor, 96)])
    tensor = _convolve(tensor, width, (LINE_HEIGHT_PX // 8, 1), padding="valid")
    for _ in range(2):
        tensor = layers.Add()([tensor, _convolve(tensor, width, (1, 5))])
    return keras.Model(line, layers.Conv2D(symbols + 1, 1, dtype="float32")(layers.Dropout(0.1)(tensor)))


def classifier(size: tuple[int, int], symbols: int) -> Any:
    """Scores for each symbol, and for none, in one step. Width and height are multiples of 16."""
    width, height = size
    view = keras.Input((height, width, 2))
    tensor = _convolve(_convolve(view, 16, 4, 2), 24)
    tensor = _convolve(_convolve(tensor, 32, strides=2), 48)
    tensor = _convolve(_convolve(tensor, 64, strides=2), 64, strides=2)
    tensor = _convolve(tensor, 96, (height // 16, width // 16), padding="valid")
    return keras.Model(view, layers.Conv2D(symbols + 1, 1, dtype="float32")(tensor))
