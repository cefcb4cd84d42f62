"""The job that writes a test's TIFF. It stands apart from its stage, so that a worker need not load the store."""

import errno
import shutil
from collections.abc import Sequence
from pathlib import Path

from daemon.disk import sync
from daemon.reading import opened
from daemon.workers import progress
from pipeline.errors import ScanError
from pipeline.scans.writing import bind, encode_frame

Leaf = tuple[Path, int | None, int, int | None]  # as in store.files, but with the scan's path


def write_tiff(target: Path, leaves: Sequence[Leaf]) -> None:
    source, frame, _, _ = leaves[0]
    try:
        if frame is None:
            shutil.copyfile(source, target)
        else:
            with target.open("w+b") as file:
                bind(file, map(_encode, leaves))
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT):
            raise  # the disk's trouble, which passes
        raise ScanError(str(error)) from error
    sync(target)


def _encode(leaf: Leaf) -> bytes:
    source, frame, turn, half = leaf
    progress()
    return encode_frame(opened(source, frame or 0), frame or 0, turn, half)
