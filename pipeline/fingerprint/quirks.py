"""The quirks of marked options: what is left of each when the print and this person's usual mark are taken away."""

from collections.abc import Mapping
from itertools import islice
from statistics import median

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.readers.views import scaled
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Points

SIDE, SPAN = 16, 1.25
FEWEST_MARKS, MOST_MARKS = 3, 12
LEVELS = 7
QUIRK = np.dtype([("option", "<u2"), ("shape", "i1", SIDE * SIDE)])
# For each pixel: itself, and those to its left, to its right, above and below it.
_STEPS = np.array([(0, 0, 0, -1, 1), (0, -1, 1, 0, 0)])[..., np.newaxis]
NEIGHBOURS = np.ravel_multi_index(tuple(np.indices((SIDE, SIDE)).reshape(2, 1, -1) + _STEPS), (SIDE, SIDE), "clip")
DERIVATIVES = np.array([(1.0, 0, 0, 0, 0), (0, -1, 1, 0, 0), (0, 0, 0, -1, 1), (0, 1, 1, 1, 1)])


def take(overlay: Overlay, marked: Mapping[int, Box]) -> bytes:
    if len(marked) < FEWEST_MARKS:
        return b""
    patches = (overlay.patch(overlay.blank.window(scaled(box, SPAN))) for box in islice(marked.values(), MOST_MARKS))
    views = [
        cv2.resize(cv2.merge([each.ink, each.window.print]), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        for each in patches
    ]
    rest = _unexplained(*np.reshape(views, (-1, SIDE * SIDE, 2)).transpose(2, 0, 1) / 255)
    quirks = np.zeros(len(views), QUIRK)
    quirks["option"] = list(marked)[:MOST_MARKS]
    quirks["shape"] = np.rint(LEVELS * rest / (abs(rest).max(axis=1, keepdims=True) + 1e-9))
    return quirks.tobytes()


def correlate(one: bytes, other: bytes) -> float | None:
    """None if there are too few marks to tell."""
    if not (one and other):
        return None
    ours, theirs = np.frombuffer(one, QUIRK), np.frombuffer(other, QUIRK)
    here, there = np.nonzero(np.equal.outer(ours["option"], theirs["option"]))
    mine, yours = ours["shape"][here].astype(float), theirs["shape"][there].astype(float)
    shared = np.vecdot(mine, yours) / (np.sqrt(np.vecdot(mine, mine) * np.vecdot(yours, yours)) + 1e-9)
    unshared = len(ours) + len(theirs) - 2 * len(shared)
    return float(median(shared.tolist() + [0] * unshared))


def _unexplained(ink: Points, printed: Points) -> Points:
    """Each picture is a row. Slopes stand for small shifts and curvatures for blur, so that neither is a quirk."""
    usual = ink.mean(axis=0)
    of_usual, of_print = (DERIVATIVES @ each.take(NEIGHBOURS, axis=-1) for each in (usual, printed))
    alike = np.vstack([np.ones_like(usual), of_usual])
    basis = np.hstack([np.broadcast_to(alike, (len(ink), *alike.shape)), of_print, usual * of_print])
    weights = np.linalg.solve(basis @ basis.mT + 1e-6 * np.eye(basis.shape[1]), basis @ ink[..., np.newaxis])
    rest: Points = ink - (weights.mT @ basis)[:, 0]
    return rest
