"""Decodes frames for the web's threads, one at a time, which also leaves the other cores to grading."""

import threading
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path

from daemon import pdfium
from pipeline.scans import Scan, open_scan
from pipeline.scans.pdf import PdfScan
from pipeline.vision.patch import Image

# A page at 300 dpi takes 9 MB.
FRAMES_KEPT = 4

_one_at_a_time = threading.Lock()
_open: dict[Path, Scan] = {}


@lru_cache(maxsize=FRAMES_KEPT)
def frame(path: Path, number: int) -> Image:
    """The latest file stays open, since opening one walks all its pages."""
    with _one_at_a_time:
        if path not in _open:
            with pdfium.lock:
                while _open:
                    _open.popitem()[1].close()
                _open[path] = open_scan(path)
        with pdfium.lock if isinstance(_open[path], PdfScan) else nullcontext():
            return _open[path].page(number)
