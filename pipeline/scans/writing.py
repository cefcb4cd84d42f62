"""Writes pages as one multi-page TIFF."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import cv2
import imagecodecs
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT

from pipeline.limits import MAX_PACK_PAGES
from pipeline.scans.base import Grey, Scan, upright

# High enough that faint pencil survives a second compression.
JPEG_QUALITY = 85
# A TIFF ends at 4 GiB, and must hold the thickest booklet.
LARGEST_COPY = (4 << 30) // (MAX_PACK_PAGES + 1)


def bind(file: BinaryIO, pages: Iterable[bytes]) -> None:
    """Writes one-page TIFFs as one, into a file that is open for reading too."""
    writer = AppendingTiffWriter(file)
    for page in pages:
        writer.write(page)
        writer.newFrame()


def encode_frame(scan: Scan, frame: int, turn: int = 0, half: int | None = None) -> bytes:
    """A frame, or one half of it, after `turn` quarter turns anticlockwise, as a one-page TIFF."""
    # A turn could be left to the orientation tag, but many viewers and libraries ignore that.
    if half is None and (copy := scan.copy(frame, turn)) and len(copy) <= LARGEST_COPY:
        return copy
    dpi = scan.encoding(frame).dpi
    return encode_page(upright(scan.page(frame), turn, half), max(dpi) if dpi else None)


def encode_page(page: Grey, dpi: float | None) -> bytes:
    resolution = (dpi, dpi) if dpi else None
    if not cv2.countNonZero(cv2.inRange(page, 1, 254)):
        # By the same libtiff as in Pillow, which takes six times as long to pack the bits.
        return bytes(
            imagecodecs.tiff_encode(
                page == 0,
                compression=COMPRESSION.CCITTFAX4,
                photometric=PHOTOMETRIC.MINISWHITE,
                rowsperstrip=len(page),
                resolution=resolution,
                resolutionunit=RESUNIT.INCH,
            )
        )
    Image.fromarray(page).save(
        encoded := io.BytesIO(), "TIFF", compression="jpeg", quality=JPEG_QUALITY, dpi=resolution
    )
    return encoded.getvalue()
