"""Writes pages as one multi-page TIFF."""

import io
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, FILLORDER, TiffPage

from pipeline.scans.base import Grey, Scan
from pipeline.scans.tiff import TiffScan, orientation, strips

# High enough that faint pencil survives a second compression.
JPEG_QUALITY = 85


class TiffStack(tifffile.TiffWriter):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)

    def add_frame(self, scan: Scan, frame: int, turn: int = 0, half: int | None = None) -> None:
        """Adds a frame, or one half of it, after `turn` quarter turns anticlockwise."""
        if isinstance(scan, TiffScan) and not turn and half is None and _is_plain(scan.directory(frame)):
            self._copy(scan.directory(frame))
            return
        page = np.rot90(scan.page(frame), turn)
        dpi = scan.encoding(frame).dpi
        self.add_page(page if half is None else np.array_split(page, 2, axis=1)[half], max(dpi) if dpi else None)

    def add_page(self, page: Grey, dpi: float | None) -> None:
        encoded = io.BytesIO()
        resolution = {"dpi": (dpi, dpi)} if dpi else {}
        if ((page == 0) | (page == 255)).all():
            Image.fromarray(page > 0).save(encoded, "TIFF", compression="group4", strip_size=page.size, **resolution)
        else:
            Image.fromarray(page).save(encoded, "TIFF", compression="jpeg", quality=JPEG_QUALITY, **resolution)
        encoded.seek(0)
        with tifffile.TiffFile(encoded) as tiff:
            self._copy(tiff.pages.first)

    def _copy(self, page: TiffPage) -> None:
        """Copies the compressed data, which loses nothing and takes a twentieth of the time."""
        self.write(
            strips(page),
            shape=page.shape,
            dtype=page.dtype,
            photometric=page.photometric,
            compression=page.compression,
            rowsperstrip=page.rowsperstrip,
            jpegtables=page.jpegtables,
            resolution=page.resolution,
            resolutionunit=page.resolutionunit,
            metadata=None,
            software="gradebox",
        )


def _is_plain(page: TiffPage) -> bool:
    coding = page.compression in (COMPRESSION.CCITTFAX4, COMPRESSION.JPEG) and page.fillorder == FILLORDER.MSB2LSB
    return coding and page.samplesperpixel == 1 and not page.is_tiled and orientation(page) == 1
