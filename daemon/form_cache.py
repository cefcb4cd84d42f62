"""Keeps prepared forms in files. Workers map them, so that they share one copy and load only the pages that they meet.

A file holds the form's arrays, then a pickle of the rest, then the pickle's offset and a checksum of all before it.
"""

import hashlib
import io
import logging
import mmap
import os
import pickle
import shutil
import struct
import sys
import uuid
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

import pipeline
from pipeline.assembly import Booklet
from pipeline.form import Form, check_key_words, prepare
from pipeline.pack import Pack
from pipeline.readers.words import printed_words

log = logging.getLogger(__name__)

# A page takes about 4 MB, so this is room for thirty booklets. On a disk that is nearly full it is the share instead.
MOST_BYTES, MOST_SHARE_OF_FREE = 2 << 30, 0.1
ALIGNMENT = 64
CHUNK_BYTES = 1 << 20
_NUMBER = struct.Struct("<Q")


@dataclass(frozen=True)
class Prepared(Booklet):
    """An exam whose blank is known to be fit to read by."""

    file: Path | None  # None if the form could not be kept

    def for_worker(self) -> Self:
        return replace(self, pack=_bare(self.pack))

    def form(self) -> Form:
        if self.file:
            with suppress(OSError):  # it has made way for others since
                return _load(self.file, self.pack)
        return prepare(self.pack)


def user_cache() -> Path:
    home = os.path.expanduser("~")  # noqa: PTH111  (Path.home fails for a user who has none)
    return Path(os.environ.get("XDG_CACHE_HOME") or f"{home}/.cache", "gradebox").absolute()


def prepared(pack: Pack, folder: Path) -> Prepared:
    """Works with a folder that is missing, unwritable or damaged too, only more slowly."""
    check_key_words(pack, printed_words)
    bare, file = _bare(pack), folder / f"{pack.version}-{_code_version()}"
    with suppress(OSError):
        _make_private(folder)
        if _is_whole(file):
            file.touch()
            return Prepared(pack, _load(file, bare).optional_pages, file)
    form = prepare(bare)
    try:
        _make_private(folder)
        _save(form, file)
        _make_room(folder)
    except OSError as error:
        log.warning("The prepared form of %s is not kept in %s: %s.", pack.exam.id, folder, error.strerror or error)
        return Prepared(pack, form.optional_pages, None)
    return Prepared(pack, form.optional_pages, file)


def _bare(pack: Pack) -> Pack:
    """Only what `version` stands for, and so all that a form may depend on."""
    return Pack(pack.exam, pack.blanks, pack.page_count, pack.version)


@cache
def _code_version() -> str:
    """Changes with the pipeline's code and models, with Python, and with the version of any library."""
    own = sorted(path for kind in ("py", "json", "tflite") for path in Path(pipeline.__path__[0]).rglob(f"*.{kind}"))
    libraries = sorted(path.name for folder in sys.path for path in Path(folder).glob("*.dist-info"))
    digest = hashlib.sha256(repr([sys.version, libraries]).encode())
    for path in (*own, Path(__file__)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _make_private(folder: Path) -> None:
    """A blank may be secret, and whoever can write a pickle can run code."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (stat := folder.stat()).st_uid != os.geteuid() or stat.st_mode & 0o077:
        raise OSError("the folder is open to other users")


def _make_room(folder: Path) -> None:
    """Deletes the files that were used longest ago. A worker that has one mapped keeps it."""
    stats = {path: path.stat() for path in folder.iterdir()}
    free = shutil.disk_usage(folder).free + sum(stat.st_size for stat in stats.values())
    room = min(MOST_BYTES, MOST_SHARE_OF_FREE * free)
    for path in sorted(stats, key=lambda path: -stats[path].st_mtime_ns):
        if (room := room - stats[path].st_size) < 0:
            path.unlink(missing_ok=True)


def _save(form: Form, target: Path) -> None:
    """Without a sync: what a power cut leaves fails its checksum."""
    draft = target.with_name(uuid.uuid4().hex)
    try:
        with draft.open("x+b") as file:
            _Pickler(rest := io.BytesIO(), file, form.pack).dump(form)
            file.write(rest.getvalue() + _NUMBER.pack(file.tell()))
            file.write(_checksum(file, file.tell()))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        return _checksum(file, path.stat().st_size - _NUMBER.size) == file.read()


def _checksum(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    crc = 0
    for start in range(0, size, CHUNK_BYTES):
        crc = zlib.crc32(file.read(min(CHUNK_BYTES, size - start)), crc)
    return _NUMBER.pack(crc)


def _load(path: Path, pack: Pack) -> Form:
    with path.open("rb") as file:
        file.seek(-2 * _NUMBER.size, os.SEEK_END)
        file.seek(*_NUMBER.unpack(file.read(_NUMBER.size)))
        form: Form = _Unpickler(file, pack).load()
    return form


class _Pickler(pickle.Pickler):
    """Leaves out the pack, and writes arrays to a file of their own."""

    def __init__(self, rest: IO[bytes], arrays: IO[bytes], pack: Pack) -> None:
        super().__init__(rest, pickle.HIGHEST_PROTOCOL)
        self._arrays, self._pack = arrays, pack

    def persistent_id(self, thing: Any) -> Any:
        if thing is self._pack:
            return "pack"
        if type(thing) is not np.ndarray or thing.dtype.hasobject:
            return None
        self._arrays.write(bytes(-self._arrays.tell() % ALIGNMENT))
        offset = self._arrays.tell()
        self._arrays.write(thing.tobytes())
        return thing.shape, thing.dtype, offset

    def reducer_override(self, thing: Any) -> Any:
        """What an object would work out on first use is worked out now, or each worker would hold its own copy."""
        for name, attribute in vars(type(thing)).items():
            if isinstance(attribute, cached_property):
                getattr(thing, name)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], pack: Pack) -> None:
        super().__init__(file)
        self._arrays, self._pack = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), pack

    def persistent_load(self, name: Any) -> Any:
        if name == "pack":
            return self._pack
        shape, dtype, offset = name
        return np.ndarray(shape, dtype, self._arrays, offset)
