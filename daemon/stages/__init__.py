"""The stages of the main loop. Each finds its work in the database, so a restart resumes where the last run ended."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Protocol, TypeVar

from daemon.config import Config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.store import Database
from pipeline.assembly import Booklet

T = TypeVar("T")


class Stage(Protocol):
    def step(self) -> bool:
        """Does a little work without waiting, and says whether to come back at once."""


@dataclass(frozen=True)
class Context:
    """What the stages share for as long as the same exams are loaded."""

    config: Config
    folder: DataFolder
    db: Database
    health: Health
    executor: Executor
    booklets: Mapping[str, Booklet]  # every exam that the box has known
    wake: Callable[[], None]  # any thread may call it

    def watched(self, future: Future[T]) -> Future[T]:
        future.add_done_callback(lambda _: self.wake())
        return future
