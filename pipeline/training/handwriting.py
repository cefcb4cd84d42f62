"""Real handwriting, loaded as clouds of points that can be bent and redrawn with any pen."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from skimage.morphology import skeletonize

from pipeline.errors import GradeboxError
from pipeline.measure.specimens import read_set
from pipeline.vision.patch import Image, Points

HEIGHT_PX = 64
# One writer in this many is kept out of fitting, to calibrate on.
HELD_OUT_EVERY = 12
# Characters of unknown writers are dealt into this many made-up groups.
UNKNOWN_GROUPS = 24
GRAIN_PX = 0.7
# Ink is darker than the first share of the darkest pixel, and a stroke than the second share of the usual ink.
FAINTEST_INK, FAINTEST_STROKE = 0.15, 0.5
# A crumb with less than this share of a character's ink would be redrawn as large as a decimal point.
CRUMB = 0.025


@dataclass(frozen=True)
class Specimen:
    text: str
    spine: Points  # the centre line of the strokes, in pixels
    body: Points  # every inked pixel
    height: int

    def points(self, *, redrawn: bool) -> Points:
        return (self.spine if redrawn else self.body) / np.float32(self.height)


Writer = dict[str, list[Specimen]]  # by text


@dataclass(frozen=True)
class Collection:
    """The writers of one file."""

    name: str
    writers: list[Writer]

    @property
    def texts(self) -> set[str]:
        return {text for writer in self.writers for text in writer}

    def pick(self, writer: Writer, text: str, rng: Generator) -> Specimen:
        """This writer's specimen of a text, or another's if they never wrote it."""
        while text not in writer:
            writer = self.writers[rng.integers(len(self.writers))]
        return writer[text][rng.integers(len(writer[text]))]


def load(folder: Path, characters: str) -> tuple[list[Collection], list[Collection]]:
    """The collections to fit on and to calibrate on. No known writer is in both."""
    fitted, held_out = [], []
    sets = {path.stem: list(read_set(path)) for path in sorted(folder.glob("*.npz"))}
    if not sets:
        raise GradeboxError(f"{folder} holds no .npz files of handwriting")
    for name, items in sets.items():
        writers: dict[str, Writer] = defaultdict(lambda: defaultdict(list))
        for index, (image, text, writer) in enumerate(items):
            if set(text) <= set(characters) and image.any():
                writers[writer or f"unknown {index % UNKNOWN_GROUPS}"][text].append(_trace(image, text))
        # By name, so that a writer who appears in several files is held out of them all.
        apart = {writer for writer in writers if zlib.crc32(writer.encode()) % HELD_OUT_EVERY == 0}
        fitted.append(Collection(name, [dict(writers[writer]) for writer in writers if writer not in apart]))
        held_out.append(Collection(name, [dict(writers[writer]) for writer in writers if writer in apart]))
    return [each for each in fitted if each.writers], [each for each in held_out if each.writers]


def _trace(image: Image, text: str) -> Specimen:
    scale = HEIGHT_PX / len(image) * (1.3 if len(image) < HEIGHT_PX else 1)
    large = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    mask = _strokes(cv2.GaussianBlur(large, (0, 0), GRAIN_PX))
    body, spine = (np.argwhere(part)[:, ::-1] for part in (mask, skeletonize(mask)))  # type: ignore[no-untyped-call]
    corner = body.min(axis=0)
    return Specimen(
        text, (spine - corner).astype(np.int16), (body - corner).astype(np.int16), int(np.ptp(body[:, 1])) + 1
    )


def _strokes(image: Image) -> Image:
    """Judged by the usual ink, since a level set by the darkest breaks up a thin or pencilled stroke."""
    mask = image > FAINTEST_STROKE * np.median(image[image > FAINTEST_INK * image.max()])
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    sizes = stats[:, cv2.CC_STAT_AREA]
    strokes: Image = mask & (sizes >= CRUMB * sizes[1:].max())[np.asarray(labels, int)]
    return strokes
