"""Makes a model's confidence mean what it says, and chooses its review threshold, on held-out examples."""

from dataclasses import dataclass

import numpy as np

from pipeline.models import Model, softmax
from pipeline.readers.ctc import ILLEGIBLE, spell
from pipeline.training.tasks import Example

TEMPERATURES = (0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5)


@dataclass(frozen=True)
class Calibration:
    temperature: float
    threshold: float
    # On the held-out examples that need no review by their nature:
    right: float
    review: float


def calibrate(model: Model, held_out: list[Example], silent_share: float) -> Calibration:
    scores = [model.scores(view) for view, _ in held_out]
    truths = [text for _, text in held_out]

    def judge(temperature: float) -> tuple[float, np.ndarray, np.ndarray, list[str]]:
        spelt = [spell(softmax(each / temperature), model.alphabet) for each in scores]
        texts = [max(chances, key=chances.__getitem__) for chances in spelt]
        confidence = np.array([max(chances.values()) for chances in spelt])
        right = np.array(texts) == np.array(truths)
        surprise = -np.log(np.clip(np.where(right, confidence, 1 - confidence), 1e-5, 1)).mean()
        return surprise, confidence, right, texts

    judged = {temperature: judge(temperature) for temperature in TEMPERATURES}
    temperature = min(judged, key=lambda each: judged[each][0])
    _, confidence, right, texts = judged[temperature]
    flagged = np.array([ILLEGIBLE in text for text in texts])
    unflagged_errors = np.sort(confidence[~right & ~flagged])[::-1]
    allowed = int(silent_share * len(held_out))
    threshold = float(unflagged_errors[allowed]) if allowed < len(unflagged_errors) else 0.5
    clear = np.array([ILLEGIBLE not in text for text in truths])
    review = (flagged | (confidence < threshold))[clear].mean()
    return Calibration(temperature, round(threshold, 4), round(right[clear].mean(), 4), round(review, 4))
