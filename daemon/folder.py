"""The data folder: what lies where, who may use it, and how a file enters it so as to survive a power cut."""

import fcntl
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import DataError

OWN_FOLDERS = ("cache", "complete", "erroneous", "exams", "incomplete", "scans", "tmp")
# On a small disk, no more than this share is held in reserve.
LARGEST_RESERVE = 0.1


@dataclass(frozen=True)
class DataFolder:
    root: Path
    reserve: int = 0  # bytes that scans may not take, so that the database can finish what it has

    @property
    def database(self) -> Path:
        return self.root / "gradebox.db"

    @property
    def exams(self) -> Path:
        return self.root / "exams"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def scan(self, sha256: str) -> Path:
        return self.root / "scans" / sha256[:2] / sha256

    def scratch(self) -> Path:
        return self.root / "tmp" / uuid.uuid4().hex

    def clear_scratch(self) -> None:
        for leftover in self.root.glob("tmp/*"):
            leftover.unlink(missing_ok=True)

    def room(self, share_of_reserve: float = 1) -> int:
        """Bytes that may still be written."""
        disk = shutil.disk_usage(self.root)
        return disk.free - int(share_of_reserve * min(self.reserve, LARGEST_RESERVE * disk.total))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder and holds it. The kernel lets go when the process ends, however it ends."""
        self.root.mkdir(mode=0o750, parents=True, exist_ok=True)
        with (self.root / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                with suppress(OSError):
                    self._knock.touch()
                raise DataError(f"{self.root} is in use by another gradebox; stop that one first") from None
            for name in OWN_FOLDERS:
                (self.root / name).mkdir(0o700 if name == self.cache.name else 0o777, exist_ok=True)
            self.clear_scratch()
            sync(self.root)
            yield

    def was_knocked_at(self) -> bool:
        """Whether a second daemon was turned away since the last time of asking."""
        try:
            self._knock.unlink()
        except FileNotFoundError:
            return False
        return True

    @property
    def _knock(self) -> Path:
        return self.root / "second-daemon"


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
