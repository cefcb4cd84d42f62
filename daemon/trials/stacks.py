"""Stacks of simulated booklets, with the mishaps of a real scan room."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from pipeline.authoring.symbols import code128
from pipeline.exam import MM_PER_INCH, Box
from pipeline.pack import Pack
from pipeline.scans import Grey
from pipeline.scans.writing import bind, encode_page
from pipeline.simulator.paper import fill_in
from pipeline.simulator.scanner import scan

DPI = 200
# Filling in a booklet takes far longer than grading it, so in a backlog this many take turns.
WRITERS = 6
BAR_MM = 0.38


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


def scanned(pack: Pack, seed: int, mishap: Mishap = Mishap.NONE, dpi: int = DPI) -> Scanned:
    rng = np.random.default_rng(seed)
    sticker = None if mishap is Mishap.NO_STICKER else f"{rng.integers(10**7):07}"
    sheets = fill_in(pack, sticker, seed, doubtful=mishap is Mishap.DOUBTFUL_ANSWERS).pages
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
    return Scanned([encode_page(scan(sheet, rng, dpi=dpi), dpi) for sheet in sheets], sticker, status)


def stack(pack: Pack, count: int, seed: int) -> Iterator[Scanned]:
    for index, mishap in zip(range(count), cycle(ROUND)):
        yield scanned(pack, seed * 100_000 + index, mishap)


def candidate(number: int) -> str:
    return f"9{number:07}"


def backlog(pack: Pack, tests: int, dpi: int = DPI) -> Iterator[bytes]:
    """The pages of many booklets, which differ by little but their stickers."""
    papers = [scanned(pack, seed, Mishap.NO_STICKER, dpi).pages for seed in range(WRITERS)]
    covers = [np.array(Image.open(io.BytesIO(paper[0])).convert("L")) for paper in papers]
    assert pack.exam.sticker
    for number in tqdm(range(tests), "Scanning", unit="booklet", leave=False, disable=None):
        _stick(covers[number % WRITERS], pack.exam.sticker.box, candidate(number), dpi / MM_PER_INCH)
        yield encode_page(covers[number % WRITERS], dpi)
        yield from papers[number % WRITERS][1:]


def _stick(cover: Grey, area: Box, text: str, px_per_mm: float) -> None:
    left, top, width, height = (round(mm * px_per_mm) for mm in area.grown(-4))
    label = cover[top : top + height, left : left + width]
    bars = code128(text).repeat(round(BAR_MM * px_per_mm), axis=1)[0]
    margin = (width - len(bars)) // 2
    label[:] = 255
    label[height // 5 : -height // 5, margin : margin + len(bars)] = 255 * (bars == 0)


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
