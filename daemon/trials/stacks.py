"""Stacks of simulated booklets, with the mishaps of a real scan room."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from pipeline.pack import Pack
from pipeline.scans.writing import bind, encode_page
from pipeline.simulator.paper import fill_in
from pipeline.simulator.scanner import scan

DPI = 200


class Mishap(Enum):
    NONE = auto()
    DOUBTFUL_ANSWERS = auto()
    MISSING_PAGE = auto()
    UPSIDE_DOWN = auto()
    NO_STICKER = auto()
    SHUFFLED = auto()
    FED_TWICE = auto()


# Every mishap once, among sound booklets.
ROUND = (Mishap.NONE, *Mishap, Mishap.NONE)


@dataclass(frozen=True)
class Scanned:
    """One booklet as it came out of the scanner, and what should become of it."""

    pages: list[bytes]  # each a TIFF
    candidate: str | None
    status: str


def scanned(pack: Pack, seed: int, mishap: Mishap = Mishap.NONE) -> Scanned:
    rng = np.random.default_rng(seed)
    candidate = None if mishap is Mishap.NO_STICKER else f"{rng.integers(10**7):07}"
    sheets = fill_in(pack, candidate, seed, doubtful=mishap is Mishap.DOUBTFUL_ANSWERS).pages
    match mishap:
        case Mishap.MISSING_PAGE:
            del sheets[2]
        case Mishap.UPSIDE_DOWN:
            sheets = [np.ascontiguousarray(sheet[::-1, ::-1]) for sheet in sheets]
        case Mishap.SHUFFLED:
            sheets[1], sheets[2] = sheets[2], sheets[1]
        case Mishap.FED_TWICE:
            sheets.insert(2, sheets[1])
    status = {Mishap.NO_STICKER: "erroneous", Mishap.MISSING_PAGE: "incomplete"}.get(mishap, "complete")
    return Scanned([encode_page(scan(sheet, rng, dpi=DPI), DPI) for sheet in sheets], candidate, status)


def stack(pack: Pack, count: int, seed: int) -> Iterator[Scanned]:
    for index, mishap in zip(range(count), cycle(ROUND)):
        yield scanned(pack, seed * 100_000 + index, mishap)


def tiff(pages: Iterable[bytes]) -> bytes:
    file = io.BytesIO()
    bind(file, pages)
    return file.getvalue()


def write_files(inbox: Path, pages: Iterable[bytes], pages_per_file: int) -> int:
    """Scans pages into numbered files as they come, and returns how many there were."""
    source, written = iter(pages), 0
    while tray := list(islice(source, pages_per_file)):
        (inbox / f"scan_{written // pages_per_file + 1}.tif").write_bytes(tiff(tray))
        written += len(tray)
    return written
