"""Loads an exam pack from a folder or a zip, and refuses a faulty one with the key and the reason."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import pydantic

from pipeline.errors import PackError, ScanError
from pipeline.exam import EssayField, Exam
from pipeline.limits import MAX_PACK_BYTES, MAX_PACK_PAGES
from pipeline.pack.grades import GRADE_COLUMNS, Band, parse_bands
from pipeline.pack.key import KEY_COLUMNS, Key, parse_key
from pipeline.pack.roster import ROSTER_COLUMNS, Entrant, parse_roster
from pipeline.pack.tables import as_csv
from pipeline.scans import open_scan

VERSION_DIGITS = 12
# Each may come as a workbook instead, and is then held as if it had come as this file.
TABLES = {"key.csv": KEY_COLUMNS, "roster.csv": ROSTER_COLUMNS, "grades.csv": GRADE_COLUMNS}
KEY_FILES = ("key.csv", "grades.csv")


@dataclass(frozen=True)
class Pack:
    exam: Exam
    blanks: tuple[bytes, ...] = field(repr=False)  # the files of exam.blank, in order
    page_count: int
    version: str  # of exam.json and the blanks: all that a reading depends on
    key: Key | None = None
    key_version: str | None = None  # of the key and the grade bands
    roster: frozenset[str] | None = None
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False, compare=False)  # all it was made from
    entrants: Mapping[str, Entrant] = field(default_factory=dict, repr=False, hash=False)  # the roster, in full
    bands: tuple[Band, ...] = ()

    @cached_property
    def roster_by_length(self) -> dict[int, list[str]]:
        return {length: list(ids) for length, ids in groupby(sorted(self.roster or (), key=len), len)}


def load_pack(path: Path) -> Pack:
    try:
        return read_pack(path)
    except PackError as error:
        raise PackError(f"{path}: {error}") from error


def read_pack(source: Path | BinaryIO) -> Pack:
    """A refusal does not name the source."""
    try:
        with _open_root(source) as root:
            return parse_pack(_Files(root).read())
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # the last: a zip with a password
        raise PackError(f"cannot be read as a folder or a zip: {error}") from error


def load_packs(paths: Iterable[Path]) -> list[Pack]:
    packs: dict[str, Pack] = {}
    for path in paths:
        pack = load_pack(path)
        refuse_namesake(path, pack, packs.values())
        packs[pack.exam.id] = pack
    return list(packs.values())


def refuse_namesake(path: Path, pack: Pack, others: Iterable[Pack]) -> None:
    if any(other.exam.id == pack.exam.id and other != pack for other in others):
        raise PackError(f"{path}: id: another pack that is loaded is also called {pack.exam.id!r}")


@contextmanager
def _open_root(source: Path | BinaryIO) -> Iterator[Path | zipfile.Path]:
    if isinstance(source, Path) and source.is_dir():
        yield source.resolve()
        return
    with zipfile.ZipFile(source) as archive:
        # Zipping a folder puts everything one level down.
        names = [PurePosixPath(name) for name in archive.namelist()]
        roots = [name.parent for name in names if name.name == "exam.json" and len(name.parts) <= 2]
        if len(roots) > 1:
            raise PackError("exam.json: the zip holds more than one")
        yield zipfile.Path(archive).joinpath(*(roots[0].parts if roots else ()))


class _Files:
    """A pack's files by name: none from outside it, and no more than the limit in all."""

    def __init__(self, root: Path | zipfile.Path) -> None:
        self._root = root
        self._room = MAX_PACK_BYTES
        self._spellings = {path.name.lower(): path.name for path in root.iterdir()}

    def read(self) -> dict[str, bytes]:
        files = self._read_present(["exam.json", *TABLES])
        for name, columns in TABLES.items():
            workbook = name.replace(".csv", ".xlsx")
            if (content := self._read(workbook)) is not None:
                if name in files:
                    raise PackError(f"{workbook}: the pack also has {name}; keep one")
                files[name] = as_csv(workbook, content, columns)
        return files | self._read_present(parse_exam(_required(files, "exam.json")).blank)

    def _read_present(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: content for name in names if (content := self._read(name)) is not None}

    def _read(self, name: str) -> bytes | None:
        path = self._root / name
        if not path.exists():  # on Windows, Roster.csv is roster.csv
            path = self._root / self._spellings.get(name.lower(), name)
        linked_out = isinstance(path, Path) and not path.resolve().is_relative_to(str(self._root))
        if linked_out or name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise PackError(f"{name}: the path leaves the pack")
        if not (path.exists() and path.is_file()):
            return None
        size = path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).file_size
        self._room -= size
        if self._room < 0:
            raise PackError(f"{name}: the pack is larger than {MAX_PACK_BYTES >> 20} MiB unpacked")
        with path.open("rb") as file:
            return file.read(size)  # bounded, since a zip may understate the size


def parse_pack(files: Mapping[str, bytes]) -> Pack:
    exam = parse_exam(_required(files, "exam.json"))
    blanks = tuple(_required(files, name) for name in exam.blank)
    page_count = sum(map(_count_pages, exam.blank, blanks))
    _check_pages(exam, page_count)
    entrants = parse_roster(files["roster.csv"]) if "roster.csv" in files else {}
    scoring = [files[name] for name in KEY_FILES if name in files]
    pack = Pack(
        exam=exam,
        blanks=blanks,
        page_count=page_count,
        version=_version(exam.model_dump_json(exclude_defaults=True).encode(), *blanks),
        key=parse_key(files["key.csv"], exam) if "key.csv" in files else None,
        key_version=_version(*scoring) if "key.csv" in files else None,
        roster=frozenset(entrants) or None,
        files=files,
        entrants=entrants,
        bands=parse_bands(files["grades.csv"]) if "grades.csv" in files else (),
    )
    _check_most_points(pack)
    return pack


def _check_most_points(pack: Pack) -> None:
    """An essay earns its mark without a row in the key, but then adds nothing to the most points."""
    if pack.key is None or not any(band.in_percent for band in pack.bands):
        return
    for essay in pack.exam.fields:
        if isinstance(essay, EssayField) and not any(part.id in pack.key for part in pack.exam.parts_of(essay)):
            raise PackError(f"grades.csv: per cent of what? Give the essay {essay.id} a row in key.csv")


def _required(files: Mapping[str, bytes], name: str) -> bytes:
    if name not in files:
        raise PackError(f"{name}: the pack has no such file")
    return files[name]


def parse_exam(content: bytes) -> Exam:
    try:
        return Exam.model_validate_json(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise PackError("exam.json: the file is not UTF-8 text; save it as UTF-8") from error
    except pydantic.ValidationError as error:
        raise PackError(f"exam.json: {describe_invalid(error)}") from error


def describe_invalid(error: pydantic.ValidationError) -> str:
    """The first fault, as "key: reason"."""
    first = error.errors()[0]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    reason = first["msg"].removeprefix("Value error, ")
    return f"{key}: {reason}" if key else reason


def _count_pages(name: str, content: bytes) -> int:
    try:
        with open_scan(io.BytesIO(content)) as scan:
            return len(scan)
    except ScanError as error:
        raise PackError(f"blank: {name}: {error}") from error


def _check_pages(exam: Exam, page_count: int) -> None:
    if page_count > MAX_PACK_PAGES:
        raise PackError(f"blank: it has {page_count} pages, and the limit is {MAX_PACK_PAGES}")
    named = [(key, zone.page) for key, zone in exam.zones().items()]
    named += [("optional_pages", page) for page in exam.optional_pages]
    named += [("page_codes", page) for page in exam.page_codes or ()]
    for key, page in named:
        if page > page_count:
            raise PackError(f"exam.json: {key}: page {page} is beyond the blank, which has {page_count}")
    if exam.page_codes and (uncoded := set(range(1, page_count + 1)) - {*exam.page_codes, *exam.optional_pages}):
        raise PackError(f"exam.json: page_codes: page {min(uncoded)} has no code")


def _version(*contents: bytes) -> str:
    digests = b"".join(hashlib.sha256(content).digest() for content in contents)
    return hashlib.sha256(digests).hexdigest()[:VERSION_DIGITS]
