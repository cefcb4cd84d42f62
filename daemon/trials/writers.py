"""The ways in which scanners write a file, each as a series of small steps."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

from daemon.trials.stacks import tiff

Step = Callable[[Path], object]  # takes the inbox

PIECES = 3


def in_pieces(name: str, pages: Sequence[bytes]) -> Iterator[Step]:
    content = tiff(pages)
    size = len(content) // PIECES + 1
    return (partial(_write, name, start, content[start : start + size]) for start in range(0, len(content), size))


def page_by_page(name: str, pages: Sequence[bytes]) -> Iterator[Step]:
    """The file is whole after every step."""
    return (partial(_write, name, 0, tiff(pages[: count + 1])) for count in range(len(pages)))


def into_reserved_space(name: str, pages: Sequence[bytes]) -> Iterator[Step]:
    """As a copy over SMB does: the file has its full size, in zeros, from the start."""
    yield partial(_write, name, 0, bytes(len(tiff(pages))))
    yield from in_pieces(name, pages)


def under_temporary_name(name: str, pages: Sequence[bytes]) -> Iterator[Step]:
    yield from in_pieces(f"{name}.part", pages)
    yield lambda inbox: (inbox / f"{name}.part").rename(inbox / name)


HABITS = (in_pieces, page_by_page, into_reserved_space, under_temporary_name)


def scanner(folder: str, pages: Sequence[bytes], random: Random) -> Iterator[Step]:
    """Writes the pages in files of 1 to 9, each in a way of its own, and now and then drops an old file again."""
    files: list[Sequence[bytes]] = []
    while pages:
        size = random.randint(1, 9)
        files.append(pages[:size])
        pages = pages[size:]
        yield from random.choice(HABITS)(f"{folder}/scan_{len(files)}.tif", files[-1])
        if len(files) > 2 and random.random() < 0.15:
            old = random.randrange(len(files) - 2)
            yield partial(_write, f"{folder}/again_{len(files)}_of_scan_{old + 1}.tif", 0, tiff(files[old]))


def with_first_names(text: str) -> str:
    """When a file and its twin wait together, the box may know their bytes by either name."""
    return re.sub(r"again_\d+_of_", "", text)


def _write(name: str, offset: int, content: bytes, inbox: Path) -> None:
    path = inbox / name
    path.parent.mkdir(exist_ok=True)
    with path.open("r+b" if path.exists() else "wb") as file:
        file.seek(offset)
        file.write(content)
