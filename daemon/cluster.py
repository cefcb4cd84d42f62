"""Hands jobs to a Dask cluster, behind the interface of the local workers. The scans must be on shared storage."""

import faulthandler
import logging
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from daemon import reading
from daemon.workers import HANG_SECONDS, WorkerLostError
from pipeline import models
from pipeline.errors import ConfigError, GradeboxError
from pipeline.form import Form, prepare
from pipeline.pack import Pack

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# The cluster is kept as busy as this many local workers would be, unless `workers` asks for more.
WIDTH = 32
CONNECT_SECONDS = 10


class Cluster(ThreadPoolExecutor):
    """Each thread waits for one job on the cluster, so that no caller ever waits for the network."""

    def __init__(self, address: str, workers: int, packs: Sequence[Pack], hang_seconds: float = HANG_SECONDS) -> None:
        try:
            import distributed
        except ImportError as error:
            raise ConfigError("cluster: it needs Dask. Install it with: pip install 'gradebox[cluster]'") from error
        self.width = max(workers, WIDTH)
        super().__init__(2 * self.width, thread_name_prefix="cluster")
        self._dask: Any = distributed
        self._address, self._packs, self._hang_seconds = address, tuple(packs), hang_seconds
        self._name = uuid.uuid4().hex
        self._lock, self._closed = threading.Lock(), False
        self._session: tuple[Any, Any] | None = None  # the client, and the future of the forms

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        files = [
            arg.path if isinstance(arg, reading.Job) else arg for arg in args if isinstance(arg, reading.Job | Path)
        ]
        patience = self._hang_seconds * reading.FRAMES_PER_JOB
        job = partial(_work, partial(fn, *args, **kwargs), files, self._name, _kind(), patience)
        # The name's first part is what Dask groups tasks by, to judge how long they take.
        return super().submit(self._run, job, f"gradebox{fn.__name__}-{uuid.uuid4().hex}")

    def _run(self, job: Callable[[Any], T], key: str) -> T:
        client, forms = self._connected()
        try:
            outcome: T = client.submit(job, forms, pure=False, key=key).result()
        except self._dask.KilledWorker as error:
            if error.task != key:  # no page is to blame
                self._drop(client)
                raise GradeboxError("workers of the cluster died while they prepared the exams") from error
            raise WorkerLostError("crashed or hung on the cluster") from error
        except (CancelledError, OSError, self._dask.client.ClosedClientError) as error:
            self._drop(client)
            raise GradeboxError(f"the cluster at {self._address} was lost") from error
        return outcome

    def _connected(self) -> tuple[Any, Any]:
        with self._lock:
            if self._closed:
                raise CancelledError
            if self._session is None or self._session[0].status != "running":
                try:
                    client = self._dask.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
                except (OSError, ValueError) as error:
                    raise GradeboxError(f"the cluster at {self._address} cannot be reached: {error}") from error
                if not client.nthreads():
                    log.warning("The cluster at %s has no worker yet. Pages wait for one.", self._address)
                # A task, not scattered data: the scheduler can do it again if the worker that holds it dies.
                self._session = client, client.submit(partial(_prepare, self._packs), key=f"forms-{uuid.uuid4().hex}")
            return self._session

    def _drop(self, client: Any) -> None:
        with self._lock:
            if self._session and self._session[0] is client:
                self._session = None
                client.close()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Stops at once: every job can be done again."""
        self._closed = True
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        with self._lock:
            if self._session:
                self._session[0].close()
        super().shutdown(wait)


def _kind() -> str:
    return f"gradebox {version('gradebox')} with the models {models.version()}"


# What follows runs on the cluster.

_alone = threading.Lock()  # a process has one set of forms, open files and models
_set_up_for: str | None = None


def _prepare(packs: Sequence[Pack]) -> tuple[Form, ...]:
    return tuple(map(prepare, packs))


def _work(job: Callable[[], T], files: Sequence[Path], name: str, kind: str, patience: float, forms: Any) -> T:
    """A fault of the cluster is raised, so that it is never taken for a fault of the page."""
    global _set_up_for
    if kind != _kind():
        raise GradeboxError(f"a worker of the cluster runs {_kind()}, and this is {kind}")
    for file in files:
        if not file.is_file():
            raise GradeboxError(f"a worker of the cluster does not see {file}; it must be on shared storage")
    with _alone:
        if _set_up_for != name:
            reading.set_up(forms)
            _set_up_for = name
        # A hung decoder cannot be interrupted. Ending the process lets Dask's nanny start another.
        faulthandler.dump_traceback_later(patience, exit=True, file=sys.__stderr__ or 2)
        try:
            return job()
        finally:
            faulthandler.cancel_dump_traceback_later()
