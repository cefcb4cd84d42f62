"""The jobs that touch the bytes of a file in the inbox. They run in a worker, since a decoder may crash or hang."""

import hashlib
import os
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from daemon.intake.watcher import Signature
from daemon.workers import progress
from pipeline.errors import LimitError, ScanError
from pipeline.limits import MAX_FILE_BYTES
from pipeline.scans import open_scan

CHUNK_BYTES = 4 << 20
# A writer that finishes a file goes back to mend a few links and counts, and no more than this.
MENDED_BYTES, MENDED_SHARE = 64, 0.01


@dataclass(frozen=True)
class Order:
    source: Path
    scratch: Path
    last_chance: bool  # keep the bytes even if they do not parse
    broken_copy: Path | None = None  # of what last came under this name, if that did not parse
    problem: str | None = None  # already known, so the file is not to be opened as a scan


@dataclass(frozen=True)
class Copy:
    sha256: str | None = None  # None: no copy was made
    digests: bytes = b""  # of each frame in turn
    problem: str | None = None
    is_final: bool = False  # waiting will not mend the problem
    continues: bool = False  # it is the broken copy, written further
    seconds: float = 0  # what it took


def take(order: Order) -> Copy | None:
    """Copies a file to the scratch path and onto the disk. None means that it changed meanwhile, or is gone."""
    began = time.monotonic()
    try:
        with _open(order.source) as source:
            before = Signature.of(os.fstat(source.fileno()))
            copy = replace(_take(order, source, before.size), seconds=time.monotonic() - began)
            return copy if Signature.of(os.fstat(source.fileno())) == before else None
    except FileNotFoundError:
        return None
    except _SourceError as error:
        return Copy(problem=f"the file cannot be read: {error}", is_final=order.last_chance)


def _take(order: Order, source: BinaryIO, size: int) -> Copy:
    # Looking first spares copying a large file again and again while it is being written.
    found = Copy(problem=order.problem, is_final=True) if order.problem else _examine(source, with_digests=False)
    if size > MAX_FILE_BYTES or (found.problem and not (found.is_final or order.last_chance)):
        return found
    sha256 = _copy(source, order.scratch)
    if not found.problem:
        with order.scratch.open("rb") as copied:
            found = _examine(copied, with_digests=True)
    is_final = found.is_final or order.last_chance
    if found.problem and not is_final:
        return found
    continues = order.broken_copy is not None and _continues(order.broken_copy, order.scratch)
    return replace(found, sha256=sha256, is_final=is_final, continues=continues)


def _examine(file: BinaryIO, with_digests: bool) -> Copy:
    digests = []
    try:
        with open_scan(file) as scan:
            for frame in range(len(scan) if with_digests else 0):
                digests.append(scan.digest(frame))
                progress()
    except ScanError as error:
        return Copy(problem=str(error), is_final=isinstance(error, LimitError))
    return Copy(digests=b"".join(digests))


def _copy(source: BinaryIO, target: Path) -> str:
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for chunk in _chunks(source):
            digest.update(chunk)
            file.write(chunk)
            file.flush()
            os.fsync(file.fileno())  # as it goes, or one long wait at the end would look like a hang
        os.fsync(file.fileno())
    return digest.hexdigest()


def _continues(earlier: Path, later: Path) -> bool:
    """Zeros do not count: they stand where the writer had not been yet."""
    if not earlier.exists() or earlier.stat().st_size > later.stat().st_size:
        return False
    written = altered = 0
    with earlier.open("rb") as old_file, later.open("rb") as new_file:
        for old_chunk, new_chunk in zip(_chunks(old_file), _chunks(new_file), strict=False):
            old, new = np.frombuffer(old_chunk, np.uint8), np.frombuffer(new_chunk, np.uint8, len(old_chunk))
            written += int(np.count_nonzero(old))
            altered += int(np.count_nonzero((old != new) & (old != 0)))
    return altered <= MENDED_BYTES + MENDED_SHARE * written


def remove(path: Path, copy: Path, sha256: str) -> bool:
    """Only if it has this content, and so has the copy."""
    try:
        proven = Signature.of(path.lstat())
        if not _have_content(sha256, path, copy) or Signature.of(path.lstat()) != proven:
            return False
        # A scanner may reuse the name at any moment, so the file is first moved out of its way. Should the box
        # stop right here, what it leaves is an ordinary scan.
        claimed = path.rename(path.with_name(f"leaving-{uuid.uuid4().hex[:8]}{path.suffix}"))
    except FileNotFoundError:
        return True
    if Signature.of(claimed.lstat())[:2] == proven[:2]:  # a rename may change the rest
        claimed.unlink()
    return True


def _have_content(sha256: str, *paths: Path) -> bool:
    try:
        return all(_hash(path) == sha256 for path in paths)
    except (FileNotFoundError, _SourceError):
        return False


def _hash(path: Path) -> str:
    digest = hashlib.sha256()
    with _open(path) as file:
        for chunk in _chunks(file):
            digest.update(chunk)
    return digest.hexdigest()


class _SourceError(Exception):
    """Reading failed, which is the file's trouble. A failure to write is the box's, and stays an OSError."""


def _open(path: Path) -> BinaryIO:
    try:
        return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW))
    except FileNotFoundError:
        raise
    except OSError as error:
        raise _SourceError(error.strerror) from error


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    try:
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
            progress()
    except OSError as error:
        raise _SourceError(error.strerror) from error
