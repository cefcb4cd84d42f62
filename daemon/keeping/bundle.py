"""A zip whose manifest lists the SHA-256 of every file. It is written as a stream, so it needs no room on the box."""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Annotated, BinaryIO, Literal, TypeVar

import pydantic
from tqdm import tqdm

from daemon.store import events
from pipeline.errors import DataError

MANIFEST, SIGNATURE = "manifest.json", "manifest.sig"
CHUNK = 1 << 20
# That of a million files.
LARGEST_MANIFEST = 256 << 20
# /tmp may be memory, and a database may be larger than that.
SCRATCH = "/var/tmp"


def _within(name: str) -> str:
    if name.startswith("/") or "\0" in name or {"", ".", ".."} & set(name.split("/")):
        raise ValueError("it leaves the folder")
    return name


class Manifest(pydantic.BaseModel):
    format: Literal[1] = 1
    made: str = pydantic.Field(default_factory=events.now)
    version: str = version("gradebox")
    files: dict[Annotated[str, pydantic.AfterValidator(_within)], str]


M = TypeVar("M", bound=Manifest)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gradebox-", dir=SCRATCH) as folder:
        yield Path(folder)


class _Pipe:
    def __init__(self) -> None:
        self._held: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._held.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        held, self._held = self._held, []
        return b"".join(held)

    def flush(self) -> None:
        """It is drained instead."""

    close = flush


class Writer:
    """Its methods yield the zip, piece by piece."""

    def __init__(self) -> None:
        self._pipe = _Pipe()
        self._zip = zipfile.ZipFile(self._pipe, "w")
        self.files: dict[str, str] = {}

    def add(self, name: str, path: Path) -> Iterator[bytes]:
        digest = hashlib.sha256()
        with path.open("rb") as source, self._zip.open(_entry(name), "w", force_zip64=True) as target:
            while chunk := source.read(CHUNK):
                digest.update(chunk)
                target.write(chunk)
                yield self._pipe.drain()
        self.files[name] = digest.hexdigest()

    def finish(self, manifest: Manifest, sign: Callable[[bytes], bytes] | None = None) -> Iterator[bytes]:
        content = manifest.model_dump_json(indent=1).encode()
        self._zip.writestr(_entry(MANIFEST), content)
        if sign:
            self._zip.writestr(_entry(SIGNATURE), sign(content))
        self._zip.close()
        yield self._pipe.drain()


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    # Scans are compressed already.
    entry.compress_type = zipfile.ZIP_DEFLATED if name.endswith((".db", ".json")) else zipfile.ZIP_STORED
    return entry


def save(pieces: Iterator[bytes], file: BinaryIO) -> None:
    with tqdm(unit="B", unit_scale=True, disable=None) as bar:
        for piece in pieces:
            bar.update(file.write(piece))


class Reader:
    def __init__(self, file: BinaryIO) -> None:
        self._name = PurePosixPath(file.name).name
        with self._reading():
            self._zip = zipfile.ZipFile(file)
            self.manifest_bytes = self._small(MANIFEST)
            self.signature = self._small(SIGNATURE) if SIGNATURE in self._zip.namelist() else b""

    def manifest(self, kind: type[M], what: str) -> M:
        try:
            return kind.model_validate_json(self.manifest_bytes)
        except pydantic.ValidationError as error:
            raise DataError(f"{self._name} is not {what}, or is from a newer gradebox") from error

    def unpack(self, manifest: Manifest, into: Path) -> None:
        """Only what the manifest lists, and all of that as it is listed."""
        with self._reading():
            size = sum(self._zip.getinfo(name).file_size for name in manifest.files)
            if size > shutil.disk_usage(into).free:
                raise DataError(f"{self._name} needs {size >> 20:,} MB, which {into.parent} does not have free")
            with tqdm(total=size, unit="B", unit_scale=True, disable=None) as bar:
                for name, listed in manifest.files.items():
                    if self._extract(name, into / name, bar.update) != listed:
                        raise DataError(f"{self._name} is damaged or was changed: {name} is not as its manifest says")
        os.sync()

    def _extract(self, name: str, path: Path, count: Callable[[int], object]) -> str:
        digest = hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._zip.open(name) as source, path.open("wb") as target:
            while chunk := source.read(CHUNK):
                digest.update(chunk)
                count(target.write(chunk))
        return digest.hexdigest()

    def _small(self, name: str) -> bytes:
        with self._zip.open(name) as file:
            return file.read(LARGEST_MANIFEST)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError) as error:
            raise DataError(f"{self._name} is cut off, damaged or not from gradebox: {error}") from error
        except OSError as error:
            raise DataError(f"{self._name} cannot be unpacked: {error}") from error
