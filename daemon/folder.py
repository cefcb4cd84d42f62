"""The data folder: what lies where, and who may use it."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from daemon import disk
from pipeline.errors import DataError

OWN_FOLDERS = ("cache", "complete", "erroneous", "exams", "incomplete", "scans", "tmp")
DATABASE, ENROLMENT = "gradebox.db", "enrolment.toml"
# Held by the box or the office that runs on the folder.
LOCK = "lock"
# On a small disk, no more than this share is held in reserve.
LARGEST_RESERVE = 0.1


@dataclass(frozen=True)
class DataFolder:
    root: Path
    reserve: int = 0  # bytes that scans may not take, so that the database can finish what it has

    @property
    def database(self) -> Path:
        return self.root / DATABASE

    @property
    def exams(self) -> Path:
        return self.root / "exams"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def enrolment(self) -> Path:
        return self.root / ENROLMENT

    def scan(self, sha256: str) -> Path:
        return self.root / scan_name(sha256)

    def scratch(self) -> Path:
        return self.root / "tmp" / uuid.uuid4().hex

    def clear_scratch(self) -> None:
        for leftover in self.root.glob("tmp/*"):
            leftover.unlink(missing_ok=True)

    def room(self, share_of_reserve: float = 1) -> int:
        """Bytes that may still be written."""
        usage = shutil.disk_usage(self.root)
        return usage.free - int(share_of_reserve * min(self.reserve, LARGEST_RESERVE * usage.total))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder and holds it."""
        self.root.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
        with ExitStack() as held:
            try:
                held.enter_context(disk.locked(self.root / LOCK, wait=False))
            except BlockingIOError:
                with suppress(OSError):
                    self._knock.touch()
                raise DataError(f"{self.root} is in use by another gradebox; stop that one first") from None
            for name in OWN_FOLDERS:
                (self.root / name).mkdir(0o700 if name == self.cache.name else 0o777, exist_ok=True)
            self.clear_scratch()
            disk.sync(self.root)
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


def scan_name(sha256: str) -> str:
    """Where a scan's copy lies within a data folder, a backup or an archive."""
    return f"scans/{sha256[:2]}/{sha256}"


def is_in_use(root: Path) -> bool:
    try:
        with disk.locked(root / LOCK, wait=False):
            return False
    except BlockingIOError:
        return True
