"""A TIFF page in JPEG. Each strip is a picture of its own, so a band of the page can be decoded without the rest."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from math import ceil

import cv2
import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from pipeline.raster import Raster
from pipeline.scans.base import Grey
from pipeline.scans.strips import is_plain, strips

# With fewer strips, the band round a sticker would cost more than decoding at half size saves.
FEWEST_STRIPS = 8
HALF_SIZE = cv2.IMREAD_REDUCED_GRAYSCALE_2 | cv2.IMREAD_IGNORE_ORIENTATION
MARKER_BYTES = 2
# libjpeg takes a slower path through the last so many bytes that it is given.
RUN_OUT = bytes(512)


def decode_jpeg(page: TiffPage, data: Sequence[bytes], height: int) -> Grey:
    """Successive strips of a plain page: only their brightness, and straight into the picture."""
    pixels, coded = np.empty((height, page.imagewidth), np.uint8), "YCBCR" if page.samplesperpixel == 3 else "GRAY"
    decode = partial(imagecodecs.jpeg8_decode, tables=page.jpegtables, colorspace=coded, outcolorspace="GRAY")
    *bands, last_band = np.split(pixels, range(page.rowsperstrip, height, page.rowsperstrip))
    for band, strip in zip(bands, data[:-1], strict=True):
        decode(strip, out=band)
    last_band[:] = decode(data[-1])[: len(last_band)]  # some scanners code it at full height
    return np.invert(pixels, out=pixels) if page.photometric == PHOTOMETRIC.MINISWHITE else pixels


class JpegRaster(Raster):
    """JPEG is decoded at half size in two thirds of the time. Whatever fails here is left to `decode_whole`."""

    def __init__(self, page: TiffPage, decode_whole: Callable[[], Grey]) -> None:
        self.shape = page.shape[:2]
        self._page, self._strips, self._decode_whole = page, list(strips(page)), cache(decode_whole)

    @staticmethod
    def suits(page: TiffPage) -> bool:
        if page.compression != COMPRESSION.JPEG or page.photometric == PHOTOMETRIC.MINISWHITE or not is_plain(page):
            return False
        count = ceil(page.imagelength / page.rowsperstrip)
        return len(page.dataoffsets) == count >= FEWEST_STRIPS and page.rowsperstrip % 2 == 0

    @property
    def whole(self) -> Grey:
        return self._decode_whole()

    def band(self, top: int, bottom: int) -> Grey:
        step, bottom = self._page.rowsperstrip, min(bottom, self.shape[0])
        first, last = top // step, ceil(bottom / step)
        with suppress(RuntimeError, ValueError, IndexError):  # damage, or a band without rows
            pixels = decode_jpeg(self._page, self._strips[first:last], min(last * step, self.shape[0]) - first * step)
            return pixels[top - first * step : bottom - first * step]
        return super().band(top, bottom)

    def darkness_at_half_size(self) -> Grey:
        # The tables are a JPEG of their own, whose end makes way for what follows a strip's start.
        tables = self._page.jpegtables
        data = (tables[:-MARKER_BYTES] + strip[MARKER_BYTES:] if tables else strip for strip in self._strips)
        (height, width), step = self.shape, self._page.rowsperstrip // 2
        darkness = np.empty((height // 2, width // 2), np.uint8)
        for top, strip in zip(range(0, len(darkness), step), data, strict=False):
            band, half = darkness[top : top + step], cv2.imdecode(np.frombuffer(strip + RUN_OUT, np.uint8), HALF_SIZE)
            if half is None or (half := half[: len(band), : width // 2]).shape != band.shape:
                return super().darkness_at_half_size()
            cv2.bitwise_not(half, band)
        return darkness
