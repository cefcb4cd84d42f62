"""Removes a file from the inbox after a long quiet time, once the box's copy is proven to be the same."""

from concurrent.futures import Future

from daemon.intake.copying import remove
from daemon.intake.ledger import stream_of
from daemon.intake.sightings import Sightings
from daemon.names import printable
from daemon.stages import Context
from daemon.workers import WorkerLostError


class Removal:
    def __init__(self, context: Context, sightings: Sightings) -> None:
        self._context, self._sightings = context, sightings
        self._running: dict[str, tuple[Future[bool], str]] = {}
        self._due: list[str] = []

    def review(self, now: float) -> None:
        """Not amid scanning: many scanners take the first free number, and the files would seem out of order."""
        config, files = self._context.config, self._sightings.files.items()
        long_ago = now - config.remove_after_seconds
        a_pause_ago = max(long_ago, now - config.run_on_seconds)
        scanning = {stream_of(path) for path, file in files if file.changed_at > a_pause_ago}
        old = (path for path, file in files if file.sha256 and max(file.changed_at, file.next_try) <= long_ago)
        self._due = [path for path in old if stream_of(path) not in scanning]

    def step(self, now: float) -> None:
        for path in [path for path, (future, _) in self._running.items() if future.done()]:
            self._finish(path, *self._running.pop(path), now)
        while self._due and len(self._running) < 4 * self._context.config.workers:
            path = self._due.pop()
            file = self._sightings.files.get(path)
            if file and file.sha256 and path not in self._running:
                file.next_try = now
                paths = self._context.config.inbox / path, self._context.folder.scan(file.sha256)
                future = self._context.executor.submit(remove, *paths, file.sha256)
                self._running[path] = self._context.watched(future), file.sha256

    def _finish(self, path: str, future: Future[bool], sha256: str, now: float) -> None:
        try:
            removed = future.result()
        except WorkerLostError:
            return
        except OSError as error:
            detail = f"{printable(path)}: {error.strerror}. The box holds a copy, and will not count it again."
            self._context.health.alarm("not-removed", "Scans cannot be removed from the inbox", detail)
            return
        self._context.health.clear("not-removed")
        file = self._sightings.files.get(path)
        if file and file.sha256 == sha256 and not removed:  # it changed unseen, or the copy is damaged
            file.sha256, file.began_at = None, now
