"""Carries what people ask for from the web's threads to the main loop, and the outcome back."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from daemon.desk import Desk, RefusedError
from daemon.packs import Packs
from daemon.stages import Context

T = TypeVar("T")

# Longer than the loop takes to load a thick exam on a small box.
PATIENCE_SECONDS = 120


class Errands:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._waiting: SimpleQueue[tuple[str, Callable[[Desk], Any], Future[Any]]] = SimpleQueue()

    def run(self, who: str, work: Callable[[Desk], T]) -> T:
        """Returns once the work is on the disk. If it raises, nothing was changed."""
        outcome: Future[T] = Future()
        self._waiting.put((who, work, outcome))
        self._wake()
        try:
            return outcome.result(PATIENCE_SECONDS)
        except TimeoutError:
            if outcome.cancel():
                raise RefusedError("The box is held up, so nothing was done. See the status page.") from None
            return outcome.result()

    def step(self, context: Context, packs: Packs) -> bool:
        for _ in range(self._waiting.qsize()):
            who, work, outcome = self._waiting.get()
            if outcome.set_running_or_notify_cancel():
                try:
                    with context.db.atomic():
                        value = work(Desk(context, packs, who))
                    outcome.set_result(value)
                except Exception as error:
                    outcome.set_exception(error)
        return False
