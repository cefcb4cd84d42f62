"""Writes pages as one multi-page TIFF."""

import io
from collections.abc import Iterable
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter

from pipeline.scans.base import Grey, Scan, turned
from pipeline.scans.strips import copy_of, is_plain
from pipeline.scans.tiff import TiffScan

# High enough that faint pencil survives a second compression.
JPEG_QUALITY = 85


def bind(file: BinaryIO, pages: Iterable[bytes]) -> None:
    """Writes one-page TIFFs as one, into a file that is open for reading too."""
    writer = AppendingTiffWriter(file)
    for page in pages:
        writer.write(page)
        writer.newFrame()


def encode_frame(scan: Scan, frame: int, turn: int = 0, half: int | None = None) -> bytes:
    """A frame, or one half of it, after `turn` quarter turns anticlockwise, as a one-page TIFF."""
    dpi = scan.encoding(frame).dpi
    if isinstance(scan, TiffScan) and not turn and half is None and is_plain(scan.directory(frame)):
        return copy_of(scan.directory(frame), dpi)
    page = turned(scan.page(frame), turn)
    return encode_page(page if half is None else np.array_split(page, 2, axis=1)[half], max(dpi) if dpi else None)


def encode_page(page: Grey, dpi: float | None) -> bytes:
    encoded = io.BytesIO()
    resolution = {"dpi": (dpi, dpi)} if dpi else {}
    if not cv2.countNonZero(cv2.inRange(page, 1, 254)):
        Image.fromarray(page > 0).save(encoded, "TIFF", compression="group4", strip_size=page.size, **resolution)
    else:
        Image.fromarray(page).save(encoded, "TIFF", compression="jpeg", quality=JPEG_QUALITY, **resolution)
    return encoded.getvalue()
