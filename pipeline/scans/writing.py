"""Writes pages as one multi-page TIFF."""

import io
from collections.abc import Iterable
from itertools import accumulate
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import AppendingTiffWriter, ImageFileDirectory_v2
from tifffile import COMPRESSION, FILLORDER, TiffPage

from pipeline.scans.base import Grey, Scan
from pipeline.scans.tiff import TiffScan, orientation, strips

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
    if isinstance(scan, TiffScan) and not turn and half is None and _is_plain(scan.directory(frame)):
        return _copy(scan.directory(frame), dpi)
    page = np.rot90(scan.page(frame), turn)
    return encode_page(page if half is None else np.array_split(page, 2, axis=1)[half], max(dpi) if dpi else None)


def encode_page(page: Grey, dpi: float | None) -> bytes:
    encoded = io.BytesIO()
    resolution = {"dpi": (dpi, dpi)} if dpi else {}
    if ((page == 0) | (page == 255)).all():
        Image.fromarray(page > 0).save(encoded, "TIFF", compression="group4", strip_size=page.size, **resolution)
    else:
        Image.fromarray(page).save(encoded, "TIFF", compression="jpeg", quality=JPEG_QUALITY, **resolution)
    return encoded.getvalue()


def _is_plain(page: TiffPage) -> bool:
    coding = page.compression in (COMPRESSION.CCITTFAX4, COMPRESSION.JPEG) and page.fillorder == FILLORDER.MSB2LSB
    grey = page.samplesperpixel == 1 and page.colormap is None
    return coding and grey and all(page.databytecounts) and not page.is_tiled and orientation(page) == 1


def _copy(page: TiffPage, dpi: tuple[float, float] | None) -> bytes:
    """Copies the compressed data, which loses nothing and takes a twentieth of the time."""
    tags = ImageFileDirectory_v2()
    tags[Tag.ImageWidth], tags[Tag.ImageLength] = page.imagewidth, page.imagelength
    tags[Tag.BitsPerSample], tags[Tag.RowsPerStrip] = page.bitspersample, page.rowsperstrip
    tags[Tag.Compression], tags[Tag.PhotometricInterpretation] = int(page.compression), int(page.photometric)
    tags[Tag.StripOffsets] = tuple(accumulate(page.databytecounts[:-1], initial=0))  # from the end of the tags
    tags[Tag.StripByteCounts] = page.databytecounts
    if page.jpegtables:
        tags[Tag.JPEGTables] = page.jpegtables
    if dpi:
        tags[Tag.XResolution], tags[Tag.YResolution] = dpi
    encoded = io.BytesIO()
    tags.save(encoded)
    encoded.writelines(strips(page))
    return encoded.getvalue()
