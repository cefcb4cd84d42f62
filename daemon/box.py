"""The main loop: one thread that turns through the stages, and is the only one to write."""

import errno
import logging
import secrets
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from threading import Event
from typing import Self

from daemon import pdfium
from daemon.appliance import identity
from daemon.cluster import Cluster
from daemon.config import Config
from daemon.desk.errands import Errands
from daemon.folder import DataFolder
from daemon.forms.cache import Prepared
from daemon.health import Health
from daemon.intake.sightings import Sightings
from daemon.intake.stage import Intake
from daemon.intake.watcher import Watcher
from daemon.packs import Packs
from daemon.reading import booklets_of, start_workers
from daemon.stages import Context, Stage
from daemon.stages.cutting import Cutting
from daemon.stages.filing import Filing
from daemon.stages.grouping import Grouping
from daemon.stages.reading import Reading
from daemon.stages.upkeep import Upkeep
from daemon.store import events, exams, open_to_write, pages
from daemon.sync.uplink import Uplink, box_link
from pipeline.errors import DataError

log = logging.getLogger(__name__)

# Whatever has news wakes the loop; this is for timers only.
IDLE_SECONDS = 0.5
# A stage that has failed rests this long. Its work is in the database, so it takes it up again.
REST_SECONDS = 2.0
# A failure's alarm stays this long after the last one, since a try that will fail again takes a while to do so.
ALARM_SECONDS = 5.0
# The box itself replaces a worker that hangs. So many times that wait with nothing stored, and it is stuck.
STUCK_HANGS = 15

StartWorkers = Callable[[int, Sequence[Prepared], float], Executor]


class Box:
    def __init__(self, config: Config, start_workers: StartWorkers = start_workers) -> None:
        self.config, self.health = config, Health()
        self.folder = DataFolder(config.data.absolute(), config.reserve_mb << 20)
        self._start_workers = start_workers
        self._news = Event()
        self.errands = Errands(self.wake)
        self._failed_at: dict[str, float] = {}
        self._progress = (-1, 0.0)  # the database's count of changes, and since when it has stood
        self._executor: Executor | None = None
        self._cluster: Cluster | None = None
        self._stages: list[Stage] = []
        self._uplink: list[Stage] = []

    def __enter__(self) -> Self:
        try:
            with ExitStack() as resources:
                self._open(resources)
                self._resources = resources.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise DataError(f"{self.folder.root} cannot be used: {error}") from error
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            events.note(self.db, events.STOPPED, "Stopped.")
        self._resources.close()

    def _open(self, resources: ExitStack) -> None:
        config = self.config
        resources.enter_context(self.folder.locked())
        self.db = resources.enter_context(open_to_write(self.folder.database))
        self._packs = Packs(config, self.folder, self.health, self.db)
        with suppress(OSError):  # it may be a share that is not there yet; the watcher says so
            config.inbox.mkdir(parents=True, exist_ok=True)
        self._sightings = Sightings(self.db)
        self._watcher = Watcher(config.inbox, config.poll_seconds, config.settle_seconds, self.wake)
        resources.enter_context(closing(self._watcher)).start()
        known = identity.recall(self.folder)
        self.health.marks = (known.installation, secrets.token_hex(8))
        if known.is_copy and self.folder.enrolment.exists():
            self.health.alarm("copied", *identity.COPIED)
        elif config.broker:
            link = resources.enter_context(closing(box_link(config, self.wake)))
            self._uplink = [Uplink(config, self.folder, self.db, self.health, link)]
        resources.callback(self._stop_stages)
        if events.was_cut_short(self.db):
            events.note(self.db, "cut-short", "The box was not shut down properly. It has taken up its work again.")
        events.note(self.db, events.STARTED, f"Watching {config.inbox}.")

    def wake(self) -> None:
        self._news.set()

    def turn(self) -> None:
        """Steps every stage once, and waits for news if none has more to do."""
        if self._stages:
            self._attempt("errands", lambda: self.errands.step(self._context, self._packs))
        self._attempt("exams", self._keep_exams_loaded)
        busy = [self._attempt(type(stage).__name__.lower(), stage.step) for stage in (*self._stages, *self._uplink)]
        self.health.turned_at = time.monotonic()
        self._news.wait(0 if any(busy) else IDLE_SECONDS)
        self._news.clear()

    def is_getting_on(self) -> bool:
        """A loop that turns is not enough: the inbox must be watched, and pages that wait must get read."""
        changes, now = self.db.conn.total_changes, time.monotonic()
        is_held_up = any(code.endswith("-failed") for code in self.health.alarms)  # it says so, and keeps trying
        is_excused = is_held_up or not self.health.exams or self.config.cluster
        if changes != self._progress[0] or is_excused or not pages.next_unread(self.db, 1):
            self._progress = changes, now
        return self._watcher.is_alive() and now - self._progress[1] < STUCK_HANGS * self.config.hang_seconds

    def _attempt(self, name: str, step: Callable[[], bool]) -> bool:
        code = f"{name}-failed"
        since_failure = time.monotonic() - self._failed_at.get(name, float("-inf"))
        if since_failure < REST_SECONDS:
            return False
        try:
            more = step()
        except Exception as error:
            self._failed_at[name] = time.monotonic()
            if _is_disk_full(error):
                self.health.disk_full(code)
            else:
                if code not in self.health.alarms:
                    log.exception("The %s stage failed", name)
                detail = f"In {name}: {type(error).__name__}: {error}. Nothing is lost, and the box keeps trying."
                self.health.alarm(code, "The box is held up", detail)
            return False
        if since_failure > ALARM_SECONDS:
            self.health.clear(code)
        return more

    def _keep_exams_loaded(self) -> bool:
        with pdfium.if_free() as free:
            if free and self._packs.refresh():
                self._stop_stages()
            if free and not self._stages:
                self._start_stages(self._packs.forms)
        return False

    def _start_stages(self, forms: Sequence[Prepared]) -> None:
        config, loaded = self.config, booklets_of(forms)
        with self.db.atomic():
            exams.load(self.db, loaded)
        booklets = exams.retired(self.db) | loaded
        self.health.packs = {exam: booklet.pack for exam, booklet in booklets.items()}
        self.health.exams = tuple(loaded)
        log.info("Exams loaded: %s.", ", ".join(loaded) or "none, so scans will wait")
        self._executor = self._start_workers(config.workers, forms, config.hang_seconds)
        self._executor.submit(int)  # starts a worker, so that the first scan need not wait for one
        context = Context(config, self.folder, self.db, self.health, self._executor, booklets, self.wake)
        self._context = context
        reading, filing = Reading(self._for_reading(context, forms)), Filing(context)
        self._stages = [
            Intake(context, self._watcher, self._sightings),
            reading,
            Cutting(context),
            Grouping(context),
            filing,
            Upkeep(context, lambda: reading.files_in_use | filing.files_in_use),
        ]

    def _for_reading(self, context: Context, forms: Sequence[Prepared]) -> Context:
        """Only reading goes to a cluster. Intake and filing write to this machine's disk, and stay here."""
        config = self.config
        if not config.cluster:
            return context
        self._cluster = Cluster(config.cluster, config.workers, [form.pack for form in forms], config.hang_seconds)
        return replace(
            context, executor=self._cluster, config=config.model_copy(update={"workers": self._cluster.width})
        )

    def _stop_stages(self) -> None:
        self._stages = []
        for executor in filter(None, (self._executor, self._cluster)):
            executor.shutdown(cancel_futures=True)
        self.folder.clear_scratch()


def _is_disk_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
