"""A form's file: its arrays, a pickle of the rest of each page, their offset, and a checksum of all before it."""

import io
import mmap
import os
import pickle
import struct
import uuid
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from weakref import WeakSet

import numpy as np

from pipeline.form import Form, FormPage
from pipeline.pack import Pack

ALIGNMENT = 64
CHUNK_BYTES = 1 << 20
_NUMBER = struct.Struct("<Q")

_mapped: WeakSet[mmap.mmap] = WeakSet()


def save(pack: Pack, pages: Iterable[FormPage], target: Path) -> None:
    """Holds one page at a time. Without a sync: what a power cut leaves fails its checksum."""
    draft = target.with_name(uuid.uuid4().hex)
    try:
        with draft.open("x+b") as file:
            rest = io.BytesIO()
            for page in pages:
                _Pickler(rest, file, pack).dump(page)
            file.write(rest.getvalue() + _NUMBER.pack(file.tell()))
            file.write(_checksum(file, file.tell()))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        return _checksum(file, path.stat().st_size - _NUMBER.size) == file.read()


def _checksum(file: IO[bytes], size: int) -> bytes:
    file.seek(0)
    crc = 0
    for start in range(0, size, CHUNK_BYTES):
        crc = zlib.crc32(file.read(min(CHUNK_BYTES, size - start)), crc)
    return _NUMBER.pack(crc)


def load(path: Path, pack: Pack) -> Form:
    with path.open("rb") as file:
        file.seek(-2 * _NUMBER.size, os.SEEK_END)
        file.seek(*_NUMBER.unpack(file.read(_NUMBER.size)))
        _mapped.add(arrays := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return Form(pack, tuple(_Unpickler(file, arrays, pack).load() for _ in range(pack.page_count)))


def let_go() -> None:
    """Leaves the arrays to the kernel's file cache, or a process would grow by every page of every exam it meets."""
    for arrays in _mapped:
        arrays.madvise(mmap.MADV_DONTNEED)


class _Pickler(pickle.Pickler):
    """Leaves out the exam, and writes arrays to a file of their own."""

    def __init__(self, rest: IO[bytes], arrays: IO[bytes], pack: Pack) -> None:
        super().__init__(rest, pickle.HIGHEST_PROTOCOL)
        self._arrays, self._pack = arrays, pack

    def persistent_id(self, thing: Any) -> Any:
        if thing is self._pack.exam:
            return "exam"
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
    def __init__(self, file: IO[bytes], arrays: mmap.mmap, pack: Pack) -> None:
        super().__init__(file)
        self._arrays, self._pack = arrays, pack

    def persistent_load(self, name: Any) -> Any:
        if name == "exam":
            return self._pack.exam
        shape, dtype, offset = name
        return np.ndarray(shape, dtype, self._arrays, offset)
