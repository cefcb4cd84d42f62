"""The quirks of marked options: what is left of each when the print and this person's usual mark are taken away."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from pipeline.exam import Box
from pipeline.readers.views import scaled
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Points

SIDE, SPAN = 16, 1.25
FEWEST_MARKS, MOST_MARKS = 3, 12
LEVELS = 7
QUIRK = np.dtype([("option", "<u2"), ("shape", "i1", SIDE * SIDE)])


def take(overlay: Overlay, marked: Mapping[int, Box]) -> bytes:
    if len(marked) < FEWEST_MARKS:
        return b""
    boxes = [scaled(box, SPAN) for box in islice(marked.values(), MOST_MARKS)]
    views = [overlay.patch(overlay.blank.window(box.grown(0.5))).view(box, (SIDE, SIDE)) for box in boxes]
    rest = _unexplained(*np.moveaxis(np.array(views, float) / 255, -1, 0))
    quirks = np.zeros(len(boxes), QUIRK)
    quirks["option"] = list(marked)[:MOST_MARKS]
    quirks["shape"] = np.rint(LEVELS * rest / (abs(rest).max(axis=1, keepdims=True) + 1e-9))
    return quirks.tobytes()


def correlate(one: bytes, other: bytes) -> float | None:
    """None if there are too few marks to tell."""
    if not (one and other):
        return None
    ours, theirs = (
        {int(option): shape / (np.linalg.norm(shape) + 1e-9) for option, shape in np.frombuffer(each, QUIRK)}
        for each in (one, other)
    )
    return float(np.median([ours[key] @ theirs[key] if key in ours and key in theirs else 0 for key in ours | theirs]))


def _unexplained(ink: Points, printed: Points) -> Points:
    """Slopes stand for small shifts and curvatures for blur, so that neither counts as a quirk."""
    usual = np.broadcast_to(ink.mean(axis=0), ink.shape)
    of_print = _with_derivatives(printed)
    common = [np.ones_like(ink), *_with_derivatives(usual), *of_print, *(usual * each for each in of_print)]
    basis, seen = np.stack(common, axis=-1).reshape(len(ink), SIDE * SIDE, -1), ink.reshape(len(ink), -1, 1)
    weights = np.linalg.solve(basis.swapaxes(1, 2) @ basis + 1e-6 * np.eye(len(common)), basis.swapaxes(1, 2) @ seen)
    rest: Points = (seen - basis @ weights)[..., 0]
    return rest


def _with_derivatives(pictures: Points) -> list[Points]:
    padded = np.pad(pictures, ((0, 0), (1, 1), (1, 1)), mode="edge")
    left, right, above, below = padded[:, 1:-1, :-2], padded[:, 1:-1, 2:], padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]
    return [pictures, right - left, below - above, left + right + above + below]
