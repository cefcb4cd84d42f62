"""A whole fleet empties its outboxes at once, and then the office's page and export are timed."""

import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tqdm import tqdm

from daemon.office.receiving import Arrival, receive
from daemon.office.store import exams
from daemon.sync.messages import RESULT
from daemon.trials.crowd import SimulatedBox, made_up
from daemon.trials.office import FleetBroker, Office
from daemon.trials.rig import usage, wait_for, workshop
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack, parse_pack
from pipeline.simulator.sample import write_sample_pack

# paho waits with select(), which knows 1,024 descriptors, and a client takes three.
BOXES_PER_PROCESS = 100
PATIENCE_SECONDS = 3600
PAGE_LOADS = 9


class Timing(NamedTuple):
    results: int  # that the office holds
    what: str
    seconds: float
    office_cpu: float  # which a busy machine does not stretch


Report = Callable[[Timing], None]


def rush(exam: Path | None, boxes: int, results: int, times: int, report: Report) -> None:
    """With `times` above 1, the office is then filled up to so many times the results, and timed again."""
    with workshop() as folder, ExitStack() as running:
        exam = exam or write_sample_pack(folder / "exam")
        pack, broker, office = load_pack(exam), FleetBroker(folder / "office"), Office(folder / "office")
        homes = [folder / f"box-{number:03}" for number in range(boxes)]
        for number, home in enumerate(homes):
            broker.enrol(home.name, home, f"Centre {number // 4 + 1}")
        roster = "\n".join(["candidate", *(f"{number:07}" for number in range(results))])
        with office.folder.change() as db:
            exams.publish(db, "trial", parse_pack({**pack.files, "roster.csv": roster.encode()}))
        running.enter_context(broker), running.enter_context(office)
        office.browser.sign_in(office.folder.root)
        with _Crowd(homes, exam) as crowd:
            crowd.each(_fill, range(results), boxes)
            report(_timed(office, results, "delivery", lambda: _await(office, crowd.start(_deliver), results)))
            _measure(office, pack.exam.id, results, report)
        export = partial(_export, office, pack.exam.id, "answer", results * len(pack.exam.fields))
        report(_timed(office, results, "CSV per answer", export))
        if times > 1:
            _multiply(office, results, times)
            _measure(office, pack.exam.id, results * times, report)


def _await(office: Office, sending: Sequence[Future[None]], results: int) -> None:
    with tqdm(total=results, unit="result", leave=False, disable=None) as bar:

        def is_done() -> bool:
            office.check_alive()
            found = office.fleet()
            bar.update(sum(box.held for box in found.boxes) - bar.n)
            sent = [future.result() is None for future in sending if future.done()]
            return len(sent) == len(sending) and found.holds_all and sum(box.held for box in found.boxes) == results

        wait_for("every result", is_done, PATIENCE_SECONDS, pause=0.5)


def _timed(office: Office, results: int, what: str, work: Callable[[], object]) -> Timing:
    began, (cpu, _) = time.monotonic(), usage(office.process.pid)
    work()
    return Timing(results, what, time.monotonic() - began, usage(office.process.pid).cpu - cpu)


def _measure(office: Office, exam: str, results: int, report: Report) -> None:
    loads = [_timed(office, results, "fleet page", partial(office.browser.fetch, "")) for _ in range(PAGE_LOADS)]
    report(sorted(loads)[PAGE_LOADS // 2])
    report(_timed(office, results, "CSV per candidate", partial(_export, office, exam, "candidate", results)))


def _export(office: Office, exam: str, per: str, rows: int) -> None:
    found = office.browser.fetch(f"results/per-{per}.csv?{urlencode({'exam': exam})}").count(b"\n") - 1
    if found != rows:
        raise GradeboxError(f"the export has {found:,} rows, not {rows:,}")


def _multiply(office: Office, results: int, times: int) -> None:
    """Stores the same results again under other ids and candidates, as the collector would."""
    for copy in tqdm(range(1, times), "Filling the office", leave=False, disable=None):
        with office.folder.change() as db:
            for device, body in db.execute("select device, body from revisions where id <= ?", [results]).fetchall():
                payload = body.replace(b'"id":"', b'"id":"%d-' % copy).replace(
                    b'"candidate":"', b'"candidate":"%d-' % copy
                )
                receive(db, Arrival(device, payload, RESULT.validate_json(payload), None))


class _Crowd(ExitStack):
    def __init__(self, homes: Sequence[Path], exam: Path) -> None:
        super().__init__()
        numbered, context = list(enumerate(homes)), multiprocessing.get_context("spawn")
        shares = [numbered[start : start + BOXES_PER_PROCESS] for start in range(0, len(homes), BOXES_PER_PROCESS)]
        self._pools = [self.enter_context(ProcessPoolExecutor(1, context, _set_up, (share, exam))) for share in shares]
        self.callback(self._end_processes)

    @staticmethod
    def _end_processes() -> None:
        """Boxes never give up, so a trial that has failed cannot wait for them."""
        for process in multiprocessing.active_children():
            process.kill()

    def start(self, job: Callable[..., None], *arguments: object) -> list[Future[None]]:
        return [pool.submit(job, *arguments) for pool in self._pools]

    def each(self, job: Callable[..., None], *arguments: object) -> None:
        for future in self.start(job, *arguments):
            future.result()


# What follows runs in the crowd's processes.

_own: dict[str, Any] = {}


def _set_up(homes: Sequence[tuple[int, Path]], exam: Path) -> None:
    _own.update(pack=load_pack(exam), boxes={number: SimulatedBox(home) for number, home in homes})


def _fill(numbers: range, boxes: int) -> None:
    for number, box in _own["boxes"].items():
        box.store(made_up(_own["pack"], numbers[number::boxes]))


def _deliver() -> None:
    """Goes on for a moment after the last receipt, so that each box reports that it is done."""
    boxes: list[SimulatedBox] = list(_own["boxes"].values())
    for box in boxes:
        box.connect()
    quiet_ticks = 0
    while quiet_ticks < 2:
        tick = time.monotonic() + 0.5
        quiet_ticks = 0 if any(box.unsent for box in boxes) else quiet_ticks + 1
        while time.monotonic() < tick:
            for box in [box for box in boxes if box.has_news]:
                box.step()
            time.sleep(0.01)
        for box in boxes:
            box.step()
