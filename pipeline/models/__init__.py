"""The shipped int8 models. Each reads a view of scan and blank, and gives steps of chances over its alphabet."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.vision.patch import Image, Points

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError:  # the same runtime under its earlier name
    from tflite_runtime.interpreter import Interpreter

FOLDER = Path(__file__).parent
# Views are padded to a multiple of this width, so that few shapes need an interpreter of their own.
WIDTH_STEP = 32
# Each takes up to 1.5 MB, and a worker would otherwise collect one for every width that it ever met.
INTERPRETERS = 12


@dataclass(frozen=True)
class Model:
    file: Path
    alphabet: str
    temperature: float = 1.0  # divides the scores, so that chances mean what they say
    threshold: float = 0.0  # less confidence than this goes to review

    def scores(self, view: Image) -> Points:
        """For each step: a score for every symbol, then one for no symbol. Only their differences count."""
        padded = pad(view)
        interpreter, source, result = _interpreter(self.file, padded.shape)
        interpreter.set_tensor(source["index"], (padded ^ 128).view(np.int8)[np.newaxis])
        interpreter.invoke()
        scores: Points = interpreter.get_tensor(result["index"])[0, 0] * result["quantization"][0]
        return scores

    def chances(self, view: Image) -> Points:
        return softmax(self.scores(view) / self.temperature)


def softmax(scores: Points) -> Points:
    weights = np.exp(scores, dtype=float)  # int8 scores are far too small to overflow it
    chances: Points = weights / weights.sum(axis=-1, keepdims=True)
    return chances


def pad(view: Image) -> Image:
    spare = -view.shape[1] % WIDTH_STEP
    return np.concatenate([view, np.zeros((len(view), spare, view.shape[2]), np.uint8)], axis=1) if spare else view


@cache
def load(name: str) -> Model:
    card = json.loads((FOLDER / f"{name}.json").read_text())
    return Model(FOLDER / f"{name}.tflite", card["alphabet"], card["temperature"], card.get("threshold", 0))


@cache
def version() -> str:
    """Changes whenever a model or its calibration does."""
    files = sorted([*FOLDER.glob("*.tflite"), *FOLDER.glob("*.json")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


@lru_cache(maxsize=INTERPRETERS)
def _interpreter(file: Path, shape: tuple[int, ...]) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    interpreter = Interpreter(model_path=str(file), num_threads=1)
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], (1, *shape))
    with _silenced():
        interpreter.allocate_tensors()
    return interpreter, interpreter.get_input_details()[0], interpreter.get_output_details()[0]


@contextmanager
def _silenced() -> Iterator[None]:
    """The runtime announces its delegate on standard error from C++, and has no switch for that."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
