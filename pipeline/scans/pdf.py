"""PDF. Pages are rendered, unless one picture is all: in a layered scan no embedded picture is the page."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cached_property
from math import ceil, prod
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pypdfium2

from pipeline.errors import ScanError
from pipeline.exam import LARGEST_PAGE_MM, MM_PER_INCH
from pipeline.limits import MAX_PIXELS
from pipeline.scans.base import Encoding, Grey, Scan
from pipeline.scans.pdf_picture import SolePicture, visible_parts

if TYPE_CHECKING:
    from pipeline.scans.pdf_streams import Streams

# A page with nothing darker than this may be taken for a blank back.
PALE = 128
POINTS_PER_INCH = 72
LARGEST_PAGE_POINTS = LARGEST_PAGE_MM / MM_PER_INCH * POINTS_PER_INCH
# The standard puts the end mark within this many bytes of the end.
TRAILER_BYTES = 1024
# PDFium keeps every stream it has read until the document closes, so it is reopened after this many pages.
PAGES_PER_OPENING = 32
# A page that is more than pictures is known by its look, at a resolution where any mark still shows.
DIGEST_DPI = 50


class PdfScan(Scan):
    def __init__(self, file: BinaryIO, dpi: float, resources: ExitStack) -> None:
        # PDFium would repair a file that ends in an unfinished update, and show the pages before it.
        file.seek(max(0, file.seek(0, os.SEEK_END) - TRAILER_BYTES))
        _, end_mark, rest = file.read().rpartition(b"%%EOF")
        if not end_mark or b" 0 " in rest:
            raise ScanError("the file is cut off: the PDF has no end")
        self._file, self._dpi, self._pages_opened = file, dpi, 0
        self._document = pypdfium2.PdfDocument(file)
        resources.callback(lambda: self._document.close())

    def __len__(self) -> int:
        return len(self._document)

    def encoding(self, frame: int) -> Encoding:
        with self._page(frame) as page:
            images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
            filters = {name.removesuffix("Decode") for image in images for name in image.get_filters()}
        return Encoding(" ".join(["PDF", *sorted(filters)]), (self._dpi, self._dpi))

    def _pixels(self, frame: int) -> int:
        with self._page(frame) as page:
            sizes = [image.get_px_size() for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])]
            rendered = prod(page.get_size()) * _scale(page, self._dpi) ** 2
        return int(max([rendered, *map(prod, sizes)]))

    def picture_dpi(self, frame: int) -> float | None:
        """Of the finest picture on the page, if it has one."""
        with self._page(frame) as page:
            images = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
            return max((float(image.get_metadata().horizontal_dpi) for image in images), default=None)

    def _encoded(self, frame: int) -> Iterator[bytes]:
        with self._page(frame) as page:
            parts = visible_parts(page)
            if parts and all(part.type == pypdfium2.raw.FPDF_PAGEOBJ_IMAGE for part in parts):
                yield from (bytes(part.get_data()) for part in parts)
            else:
                yield _render(page, DIGEST_DPI).tobytes()

    def _decode(self, frame: int) -> Grey:
        with self._page(frame) as page:
            picture = self._sole_picture(page, frame)
            if picture and (grey := picture.page()) is not None:
                return grey
            grey = _render(page, self._dpi)
            if grey.min() > PALE:
                _check_pictures(page)
            return grey

    def _copy(self, frame: int, turn: int) -> bytes | None:
        with self._page(frame) as page:
            picture = self._sole_picture(page, frame)
            is_upright = picture and not (picture.turn + turn) % 4
            return picture.as_tiff(self._dpi) if picture and is_upright else None

    def _sole_picture(self, page: pypdfium2.PdfPage, frame: int) -> SolePicture | None:
        width, height = (ceil(side * _scale(page, self._dpi)) for side in page.get_size())
        return SolePicture.of(page, (width, height), lambda: self._streams.storage(frame))

    @cached_property
    def _streams(self) -> "Streams":
        from pipeline.scans.pdf_streams import Streams  # slow to import, and only a PDF of pictures needs it

        return Streams(self._file, self.resources)

    def _page(self, frame: int) -> "closing[pypdfium2.PdfPage]":
        self._pages_opened += 1
        if self._pages_opened % PAGES_PER_OPENING == 0:
            self._document.close()
            self._document = pypdfium2.PdfDocument(self._file)
        return closing(self._document[frame])


def _scale(page: pypdfium2.PdfPage, dpi: float) -> float:
    width, height = page.get_size()
    # Some scanners write one point per pixel, which makes A4 over a metre long.
    scale = dpi / POINTS_PER_INCH * min(1, LARGEST_PAGE_POINTS / max(width, height))
    return float(min(scale, (MAX_PIXELS / (width * height)) ** 0.5))


def _check_pictures(page: pypdfium2.PdfPage) -> None:
    """PDFium leaves out a picture that it cannot decode, and the page would then be dropped as a blank back."""
    for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
        image.get_bitmap()


def _render(page: pypdfium2.PdfPage, dpi: float) -> Grey:
    return np.array(page.render(scale=_scale(page, dpi), grayscale=True).to_numpy(), np.uint8)
