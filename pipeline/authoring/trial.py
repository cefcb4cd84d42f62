"""Reads one filled-in paper with a pack, to show how the pack works or to take the key from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2

from pipeline.candidate import identify
from pipeline.exam import Box
from pipeline.form import prepare
from pipeline.pack import Pack
from pipeline.pack.key import score
from pipeline.page import read_frame
from pipeline.raster import Raster
from pipeline.readers import settle
from pipeline.records import PageRecord, Reading
from pipeline.vision.overlay import Overlay
from pipeline.vision.patch import PX_PER_MM, Image
from pipeline.vision.sheet import Sheet


@dataclass(frozen=True)
class Trial:
    pictures: Mapping[int, Image]  # the scan of each page that was found, laid exactly over the blank
    readings: Mapping[str, Reading]
    candidate: Reading | None
    score: float | None
    remarks: tuple[str, ...]


def try_paper(pack: Pack, images: Iterable[Image]) -> Trial:
    """Stops at a page that comes a second time, where the next paper of a stack begins."""
    form, page = prepare(pack), Box(0, 0, *pack.exam.page_size)
    records: dict[int, PageRecord] = {}
    pictures, remarks = {}, []
    found = ((image, record) for image in images for record in read_frame(Raster(image), [form]))
    for image, record in found:
        if record.page in records:
            remarks.append("The scan holds more than one paper, and only the first is shown.")
            break
        remarks += [fault.message for fault in record.faults]
        if record.page:
            records[record.page] = record
        if record.page and record.placement:
            overlay = Overlay(Sheet(Raster(image), max(page)), form.pages[record.page - 1].blank, record.placement)
            pictures[record.page] = cv2.bitwise_not(overlay.page(PX_PER_MM))
    if missing := sorted(set(range(1, pack.page_count + 1)) - records.keys() - form.optional_pages):
        remarks.append(f"Not in the scan: page {', '.join(map(str, missing))}.")
    readings = settle({name: reading for record in records.values() for name, reading in record.readings.items()})
    sticker = next((record.sticker for record in records.values() if record.sticker), None)
    values = {name: reading.value for name, reading in readings.items()}
    points = score(pack.key, pack.exam, values) if pack.key else None
    return Trial(pictures, readings, identify(pack, sticker, readings), points, tuple(dict.fromkeys(remarks)))
