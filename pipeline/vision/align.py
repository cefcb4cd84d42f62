"""Lays a blank on a scan, from a rough guess, and measures how well it fits."""

from dataclasses import dataclass

import numpy as np

from pipeline.vision.blank import Blank
from pipeline.vision.landmarks import FEWEST_LANDMARKS, FINE, Search
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Points
from pipeline.vision.placement import locate, nearness, placement_of, project
from pipeline.vision.rough import rough_fits
from pipeline.vision.sheet import Sheet

# A page fits if this share of its landmarks is in place. A torn corner and heavy marking cost less.
LEAST_FIT = 0.55
# With this share in place, another round would change nothing.
GOOD_FIT = 0.8
# With this share of a sample in place, and no more strain than this, the other landmarks are not looked for.
WHOLE_SAMPLE, NEARLY_FLAT = 0.95, 0.008
ROUNDS = 3
# How far a landmark may lie from where its neighbours put it.
BENT_MM = 0.8
# The error of finding a landmark, against the size of the usual bend, squared.
STIFFNESS = 0.04
# A landmark that matches worse than most, by several times this, has ink on it that may pull it aside.
SCORE_SPREAD = 0.05
# Bends smaller than this are only the error of measuring them.
LEAST_BEND_MM = 0.12
# No roller stretches paper by more than this share, but a fit that jumps a row of a grid does.
MOST_STRAIN = 0.12


@dataclass(frozen=True)
class Fit:
    overlay: Overlay
    share: float  # of the landmarks, how many are in place


def align(sheet: Sheet, blank: Blank, guess: Points) -> Fit | None:
    """`guess` is a homography from mm to pixels. None if the blank does not fit."""
    for rough in rough_fits(Overlay(sheet, blank, placement_of(guess))):
        fit = _closely(rough)
        if fit and fit.overlay.mesh.strain < MOST_STRAIN and not _has_slipped(fit.overlay):
            return fit
    return None


def _has_slipped(overlay: Overlay) -> bool:
    return bool(overlay.blank.grid) and overlay.blank.grid.has_slipped(overlay.fine, overlay.added)


def _closely(overlay: Overlay) -> Fit | None:
    for _ in range(ROUNDS):
        search = Search(overlay.blank.fine, overlay.area)
        fit, moved = _closer(overlay, search, search.landmarks.sample)
        if fit is None or fit.share < WHOLE_SAMPLE or fit.overlay.mesh.strain > NEARLY_FLAT:
            fit, moved = _closer(overlay, search, len(search.landmarks))
        if fit is None or fit.share < LEAST_FIT / 2:
            return None
        overlay = fit.overlay
        if fit.share >= GOOD_FIT and moved < 0.75 * FINE.reach_mm:
            break
    return fit if fit and fit.share >= LEAST_FIT else None


def _closer(overlay: Overlay, search: Search, tried: int) -> tuple[Fit | None, float]:
    """A better fit by the first so many landmarks, and the furthest that a landmark had to move."""
    homography = overlay.homography
    places, found, scores = search.matches(tried)
    if len(places) < FEWEST_LANDMARKS:
        return None, 0
    flat = project(np.linalg.inv(homography), locate(overlay.placement, found))
    usual = np.sort(scores)[len(scores) // 2]
    kept, doubts = np.ones(len(places), bool), 1 + (np.maximum(0, usual - scores) / SCORE_SPREAD) ** 2
    while kept.sum() >= FEWEST_LANDMARKS:
        correction, bends, surprises = _bend(places[kept], flat[kept], doubts[kept])
        if surprises.max() < BENT_MM:
            closer = Overlay(overlay.sheet, overlay.blank, placement_of(homography @ correction, bends))
            return Fit(closer, kept.sum() / tried), np.hypot(*(found - places)[kept].T).max()
        kept[kept] = surprises < max(BENT_MM, 0.8 * surprises.max())
    return None, 0


def _bend(places: Points, found: Points, doubts: Points) -> tuple[Points, Points, Points]:
    """An affine map and the bends that bring places to where they were found; and how far the others miss each."""
    centre = places.mean(axis=0)
    # Held back a little, so that landmarks along one line leave the other direction as it was.
    spread = (places - centre).T @ (places - centre) + 25 * np.eye(2)
    linear = np.eye(2) + np.linalg.solve(spread, (places - centre).T @ (found - places)).T
    correction = np.vstack([np.column_stack([linear, found.mean(axis=0) - linear @ centre]), (0, 0, 1)])
    rest = project(np.linalg.inv(correction), found) - places
    misses = np.hypot(*rest.T)
    if np.sort(misses)[len(misses) * 9 // 10] < LEAST_BEND_MM:
        return correction, np.empty((0, 4)), misses
    near = nearness(places[:, 0], places[:, 0]) * nearness(places[:, 1], places[:, 1])
    inverse = np.linalg.inv(near + STIFFNESS * np.diag(doubts))
    weights = inverse @ rest
    return correction, np.hstack([places, weights]), np.hypot(*weights.T) / inverse.diagonal()
