"""Decodes TIFF, PDF, JPEG and PNG scans, a page at a time."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import LimitError, ScanError
from pipeline.limits import MAX_FILE_BYTES, MAX_PAGES
from pipeline.scans.base import Grey, Scan, decoding
from pipeline.scans.pdf import PdfScan
from pipeline.scans.picture import PictureScan
from pipeline.scans.tiff import TiffScan

__all__ = ["Grey", "Scan", "open_scan"]


def open_scan(source: Path | BinaryIO, dpi: float = 300) -> Scan:
    """Opens a scan that is whole and within the limits. `dpi` only sets how PDFs render."""
    with ExitStack() as resources, decoding():
        file = resources.enter_context(source.open("rb")) if isinstance(source, Path) else source
        _check_size(file.seek(0, os.SEEK_END))
        scan = _open_by_content(file, dpi, resources)
        if not len(scan):
            raise ScanError("the file holds no pages")
        if len(scan) > MAX_PAGES:
            raise LimitError(f"the file holds more than {MAX_PAGES:,} pages; scan in smaller batches")
        scan.resources = resources.pop_all()
        return scan


def _check_size(size: int) -> None:
    if size == 0:
        raise ScanError("the file is empty")
    if size > MAX_FILE_BYTES:
        raise LimitError(f"the file is larger than {MAX_FILE_BYTES >> 30} GiB; scan in smaller batches")


def _open_by_content(file: BinaryIO, dpi: float, resources: ExitStack) -> Scan:
    file.seek(0)
    head = file.read(1024)
    file.seek(0)
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return TiffScan(file, resources)
    if head.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        return PictureScan(file)
    if b"%PDF-" in head:
        return PdfScan(file, dpi, resources)
    raise ScanError("the file is not a TIFF, PDF, JPEG or PNG")
