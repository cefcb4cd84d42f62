"""Writes pages as one multi-page TIFF."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import cv2
import numpy as np
import tifffile
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from PIL.TiffImagePlugin import AppendingTiffWriter

from pipeline.scans.base import Grey, Scan, turned
from pipeline.scans.pdf import PdfScan
from pipeline.scans.strips import copy_of, is_plain
from pipeline.scans.tiff import TiffScan

# High enough that faint pencil survives a second compression.
JPEG_QUALITY = 85
# By Pillow's numbers for them.
SUBSAMPLINGS = {0: (1, 1), 1: (2, 1), 2: (2, 2)}


def bind(file: BinaryIO, pages: Iterable[bytes]) -> None:
    """Writes one-page TIFFs as one, into a file that is open for reading too."""
    writer = AppendingTiffWriter(file)
    for page in pages:
        writer.write(page)
        writer.newFrame()


def encode_frame(scan: Scan, frame: int, turn: int = 0, half: int | None = None) -> bytes:
    """A frame, or one half of it, after `turn` quarter turns anticlockwise, as a one-page TIFF."""
    dpi = scan.encoding(frame).dpi
    if not turn and half is None:
        if isinstance(scan, TiffScan) and is_plain(scan.directory(frame)):
            return copy_of(scan.directory(frame), dpi)
        if isinstance(scan, PdfScan) and (stored := scan.stored_jpeg(frame)) and (wrapped := _wrap_jpeg(*stored)):
            return wrapped
    page = turned(scan.page(frame), turn)
    return encode_page(page if half is None else np.array_split(page, 2, axis=1)[half], max(dpi) if dpi else None)


def _wrap_jpeg(jpeg: bytes, dpi: float) -> bytes | None:
    """As it is, if it is of a kind that TIFF allows."""
    image = JpegImageFile(io.BytesIO(jpeg))
    is_ycbcr = image.mode == "RGB" and "jfif" in image.info
    sampling = SUBSAMPLINGS.get(get_sampling(image)) if is_ycbcr else None
    if "progressive" in image.info or not (sampling or image.mode == "L"):
        return None
    tifffile.imwrite(
        encoded := io.BytesIO(),
        iter([jpeg]),
        shape=(image.height, image.width, 3) if sampling else (image.height, image.width),
        dtype="uint8",
        photometric="ycbcr" if sampling else "minisblack",
        compression="jpeg",
        subsampling=sampling,
        rowsperstrip=image.height,
        resolution=(dpi, dpi),
        metadata=None,
    )
    return encoded.getvalue()


def encode_page(page: Grey, dpi: float | None) -> bytes:
    encoded = io.BytesIO()
    resolution = {"dpi": (dpi, dpi)} if dpi else {}
    if not cv2.countNonZero(cv2.inRange(page, 1, 254)):
        Image.fromarray(page > 0).save(encoded, "TIFF", compression="group4", strip_size=page.size, **resolution)
    else:
        Image.fromarray(page).save(encoded, "TIFF", compression="jpeg", quality=JPEG_QUALITY, **resolution)
    return encoded.getvalue()
