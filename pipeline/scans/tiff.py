"""TIFF. tifffile checks that the file is whole. imagecodecs decodes plain pages; Pillow, or else tifffile, the rest."""

import logging
import struct
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import islice
from math import ceil
from typing import BinaryIO

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image, ImageFile, ImageOps
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from pipeline.errors import ScanError
from pipeline.limits import MAX_PAGES
from pipeline.raster import Raster
from pipeline.scans.base import (
    Encoding,
    Grey,
    Scan,
    check_pixels,
    is_oblong,
    load_in_place,
    squared,
    to_grey,
    upright_dpi,
)
from pipeline.scans.jpeg_strips import JpegRaster, decode_jpeg
from pipeline.scans.strips import (
    check_not_blanked,
    copy_of,
    decode_group_4,
    is_in_colour,
    is_in_strips,
    is_plain,
    one_page,
    orientation,
    strips,
    tags_of,
)

# tifffile gives a white page, and no error, for some files in these codings.
FAX_CODINGS = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
# A copy over SMB first makes the file full size, in zeros. No compressed page ends in as many as this.
UNWRITTEN_BYTES = 512
# A page may be followed by reduced copies of itself; more than this many would be a loop or an attack.
MAX_IMAGES = 5 * MAX_PAGES
BAND_ROWS = 256

# What tifffile logs about damage is found, and raised, below.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class TiffScan(Scan):
    def __init__(self, file: BinaryIO, resources: ExitStack) -> None:
        self._file = file
        self._tiff = resources.enter_context(tifffile.TiffFile(file, name="scan", is_lsm=False, is_ndpi=False))
        self._indices: list[int] = []
        self._sizes: list[int] = []
        for index, image in enumerate(islice(self._tiff.pages, MAX_IMAGES)):
            page = image.aspage()
            self._check_whole(page, len(self._indices) + 1)
            check_pixels(page.imagewidth, page.imagelength)
            if not (page.is_reduced or page.is_mask):
                self._indices.append(index)
                self._sizes.append(page.imagewidth * page.imagelength)
            if len(self._indices) > MAX_PAGES:
                return
        self._check_last_link()

    def __len__(self) -> int:
        return len(self._indices)

    def _directory(self, frame: int) -> TiffPage:
        """The frame's tags, and where its data lies."""
        return self._tiff.pages[self._indices[frame]].aspage()

    def encoding(self, frame: int) -> Encoding:
        page = self._directory(frame)
        return Encoding(f"TIFF {getattr(page.compression, 'name', 'NONE')}", _dpi(page))

    def _check_whole(self, page: TiffPage, number: int) -> None:
        end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)), default=0)
        listed = 0 < len(page.dataoffsets) == len(page.databytecounts) and all(page.dataoffsets)
        if not (listed and page.imagewidth and page.imagelength and end <= self._tiff.filehandle.size):
            raise ScanError(f"the file is cut off or damaged at page {number}")
        if page.compression != COMPRESSION.NONE and page.databytecounts[-1] > UNWRITTEN_BYTES:
            self._file.seek(end - UNWRITTEN_BYTES)
            if not any(self._file.read(UNWRITTEN_BYTES)):
                raise ScanError(f"the file is unfinished at page {number}")

    def _check_last_link(self) -> None:
        """tifffile stops without an error at a link that leads nowhere; a whole file's last link is zero."""
        layout = self._tiff.tiff
        self._file.seek(self._tiff.pages[-1].offset)
        (tags,) = struct.unpack(layout.tagnoformat, self._file.read(layout.tagnosize))
        self._file.seek(tags * layout.tagsize, 1)
        if self._file.read(layout.offsetsize) != bytes(layout.offsetsize):
            raise ScanError(f"the file is cut off or damaged after page {len(self)}")

    def _pixels(self, frame: int) -> int:
        return self._sizes[frame]

    def _encoded(self, frame: int) -> Iterator[bytes]:
        return strips(self._directory(frame))

    def _copy(self, frame: int, turn: int) -> bytes | None:
        page = self._directory(frame)
        return copy_of(page, _dpi(page)) if is_plain(page) and not turn else None

    def _decode(self, frame: int) -> Grey:
        return self._decode_page(frame, self._directory(frame))

    def _raster(self, frame: int) -> Raster:
        page = self._directory(frame)
        if JpegRaster.suits(page) and not is_oblong(_dpi(page)):
            return JpegRaster(page, partial(self.page, frame))
        return Raster(self._decode_page(frame, page))

    def _decode_page(self, frame: int, page: TiffPage) -> Grey:
        grey = self._decode_upright(frame, page)
        if page.compression == COMPRESSION.CCITTFAX4:
            check_not_blanked(grey, strips(page))
        return squared(grey, _dpi(page))

    def _decode_upright(self, frame: int, page: TiffPage) -> Grey:
        # Pillow gets past more, such as a bad code in the last line.
        with suppress(RuntimeError, ValueError):  # what imagecodecs raises
            if page.compression == COMPRESSION.CCITTFAX4 and is_plain(page):
                return decode_group_4(tags_of(page), list(strips(page)))
            if page.compression == COMPRESSION.JPEG and is_plain(page):
                return decode_jpeg(page, list(strips(page)), page.imagelength)
            if page.compression != COMPRESSION.OJPEG and is_in_colour(page, PHOTOMETRIC.RGB) and is_in_strips(page):
                return _decode_colour(page)
        try:
            return self._decode_with_pillow(frame, page)
        except (OSError, SyntaxError):
            if page.compression in FAX_CODINGS:
                raise
            return _decode_with_tifffile(page)

    @cached_property
    def _pillow(self) -> ImageFile.ImageFile:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(self._file, formats=["TIFF"])

    def _decode_with_pillow(self, frame: int, page: TiffPage) -> Grey:
        self._pillow.seek(self._indices[frame])
        if not self._pillow.tile:  # the same frame again, whose pixels were let go
            del self._pillow
            self._pillow.seek(self._indices[frame])
        try:
            return _load(self._pillow, page)
        finally:
            self._pillow.tile, self._pillow.im = [], None  # type: ignore[assignment]


def _dpi(page: TiffPage) -> tuple[float, float] | None:
    return upright_dpi(*page.get_resolution(tifffile.RESUNIT.INCH), orientation(page))


def _load(image: ImageFile.ImageFile, page: TiffPage) -> Grey:
    if page.photometric == PHOTOMETRIC.PALETTE:
        image.load()
        return _paint(np.asarray(image), page)
    if image.mode in ("1", "L") and page.compression != COMPRESSION.NONE and orientation(page) == 1:
        return load_in_place(image)
    return to_grey(image)


def _decode_colour(page: TiffPage) -> Grey:
    """Band by band, so that the page is never held in colour. libtiff's LZW is twice as quick as tifffile's."""
    pixels, step = np.empty(page.shape[:2], np.uint8), ceil(BAND_ROWS / page.rowsperstrip) * page.rowsperstrip
    data = strips(page)
    for band in np.split(pixels, range(step, len(pixels), step)):
        tags = {**tags_of(page), ExifTags.Base.ImageLength: len(band)}
        colour = imagecodecs.tiff_decode(one_page(tags, list(islice(data, step // page.rowsperstrip)), None))
        band[:] = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    return pixels


def _decode_with_tifffile(page: TiffPage) -> Grey:
    pixels = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        pixels = _paint(pixels, page)
    elif page.bitspersample != 8:
        pixels = (pixels * np.float32(255 / (2**page.bitspersample - 1))).astype(np.uint8)
    if pixels.ndim == 3:
        pixels = to_grey(Image.fromarray(pixels))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels = 255 - pixels
    if orientation(page) == 1:
        return pixels
    image = Image.fromarray(pixels)
    image.getexif()[ExifTags.Base.Orientation] = orientation(page)
    return to_grey(ImageOps.exif_transpose(image))


def _paint(indices: Grey, page: TiffPage) -> Grey:
    colours = np.asarray(page.colormap).T[np.newaxis]
    if colours.max() > 255:  # by the book they run to 65535, but some writers stop at 255
        colours = colours >> 8
    greys: Grey = to_grey(Image.fromarray(colours.astype(np.uint8)))[0][indices]
    return greys
