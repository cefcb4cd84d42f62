"""A whole fleet empties its outboxes at once, and then the office's page and export are timed."""

import multiprocessing
import secrets
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from tqdm import tqdm

from daemon.access import Accounts
from daemon.office.store import exams
from daemon.trials.crowd import SimulatedBox, made_up
from daemon.trials.office import FleetBroker, Office
from daemon.trials.rig import wait_for, workshop
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack, parse_pack
from pipeline.simulator.sample import write_sample_pack

# paho waits with select(), which knows 1,024 descriptors, and a client takes three.
BOXES_PER_PROCESS = 100
PATIENCE_SECONDS = 3600
PAGE_LOADS = 9


class Timings(NamedTuple):
    results: int  # that the office holds
    result_bytes: int
    delivery: float  # of the latest wave; all in seconds
    page: float
    per_candidate: float
    per_answer: float | None


def rush(exam: Path | None, boxes: int, results: int, waves: int, report: Callable[[Timings], None]) -> None:
    """Each wave brings as many results again. The office is timed after the first and the last."""
    with workshop() as folder, ExitStack() as running:
        exam = exam or write_sample_pack(folder / "exam")
        pack, broker, office = load_pack(exam), FleetBroker(folder / "office"), Office(folder / "office")
        homes = [folder / f"box-{number:03}" for number in range(boxes)]
        for number, home in enumerate(homes):
            broker.enrol(home.name, home, f"Centre {number // 4 + 1}")
        roster = "\n".join(["candidate", *(f"{number:07}" for number in range(results * waves))])
        with office.folder.change() as db:
            exams.publish(db, "trial", parse_pack({**pack.files, "roster.csv": roster.encode()}))
        password = secrets.token_urlsafe()
        Accounts(office.folder.root).put("trial", password)
        running.enter_context(broker), running.enter_context(office)
        office.sign_in("trial", password)
        crowd = running.enter_context(_Crowd(homes, exam))
        for wave in range(waves):
            crowd.each(_fill, range(wave * results, (wave + 1) * results), boxes)
            began = time.monotonic()
            _await(office, crowd.start(_deliver), results * (wave + 1))
            delivery = time.monotonic() - began
            if wave in (0, waves - 1):
                report(_measure(office, pack.exam.id, results * (wave + 1), delivery, per_answer=wave == 0))


def _await(office: Office, sending: Sequence[Future[None]], results: int) -> None:
    with tqdm(total=results, unit="result", leave=False, disable=None) as bar:

        def is_done() -> bool:
            time.sleep(0.5)
            office.check_alive()
            found = office.fleet()
            bar.update(sum(box.held for box in found.boxes) - bar.n)
            sent = [future.result() is None for future in sending if future.done()]
            return len(sent) == len(sending) and found.holds_all and sum(box.held for box in found.boxes) == results

        wait_for("every result", is_done, PATIENCE_SECONDS)


def _measure(office: Office, exam: str, results: int, delivery: float, per_answer: bool) -> Timings:
    def timed(path: str, lines: int = 0) -> float:
        began = time.monotonic()
        content = office.fetch(path)
        seconds = time.monotonic() - began
        if lines and (found := content.count(b"\n")) != lines:
            raise GradeboxError(f"the export has {found:,} lines, not {lines:,}")
        return seconds

    with office.folder.read() as db:
        size = db.execute("select avg(length(body)) from revisions where id <= 1000").fetchone()[0]
    query = urlencode({"exam": exam})
    return Timings(
        results,
        round(size),
        delivery,
        statistics.median(timed("") for _ in range(PAGE_LOADS)),
        timed(f"results/per-candidate.csv?{query}", results + 1),
        timed(f"results/per-answer.csv?{query}") if per_answer else None,
    )


class _Crowd(ExitStack):
    def __init__(self, homes: Sequence[Path], exam: Path) -> None:
        super().__init__()
        numbered, context = list(enumerate(homes)), multiprocessing.get_context("spawn")
        shares = [numbered[start : start + BOXES_PER_PROCESS] for start in range(0, len(homes), BOXES_PER_PROCESS)]
        self._pools = [self.enter_context(ProcessPoolExecutor(1, context, _set_up, (share, exam))) for share in shares]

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
    for box in boxes if _own.setdefault("waves", 0) == 0 else ():
        box.connect()
    _own["waves"] += 1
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
