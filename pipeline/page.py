"""Reads one scanned image: the unit of work."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pipeline import fingerprint
from pipeline.exam import ChoiceField
from pipeline.form import Form, FormPage
from pipeline.raster import Raster
from pipeline.readers import unread
from pipeline.recognise import Match, Stranger, fit_of, recognise
from pipeline.records import Fault, Kind, PageRecord, Reading, Severity
from pipeline.vision.overlay import Overlay
from pipeline.vision.placement import homography_of, project
from pipeline.vision.sheet import Sheet
from pipeline.vision.sticker import read_sticker

NO_FIT = "The page does not fit its blank."
DEFORMED = Fault("deformed", Severity.ERROR, "A page is too crumpled, torn or skewed to read. Flatten and rescan it.")
DIRTY_GLASS = Fault("streak", Severity.NOTICE, "A streak runs down the page. Clean the scanner's glass.")
# Below this many pixels on a side, an image is no scan of a page.
SMALLEST_SIDE = 64
# A page that takes up no more than this share of the scan's length may have another beside it.
HALF = 0.6


def read_frame(raster: Raster, forms: Sequence[Form]) -> tuple[PageRecord, ...]:
    """One record, or the left and the right one of a spread."""
    found = _recognise(raster, forms)
    may_be_spread = isinstance(found, Stranger) or (isinstance(found, Match) and _fills_only_half(found, raster))
    return (may_be_spread and _read_spread(raster, forms)) or (_read(found),)


def read_as(raster: Raster, page: FormPage) -> PageRecord:
    """Reads a scan that a person has said to be this page."""
    return _read(Match(page, fit_of(Sheet(raster, max(page.exam.page_size)), page)))


def _recognise(raster: Raster, forms: Sequence[Form]) -> Match | Stranger | None:
    if min(raster.shape) < SMALLEST_SIDE:
        return Stranger("The image is too small to be a page.")
    return recognise(Sheet(raster, max((max(form.pack.exam.page_size) for form in forms), default=297)), forms)


def _read(found: Match | Stranger | None) -> PageRecord:
    if found is None:
        return PageRecord(Kind.BLANK)
    if isinstance(found, Stranger):
        fault = Fault("unknown-page", Severity.ERROR, f"A page was not recognised. {found.reason}")
        return PageRecord(Kind.UNKNOWN, faults=(fault,))
    page = found.page
    record = PageRecord(Kind.FORM, page.exam.id, page.number, found.copy)
    if found.fit is None:
        return replace(
            record,
            sticker=Reading(None, 0.0, NO_FIT) if page.sticker else None,
            readings={field.id: unread(field, NO_FIT) for field in page.fields},
            faults=(DEFORMED,) if page.fields or page.sticker else (),
        )
    overlay = found.fit.overlay
    readings = {name: reading for reader in page.readers for name, reading in reader.read(overlay).items()}
    return replace(
        record,
        turn=overlay.turn,
        placement=overlay.placement,
        fit=round(found.fit.share, 3),
        sticker=read_sticker(overlay, page.sticker, page.prints) if page.sticker else None,
        readings=readings,
        fingerprint=_fingerprint(overlay, page, readings),
        faults=(DIRTY_GLASS,) if overlay.is_streaked() else (),
    )


def _fingerprint(overlay: Overlay, page: FormPage, readings: Mapping[str, Reading]) -> str:
    written = [zone.box for zone in (*page.fields, page.sticker) if zone and not isinstance(zone, ChoiceField)]
    options = [(field, option) for field in page.fields if isinstance(field, ChoiceField) for option in field.options]
    marked = {
        at: each.box for at, (field, each) in enumerate(options) if each.label in (readings[field.id].value or ())
    }
    return fingerprint.take(overlay, written, marked)


def _fills_only_half(found: Match, raster: Raster) -> bool:
    if found.fit is None:
        return True
    corners = np.array([(0, 0), found.page.blank.size])
    span = np.ptp(project(found.fit.overlay.homography, corners), axis=0)
    return bool(span[np.argmax(raster.shape[::-1])] < HALF * max(raster.shape))


def _read_spread(raster: Raster, forms: Sequence[Form]) -> tuple[PageRecord, ...]:
    """Empty unless a page is found to fit one half."""
    wide = raster.shape[1] > raster.shape[0]
    halves = np.array_split(raster.whole, 2, axis=int(wide))
    first, second = (_read(_recognise(Raster(np.ascontiguousarray(half)), forms)) for half in halves)
    if not (first.placement or second.placement):
        return ()
    if second.placement:
        shift = np.eye(3)
        shift[int(not wide), 2] = halves[0].shape[int(wide)]
        homography = tuple((shift @ homography_of(second.placement)).ravel().tolist())
        second = replace(second, placement=replace(second.placement, homography=homography))
    # Both carry the spread's turn, since that says which half of the scan each is.
    turn = first.turn if first.placement else second.turn
    left, right = (first, second) if turn in (0, 1) else (second, first)
    return replace(left, turn=turn), replace(right, turn=turn)
