"""Lays a blank on a scan, from a rough guess, and measures how well it fits."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.records import Placement
from pipeline.vision.blank import Blank
from pipeline.vision.landmarks import COARSE, FEWEST_LANDMARKS, FINE
from pipeline.vision.overlay import Overlay, homography_of, locate, nearness, project
from pipeline.vision.patch import Points
from pipeline.vision.sheet import Sheet

# A page fits if this share of its landmarks is in place. A torn corner and heavy marking cost far less.
LEAST_FIT = 0.6
# With this share in place, another round would change nothing.
GOOD_FIT = 0.8
ROUNDS = 3
# How far from a flat page's place a landmark may lie, and from where its neighbours put it.
FLAT_MM, BENT_MM = 2.2, 0.8
# The error of finding a landmark, against the size of the usual bend, squared.
STIFFNESS = 0.04
# Bends smaller than this are only the error of measuring them.
LEAST_BEND_MM = 0.12
# No printer or scanner stretches one side more than this against the other.
MOST_STRETCH = 1.3


@dataclass(frozen=True)
class Fit:
    overlay: Overlay
    share: float  # of the landmarks, how many are in place


def align(sheet: Sheet, blank: Blank, guess: Points) -> Fit | None:
    """`guess` is a homography from mm to pixels. None if the blank does not fit."""
    overlay, share = Overlay(sheet, blank, _placement(guess)), 0.0
    for _ in range(ROUNDS):
        rough = _roughly(overlay)
        if rough is None or rough.share <= share:
            break
        overlay, share = rough.overlay, rough.share
        if share >= GOOD_FIT:
            break
    if share < LEAST_FIT:
        return None
    for _ in range(ROUNDS):
        exact, moved = _exactly(overlay)
        if exact is None:
            return None
        overlay = exact.overlay
        if exact.share >= GOOD_FIT and moved < 0.75 * FINE.reach_mm:
            break
    return Fit(overlay, min(share, exact.share)) if exact and exact.share >= LEAST_FIT else None


def _roughly(overlay: Overlay) -> Fit | None:
    places, found = overlay.blank.coarse.find(overlay.page(COARSE.px_per_mm))
    if len(places) < FEWEST_LANDMARKS:
        return None
    affine, agreeing = cv2.estimateAffine2D(places, found, ransacReprojThreshold=FLAT_MM)
    if affine is None or not _plausible(affine[:, :2]):
        return None
    correction, count = np.vstack([affine, (0, 0, 1)]), int(agreeing.sum())
    if len(places) - count >= 2 and count > FEWEST_LANDMARKS:  # perhaps a photograph
        tilted, agreeing = cv2.findHomography(places, found, cv2.RANSAC, FLAT_MM)
        if tilted is not None and agreeing.sum() >= count + 2:
            correction, count = tilted, int(agreeing.sum())
    placement = _placement(homography_of(overlay.placement) @ correction)
    return Fit(Overlay(overlay.sheet, overlay.blank, placement), count / len(overlay.blank.coarse))


def _exactly(overlay: Overlay) -> tuple[Fit | None, float]:
    """The better fit, and the furthest that a landmark had to move."""
    places, found = overlay.blank.fine.find(overlay.page(FINE.px_per_mm))
    if len(places) < FEWEST_LANDMARKS:
        return None, 0
    homography, moves = homography_of(overlay.placement), np.hypot(*(found - places).T)
    flat = project(np.linalg.inv(homography), locate(overlay.placement, found))
    kept = np.ones(len(places), bool)
    while kept.sum() >= FEWEST_LANDMARKS:
        correction, bends, surprises = _bend(places[kept], flat[kept])
        if surprises.max() < BENT_MM:
            placement = _placement(homography @ correction, bends)
            return Fit(Overlay(overlay.sheet, overlay.blank, placement), kept.sum() / len(overlay.blank.fine)), moves[
                kept
            ].max()
        kept[kept] = surprises < max(BENT_MM, 0.8 * surprises.max())
    return None, 0


def _bend(places: Points, found: Points) -> tuple[Points, Points, Points]:
    """An affine map and the bends that bring places to where they were found; and how far the others miss each."""
    centre = places.mean(axis=0)
    # Held back a little, so that landmarks along one line leave the other direction as it was.
    spread = (places - centre).T @ (places - centre) + 25 * np.eye(2)
    linear = np.eye(2) + np.linalg.solve(spread, (places - centre).T @ (found - places)).T
    correction = np.vstack([np.column_stack([linear, found.mean(axis=0) - linear @ centre]), (0, 0, 1)])
    rest = project(np.linalg.inv(correction), found) - places
    misses = np.hypot(*rest.T)
    if np.quantile(misses, 0.9) < LEAST_BEND_MM:
        return correction, np.empty((0, 4)), misses
    near = nearness(places[:, 0], places[:, 0]) * nearness(places[:, 1], places[:, 1])
    inverse = np.linalg.inv(near + STIFFNESS * np.eye(len(places)))
    weights = inverse @ rest
    return correction, np.hstack([places, weights]), np.hypot(*weights.T) / inverse.diagonal()


def _plausible(linear: Points) -> bool:
    longest, shortest = np.linalg.svd(linear, compute_uv=False)
    return bool(np.linalg.det(linear) > 0 and 1 / MOST_STRETCH < shortest <= longest < MOST_STRETCH)


def _placement(homography: Points, bends: Points | None = None) -> Placement:
    rows = () if bends is None else bends.round(3).tolist()
    return Placement(tuple((homography / homography[2, 2]).ravel().tolist()), tuple(map(tuple, rows)))
