"""Worker processes that may crash, hang or run out of memory without harm to each other or to the parent.

The standard process pool fails every job when one worker dies, and cannot stop a job that hangs.
"""

import ctypes
import math
import multiprocessing
import os
import resource
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from enum import Enum, auto
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.context import ForkContext, SpawnContext
from pathlib import Path
from queue import LifoQueue
from typing import Any, ParamSpec, TypeVar

from pipeline.errors import GradeboxError

P = ParamSpec("P")
T = TypeVar("T")

# A page takes well under a second, and several on a small box under load.
HANG_SECONDS = 60.0
# Loading the libraries and the forms from a cold SD card must not count as a hang.
START_SECONDS = 300.0
# The largest page allowed, in colour with alpha, takes about half of this.
MEMORY_BYTES = 3 << 30
START_TRIES = 3
# So many workers share one turn at work that needs much memory.
WORKERS_PER_TURN = 4
# A word of progress wakes the parent, which costs more than is worth spending on every page.
QUIET_SECONDS = 0.25
# One page a core: the libraries' own threads would only get in each other's way.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# The C library then keeps the memory of an A4 page for the next, and gives back that of a larger one at once.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MALLOC_OPTIONS = {M_MMAP_THRESHOLD: 16 << 20, M_TRIM_THRESHOLD: 48 << 20}

_parent: Connection | None = None
_quiet_until = 0.0


class _Word(Enum):
    """What a worker may send before its job's outcome."""

    PROGRESS = auto()
    TURN = auto()


class WorkerLostError(Exception):
    """The worker died or was stopped. The text says which, and completes "The worker ..."."""


def default_count() -> int:
    return len(os.sched_getaffinity(0))


def progress() -> None:
    """A long job calls this after each step, to show that it has not hung."""
    global _quiet_until
    if _parent and time.monotonic() >= _quiet_until:
        _parent.send(_Word.PROGRESS)
        _quiet_until = time.monotonic() + QUIET_SECONDS


def take_turn() -> None:
    """Waits for the turn at a step that needs much memory. The turn lasts until `progress` or the job's end."""
    global _quiet_until
    if _parent:
        _quiet_until = 0.0
        _parent.send(_Word.TURN)
        _parent.recv()


class Workers(ThreadPoolExecutor):
    """Each thread hands its job to a process, which is started when first needed and again when it is lost."""

    def __init__(self, count: int, setup: Callable[[], object], hang_seconds: float = HANG_SECONDS) -> None:
        super().__init__(count, thread_name_prefix="worker")
        os.environ.update(ENVIRONMENT)
        turns = threading.Semaphore(math.ceil(count / WORKERS_PER_TURN))
        self._all = [_Worker(setup, hang_seconds, turns) for _ in range(count)]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._all:
            self._idle.put(worker)

    def fork(self, count: int) -> None:
        """Starts so many now, as copies of this process, which spares each of them loading the libraries.

        A copy has all that this process has open, so this is not for one with a database, a lock or a port.
        """
        # A copy would have another thread's locks, and nobody to release them. Python knows of no library's threads.
        if len(list(Path("/proc/self/task").iterdir())) == 1:
            for worker in self._all[-count:]:
                worker.launch(multiprocessing.get_context("fork"))

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def _run(self, job: Callable[[], Any]) -> Any:
        worker = self._idle.get()
        try:
            return worker.run(job)
        finally:
            self._idle.put(worker)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Stops at once: every job can be done again."""
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        for worker in self._all:
            worker.retire()
        super().shutdown(wait)
        for worker in self._all:
            worker.reap()


class _Worker:
    def __init__(self, setup: Callable[[], object], hang_seconds: float, turns: threading.Semaphore) -> None:
        self._setup, self._hang_seconds, self._turns = setup, hang_seconds, turns
        self._process: multiprocessing.process.BaseProcess | None = None
        self._lock = threading.Lock()
        self._retired = self._is_set_up = False

    def run(self, job: Callable[[], Any]) -> Any:
        if not (self._is_set_up and self._is_alive()):
            self._start()
        return self._call(job, self._hang_seconds)

    def retire(self) -> None:
        with self._lock:
            self._retired = True
            if self._process:
                self._process.kill()

    def reap(self) -> int | None:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return None
        process.kill()
        process.join()
        self._pipe.close()
        return process.exitcode

    def _is_alive(self) -> bool:
        return self._process is not None and self._process.is_alive()

    def _start(self) -> None:
        """A worker that is lost while it starts is no job's fault, so that is never a WorkerLostError."""
        for tries_left in reversed(range(START_TRIES)):
            if not self._is_alive():
                self.launch(multiprocessing.get_context("spawn"))
            try:
                self._call(self._setup, START_SECONDS)
                self._is_set_up = True
                return
            except WorkerLostError as loss:
                if not tries_left:
                    raise GradeboxError(f"a worker {loss} while starting") from loss
            except Exception:
                self.reap()
                raise

    def launch(self, context: ForkContext | SpawnContext) -> None:
        self.reap()
        self._is_set_up = False
        with self._lock:
            if self._retired:
                raise CancelledError
            self._pipe, far_end = context.Pipe()
            with far_end:
                process = context.Process(target=_work, args=(far_end,), daemon=True)
                process.start()
            self._process = process

    def _call(self, job: Callable[[], Any], patience: float) -> Any:
        try:
            value, error = self._exchange(job, patience)
        except (EOFError, OSError) as broken:
            code = self.reap()
            cause = signal.Signals(-code).name if code and code < 0 else f"exit code {code}"
            raise WorkerLostError(f"crashed ({cause})") from broken
        if isinstance(error, MemoryError):
            self.reap()
            raise WorkerLostError("ran out of memory") from error
        if error:
            raise error
        return value

    def _exchange(self, job: Callable[[], Any], patience: float) -> tuple[Any, Exception | None]:
        self._pipe.send(job)
        with ExitStack() as turn:  # held here, so that a worker's death cannot take it along
            while self._pipe.poll(patience):
                reply: tuple[Any, Exception | None] | _Word = self._pipe.recv()
                turn.close()
                if not isinstance(reply, _Word):
                    return reply
                if reply is _Word.TURN:
                    turn.enter_context(self._turns)
                    self._pipe.send(None)
            self.reap()
        raise WorkerLostError(f"hung for {patience:g} s")


def _work(parent: Connection) -> None:
    global _parent
    _parent = parent
    _confine()
    with suppress(EOFError, ConnectionError):
        while True:
            job = parent.recv()
            try:
                parent.send((job(), None))
            except Exception as error:
                parent.send((None, error))


def _confine() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the parent decides
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    for option, value in MALLOC_OPTIONS.items():
        ctypes.CDLL(None).mallopt(option, value)
    with suppress(ValueError):  # a lower limit is already in force
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    with suppress(OSError):  # when the machine runs out of memory, the kernel should take a worker first
        Path("/proc/self/oom_score_adj").write_text("500")


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
