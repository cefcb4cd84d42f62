"""The first stage of alignment: from a guess to within a millimetre or two, by the distinctive landmarks."""

from collections.abc import Iterator

import cv2
import numpy as np

from pipeline.vision.landmarks import COARSE, FEWEST_LANDMARKS, Search
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import NEXT_PIXEL, Points

# How far from a flat page's place a landmark may lie.
FLAT_MM = 2.2
# If this share of the landmarks agree at once, nothing else need be tried.
CLEAR_MAJORITY = 0.8
# No printer or scanner stretches one side more than this against the other.
MOST_STRETCH = 1.25
# On a grid a landmark matches in several places. Maps are drawn through three such places at a time.
PEAKS, DRAWS, MOST_TRIES = 4, 1500, 4
# The landmarks' mean score on their own page is well above this.
LEAST_SCORE = 0.38


def rough_fits(guess: Overlay) -> Iterator[Overlay]:
    """The likeliest first."""
    search = _search(guess)
    # A sample must be of one mind, and all the landmarks nearly so.
    for tried, majority in ({search.landmarks.sample: 1} | {len(search.landmarks): CLEAR_MAJORITY}).items():
        correction, count = _agreed(*search.matches(tried)[:2])
        if count >= majority * tried:
            yield guess.corrected(correction)
    # Landmarks match far better once the size and angle are about right, so the search is made twice.
    for correction, _ in _best_maps(search, 1):
        closer = guess.corrected(correction)
        for better, score in _best_maps(_search(closer), MOST_TRIES):
            if score > LEAST_SCORE:
                yield closer.corrected(better)


def _search(overlay: Overlay) -> Search:
    return Search(overlay.blank.coarse, overlay.area)


def _agreed(places: Points, found: Points) -> tuple[Points, int]:
    """The map that most matches agree on, and how many do."""
    if len(places) < FEWEST_LANDMARKS:
        return np.eye(3), 0
    affine, agreeing = cv2.estimateAffine2D(places, found, ransacReprojThreshold=FLAT_MM)
    if affine is None or not _plausible(affine[:, :2]):
        return np.eye(3), 0
    count = int(agreeing.sum())
    if len(places) - count >= 2 and count > 2 * FEWEST_LANDMARKS:  # perhaps a photograph
        tilted, agreeing = cv2.findHomography(places, found, cv2.RANSAC, FLAT_MM)
        if tilted is not None and agreeing.sum() >= count + 2:
            return tilted, int(agreeing.sum())
    return np.vstack([affine, (0, 0, 1)]), count


def _best_maps(search: Search, count: int) -> Iterator[tuple[Points, float]]:
    """The distinct affine maps at which the landmarks' mean score is highest, and that score."""
    places, last = search.landmarks.places, 2 * COARSE.reach
    exact = search.scores(len(places))
    tolerant = np.array([cv2.dilate(scores, NEXT_PIXEL) for scores in exact])
    peaks = np.array([_peaks(scores, near) for scores, near in zip(exact, tolerant, strict=True)])
    rng = np.random.default_rng(0)
    which, peak = rng.integers(len(places), size=(DRAWS, 3)), rng.integers(PEAKS, size=(2, DRAWS, 3)).min(axis=0)
    rows = np.column_stack([places, np.ones(len(places))])
    spread = abs(np.linalg.det(rows[which])) > 0.1 * np.ptp(places, axis=0).prod() + 1
    shifting = np.linalg.solve(rows[which[spread]], peaks[which[spread], peak[spread]] - COARSE.reach)
    shifting = shifting[_plausible(np.eye(2) + shifting[:, :2] / COARSE.px_per_mm)]
    shifts = rows @ shifting
    x, y = np.rint(shifts + COARSE.reach).astype(int).transpose(2, 0, 1)
    in_reach = (np.minimum(x, y) >= 0) & (np.maximum(x, y) <= last)
    scores = (tolerant[np.arange(len(places)), y.clip(0, last), x.clip(0, last)] * in_reach).mean(axis=1)
    for _ in range(count):
        if not scores.size or scores.max() <= 0:
            return
        best = scores.argmax()
        yield np.eye(3) + np.vstack([shifting[best].T / COARSE.px_per_mm, (0, 0, 0)]), scores[best]
        scores[abs(shifts - shifts[best]).max(axis=(1, 2)) < 1.5 * FLAT_MM * COARSE.px_per_mm] = 0


def _peaks(scores: Points, near: Points) -> Points:
    """The x and y of the highest local peaks."""
    highest = np.argsort(np.where(scores == near, -scores, 1), axis=None)[:PEAKS]
    return np.column_stack(np.unravel_index(highest, scores.shape)[::-1])


def _plausible(linear: Points) -> Points:
    sizes = np.linalg.svd(linear, compute_uv=False)
    plausible: Points = (
        (np.linalg.det(linear) > 0) & (sizes[..., 0] < MOST_STRETCH) & (sizes[..., 1] > 1 / MOST_STRETCH)
    )
    return plausible
