"""How files are written so as to survive a power cut, and to belong to the service alone."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pipeline.errors import GradeboxError

PRIVATE = 0o700


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def install(synced: Path, target: Path) -> None:
    """Gives its final name to a file whose content is already on the disk."""
    if not target.parent.is_dir():
        target.parent.mkdir()
        sync(target.parent.parent)
    synced.replace(target)
    sync(target.parent)


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".{path.name}.new")
    draft.touch(mode=0o600)
    draft.write_bytes(content)
    sync(draft)
    install(draft, path)


@contextmanager
def new_file(path: Path, *, replacing: bool = False) -> Iterator[BinaryIO]:
    """A private file that has its name only once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.part")
    if os.path.lexists(path) and not replacing:
        raise GradeboxError(f"{path} exists already; choose another name")
    try:
        draft.touch(mode=0o600)
        try:
            with draft.open("wb") as file:
                yield file
            sync(draft)
            install(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GradeboxError(f"{path} was not written: {error}") from error


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Raises BlockingIOError if it may not wait. The kernel lets go when the process ends, however it ends."""
    lock = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(lock)


def become_owner(folder: Path) -> None:
    """For good, before root reads what the service could have laid there for it."""
    if os.geteuid() == 0 and folder.exists() and (owner := folder.stat()).st_uid != 0:
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
        os.umask(0o777 & ~PRIVATE)


@contextmanager
def as_owner(folder: Path) -> Iterator[None]:
    """Root acts as the folder's owner meanwhile, or it would leave files there that the service cannot use.

    It holds for every thread, so it is for commands only.
    """
    if os.geteuid() != 0 or not folder.exists():
        yield
        return
    owner, group, umask = folder.stat(), os.getegid(), os.umask(0o777 & ~PRIVATE)
    os.setegid(owner.st_gid)
    os.seteuid(owner.st_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.umask(umask)
