"""Finds out which page of which exam a scan shows: by its code, else by its look."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from pipeline.exam import Box
from pipeline.form import Form, FormPage, code_box
from pipeline.page_codes import parse_page_code
from pipeline.vision import guesses
from pipeline.vision.align import Fit, align
from pipeline.vision.codes import Code, zbar, zxing
from pipeline.vision.likeness import closer_to, resemblance
from pipeline.vision.overlay import Overlay, project
from pipeline.vision.patch import Points
from pipeline.vision.sheet import Sheet

# A code is looked for this far round its place before the whole scan is searched.
CODE_REACH_MM = 12
CODE_PX_PER_MM = 10
# Matching features is slow, so only this many of the likeliest pages get it.
FEATURE_TRIES = 4


@dataclass(frozen=True)
class Match:
    page: FormPage
    copy: str | None
    fit: Fit | None  # None if the code names the page, but the page does not fit its blank


@dataclass(frozen=True)
class Stranger:
    reason: str


def recognise(sheet: Sheet, forms: Sequence[Form]) -> Match | Stranger | None:
    """None for a page that is surely blank."""
    pages = [page for form in forms for page in form.pages]
    for code in _codes(sheet, forms):
        if named := _named(code.text, forms):
            page, copy = named
            first = [] if page.code is None else [guesses.by_code(page.code, code.corners)]
            return Match(page, copy, _first_fit(sheet, page, chain(first, _guesses(sheet, page))))
    if found := _by_look(sheet, pages):
        return _confirmed(*found, pages, forms)
    return (
        None if sheet.is_blank() else Stranger("It has no readable page code and looks like no page of a loaded exam.")
    )


def _codes(sheet: Sheet, forms: Sequence[Form]) -> Iterator[Code]:
    coded = [form for form in forms if form.pack.exam.page_code or form.pack.exam.page_codes]
    places = {
        (page.blank.size, *(page.code.mean(axis=0) // 5)): (page.blank, page.code)
        for form in coded
        for page in form.pages
        if page.code is not None
    }
    for blank, corners in places.values():
        for guess in guesses.by_edges(sheet, blank):
            around = code_box(corners).grown(CODE_REACH_MM)
            pixels = project(guess, np.array([around[:2], np.add(around[:2], around[2:])]))
            (left, top), (right, bottom) = np.sort(pixels, axis=0).clip(0).astype(int)
            if (crop := sheet.grey[top:bottom, left:right]).size:
                yield from (Code(code.text, code.corners + np.array([left, top])) for code in zxing(crop))
    if coded:
        yield from zxing(sheet.grey)


def _named(text: str, forms: Sequence[Form]) -> tuple[FormPage, str | None] | None:
    codes = ((form, parse_page_code(form.pack.exam, text)) for form in forms)
    named = [
        (form.pages[code.page - 1], code.copy) for form, code in codes if code and 0 < code.page <= len(form.pages)
    ]
    return named[0] if len(named) == 1 else None  # a code that two exams share leaves it to the page's look


def _guesses(sheet: Sheet, page: FormPage) -> Iterator[Points]:
    yield from guesses.by_edges(sheet, page.blank)
    if (guess := guesses.by_features(sheet, page.blank)) is not None:
        yield guess


def _first_fit(sheet: Sheet, page: FormPage, tries: Iterator[Points]) -> Fit | None:
    if not page.blank.can_be_aligned:
        return None
    return next(filter(None, (align(sheet, page.blank, guess) for guess in tries)), None)


def _by_look(sheet: Sheet, pages: Sequence[FormPage]) -> tuple[FormPage, Fit] | None:
    tries = [
        (page, guess) for page in pages if page.blank.can_be_aligned for guess in guesses.by_edges(sheet, page.blank)
    ]
    tries.sort(key=lambda each: -resemblance(sheet, each[0].blank, each[1]))
    for rank, (page, guess) in enumerate(tries):
        if fit := align(sheet, page.blank, guess):
            return page, fit
        if rank == 0 and sheet.is_blank():
            return None
    for page in list(dict.fromkeys(page for page, _ in tries))[:FEATURE_TRIES]:
        if (matched := guesses.by_features(sheet, page.blank)) is not None and (
            fit := align(sheet, page.blank, matched)
        ):
            return page, fit
    return None


def _confirmed(page: FormPage, fit: Fit, pages: Sequence[FormPage], forms: Sequence[Form]) -> Match | Stranger:
    """Pages of one layout fit each other's blanks, so a fit alone does not say which it is."""
    for text in _code_in_place(fit.overlay, page):
        if not (named := _named(text, forms)):
            if not parse_page_code(page.exam, text):
                return Stranger("Its page code belongs to no loaded exam.")
        else:
            return Match(*named, fit if named[0] is page else _refit(fit, named[0]))
    rivals = [rival for rival in pages if rival is not page]
    for rival in rivals:
        if closer_to(fit.overlay, rival.blank) and (better := _refit(fit, rival)):
            page, fit = rival, better
    if any(closer_to(fit.overlay, rival.blank) is not False for rival in pages if rival is not page):
        return Stranger("It has no readable page code, and looks like more than one page.")
    return Match(page, None, fit)


def _refit(fit: Fit, page: FormPage) -> Fit | None:
    sheet = fit.overlay.sheet
    return _first_fit(sheet, page, chain([np.reshape(fit.overlay.placement.homography, (3, 3))], _guesses(sheet, page)))


def _code_in_place(overlay: Overlay, page: FormPage) -> Iterator[str]:
    """A code that the quick search missed often reads once it is upright and smoothed."""
    if page.code is None:
        return
    upright = overlay.grey(Box(*code_box(page.code)).grown(4), CODE_PX_PER_MM)
    for picture in (upright, cv2.medianBlur(upright, 3), cv2.GaussianBlur(upright, (0, 0), 1.5)):
        yield from (code.text for code in zxing(picture))
        yield from zbar(picture)
