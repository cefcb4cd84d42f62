"""Finds the scans that `grade` is given, and puts them in order."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from daemon.names import Nature, natural_key, nature, printable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    folder: Path = Path()  # within the folder that was given; a test does not run on from one into another


def find_files(paths: Sequence[Path]) -> Iterator[File]:
    names = Counter(path.name for path in set(paths))
    for path in paths:
        if path.is_dir():
            yield from _walk(path, path.parent if len(paths) > 1 else path, path)
        else:
            yield File(path, printable(path.name if names[path.name] == 1 else path))


def _walk(folder: Path, base: Path, top: Path) -> Iterator[File]:
    for path in sorted(folder.iterdir(), key=lambda path: natural_key(path.name)):
        kind = nature(path.name)
        if kind is Nature.LITTER:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path, base, top)
        elif kind is Nature.SCAN and path.is_file():
            yield File(path, printable(path.relative_to(base)), folder.relative_to(top))
        else:
            log.warning("Skipped %s: it is not named like a TIFF, PDF, JPEG or PNG file.", printable(path))
