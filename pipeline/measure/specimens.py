"""Files of labelled handwriting, to train and to measure on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipeline.vision.patch import Image


def read_set(path: Path) -> Iterator[tuple[Image, str, str]]:
    """The picture, text and writer of each item in a file."""
    with np.load(path) as arrays:
        images = arrays["images"] if "images" in arrays else np.hsplit(arrays["strip"], arrays["offsets"][1:-1])
        yield from zip(images, arrays["labels"].tolist(), arrays["writers"].tolist(), strict=True)
