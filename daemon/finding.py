"""Finds the scans that `grade` is given, and puts them in order."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from daemon.names import Nature, nature, printable
from daemon.order import NO_ORDER, by_name, family, leaps
from pipeline.assembly import Test

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    modified: float
    folder: Path = Path()  # within the folder that was given; a test does not run on from one into another
    is_unordered: bool = False  # nothing says that it was scanned next after the file before it


def find_files(paths: Sequence[Path]) -> Iterator[File]:
    names = Counter(path.name for path in set(paths))
    unordered = _unordered([path for path in paths if not path.is_dir()]) if _is_a_shells_order(paths) else set()
    for path in paths:
        if path.is_dir():
            yield from _walk(path, path.parent if len(paths) > 1 else path, path)
        else:
            name = printable(path.name if names[path.name] == 1 else path)
            yield File(path, name, path.stat().st_mtime, is_unordered=path in unordered)


def explain_parted(files: Sequence[File], tests: Iterable[Test]) -> None:
    parted = (files[page.position.scan] for test in tests if test.missing_pages for page in test.pages)
    if file := next((file for file in parted if file.is_unordered), None):
        advice = "Give numbered files as a folder, and others one by one in the order in which they were scanned."
        log.warning("%s %s", NO_ORDER.format(file.name), advice)


def _is_a_shells_order(paths: Sequence[Path]) -> bool:
    """As from scans/*. Where a shell puts a shorter name depends on its language. Any other order is a person's."""
    return all(one < other for one, other in pairwise(paths) if len(str(one)) == len(str(other)))


def _unordered(paths: Sequence[Path]) -> set[Path]:
    """Those with a random name, or with another file's name between theirs and the one before."""
    rank = {name: index for index, name in enumerate(by_name(map(str, paths)))}
    return {
        after
        for (before, after), is_leap in zip(pairwise(paths), leaps([path.name for path in paths]), strict=True)
        if is_leap or (family(before.name) == family(after.name) and abs(rank[str(after)] - rank[str(before)]) > 1)
    }


def _walk(folder: Path, base: Path, top: Path) -> Iterator[File]:
    paths = [folder / name for name in by_name(path.name for path in folder.iterdir())]
    unordered = _unordered([path for path in paths if nature(path.name) is Nature.SCAN])
    for path in paths:
        kind = nature(path.name)
        if kind is Nature.LITTER:
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path, base, top)
        elif kind is Nature.SCAN and path.is_file():
            name = printable(path.relative_to(base))
            yield File(path, name, path.stat().st_mtime, folder.relative_to(top), path in unordered)
        else:
            log.warning("Skipped %s: it is not named like a TIFF, PDF, JPEG or PNG file.", printable(path))
