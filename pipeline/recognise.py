"""Finds out which page of which exam a scan shows: by its code, else by its look."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.form import Form, FormPage, code_box
from pipeline.page_codes import parse_page_code
from pipeline.vision import guesses
from pipeline.vision.align import Fit, align
from pipeline.vision.blankness import Blankness
from pipeline.vision.codes import Code, zbar, zxing
from pipeline.vision.likeness import closer_to, resemblances
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import Image, Points
from pipeline.vision.placement import project
from pipeline.vision.sheet import Sheet

# A code is looked for this far round its place before the whole scan is searched.
CODE_REACH_MM = 12
CODE_PX_PER_MM = 10
# Aligning is slow, and matching features slower, so only this many of the likeliest pages get each.
EDGE_TRIES, FEATURE_TRIES = 12, 4
# A fit this good ends the search. A worse one might be the right page upside down, so the best is taken.
CERTAIN_FIT = 0.85

Try = tuple[FormPage, Points]  # a page, and a guess at where it lies


@dataclass(frozen=True)
class Match:
    page: FormPage
    fit: Fit | None  # None if the code names the page, but the page does not fit its blank
    copy: str | None = None


@dataclass(frozen=True)
class Stranger:
    reason: str


def recognise(sheet: Sheet, forms: Sequence[Form]) -> Match | Stranger | None:
    """None for a page that is surely blank."""
    blankness = Blankness(sheet)
    for code in _codes(sheet, forms, blankness):
        if named := _named(code.text, forms):
            page, copy = named
            first = None if page.code is None else guesses.by_code(page.code, code.corners)
            fit = fit_of(sheet, page, first)
            # A code can be read even where it only shows through from the other side.
            if fit or not blankness.is_faint(code.corners):
                return Match(page, fit, copy)
    if blankness.is_bare:
        return None
    pages = [page for form in forms for page in form.pages if page.blank.can_be_aligned]
    tries = _by_look(sheet, pages)
    found = _best(sheet, tries[:1])
    if not found or found[1].share < CERTAIN_FIT:
        if blankness.is_blank:
            return None
        likeliest = list(dict.fromkeys(page for page, _ in tries))[:FEATURE_TRIES]
        found = _best(sheet, tries[1:EDGE_TRIES], found) or _best(sheet, _by_features(sheet, likeliest))
    if not found:
        return Stranger("It has no readable page code and looks like no page of a loaded exam.")
    return _confirmed(*found, pages, forms)


def _codes(sheet: Sheet, forms: Sequence[Form], blankness: Blankness) -> Iterator[Code]:
    """The cheapest look first: round each code's place in the shrunk scan, then there in full, then everywhere."""
    coded = [form for form in forms if form.pack.exam.page_code or form.pack.exam.page_codes]
    (ink, scale), places = sheet.ink(1), []
    for place in _code_places(sheet, coded):
        places.append(place)
        (left, top), (right, bottom) = corners = (place * scale).astype(int)
        yield from _in_crop(~ink[top:bottom, left:right], corners[0], scale)
    if not coded or blankness.is_bare:
        return
    for place in places if scale < 1 else ():
        (left, top), (right, bottom) = place
        yield from _in_crop(sheet.raster.band(top, bottom)[:, left:right], place[0], 1)
    yield from zxing(sheet.raster.whole)


def _code_places(sheet: Sheet, forms: Sequence[Form]) -> Iterator[Points]:
    """Each as its top left and bottom right pixel."""
    for page in {page.code_place: page for form in forms for page in form.pages if page.code_place}.values():
        around = code_box(np.array(page.code)).grown(CODE_REACH_MM)
        for guess in guesses.by_edges(sheet, page.blank):
            pixels = project(guess, np.array([around[:2], np.add(around[:2], around[2:])]))
            yield np.sort(pixels, axis=0).clip(0).astype(int)


def _in_crop(crop: Image, corner: Points, scale: float) -> list[Code]:
    return [Code(code.text, (code.corners + corner) / scale) for code in zxing(crop)] if crop.size else []


def _named(text: str, forms: Sequence[Form]) -> tuple[FormPage, str | None] | None:
    codes = ((form, parse_page_code(form.pack.exam, text)) for form in forms)
    named = [
        (form.pages[code.page - 1], code.copy) for form, code in codes if code and 0 < code.page <= len(form.pages)
    ]
    return named[0] if len(named) == 1 else None  # a code that two exams share leaves it to the page's look


def fit_of(sheet: Sheet, page: FormPage, first: Points | None = None) -> Fit | None:
    """Of a page that is known."""
    if not page.blank.can_be_aligned:
        return None
    if first is not None and (fit := align(sheet, page.blank, first)):
        return fit
    by_edges = ((page, guess) for guess in guesses.by_edges(sheet, page.blank))
    found = _best(sheet, by_edges) or _best(sheet, _by_features(sheet, [page]))
    return found[1] if found else None


def _by_look(sheet: Sheet, pages: Sequence[FormPage]) -> list[Try]:
    """Every page at every turn, the likeliest first."""
    scored: list[tuple[float, Try]] = []
    for size in dict.fromkeys(page.blank.size for page in pages):
        alike = [page for page in pages if page.blank.size == size]
        for guess in guesses.by_edges(sheet, alike[0].blank):
            scores = resemblances(sheet, [page.blank for page in alike], guess)
            scored += [(score, (page, guess)) for score, page in zip(scores, alike, strict=True)]
    return [each for _, each in sorted(scored, key=lambda item: -item[0])]


def _by_features(sheet: Sheet, pages: Iterable[FormPage]) -> Iterator[Try]:
    return ((page, guess) for page in pages if (guess := guesses.by_features(sheet, page.blank)) is not None)


def _best(sheet: Sheet, tries: Iterable[Try], best: tuple[FormPage, Fit] | None = None) -> tuple[FormPage, Fit] | None:
    for page, guess in tries:
        fit = align(sheet, page.blank, guess)
        if fit and (best is None or fit.share > best[1].share):
            best = page, fit
            if fit.share >= CERTAIN_FIT:
                break
    return best


def _confirmed(page: FormPage, fit: Fit, pages: Sequence[FormPage], forms: Sequence[Form]) -> Match | Stranger:
    """Pages of one layout fit each other's blanks, so a fit alone does not say which it is."""
    sheet, here = fit.overlay.sheet, fit.overlay.homography
    for text in _code_in_place(fit.overlay, page):
        if named := _named(text, forms):
            return Match(named[0], fit if named[0] is page else fit_of(sheet, named[0], here), named[1])
        if not parse_page_code(page.exam, text):
            return Stranger("Its page code belongs to no loaded exam.")
    for rival in pages:
        if rival is not page and closer_to(fit.overlay, rival.blank) and (better := fit_of(sheet, rival, here)):
            page, fit = rival, better
    if any(closer_to(fit.overlay, rival.blank) is not False for rival in pages if rival is not page):
        return Stranger("It has no readable page code, and looks like more than one page.")
    return Match(page, fit)


def _code_in_place(overlay: Overlay, page: FormPage) -> Iterator[str]:
    """A code that the quick search missed often reads once it is upright and smoothed."""
    if page.code is None:
        return
    upright = overlay.grey(code_box(page.code).grown(4), CODE_PX_PER_MM)
    for picture in (upright, cv2.medianBlur(upright, 3), cv2.GaussianBlur(upright, (0, 0), 1.5)):
        yield from (code.text for code in zxing(picture))
        yield from zbar(picture)
