"""Gives the daemon a long backlog of different candidates, and follows its speed and memory through it."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from daemon.trials.rig import Broker, Daemon, Subscriber, usage, wait_for, workshop
from daemon.trials.stacks import backlog, candidate, write_files
from pipeline.authoring.compose import write_exam
from pipeline.authoring.description import Description
from pipeline.pack import load_pack
from pipeline.results import Result

PAGES = 4
# Not a whole number of booklets, so that tests run on from file to file.
PAGES_PER_FILE = 50
STRETCHES = 10
# The last third may cost this much more than the first, in CPU time a page and in memory.
SLOWER, LARGER = 1.15, 1.10


@dataclass(frozen=True)
class Sample:
    pages: int
    seconds: float
    daemon_cpu: float
    workers_cpu: float
    daemon_mb: float
    worker_mb: float  # the largest


@dataclass(frozen=True)
class Outcome:
    samples: list[Sample]
    held: int  # tests that wait for a person
    faults: list[str]


def soak(pages: int, workers: int) -> Outcome:
    with workshop() as folder, Broker(folder) as broker, Subscriber(broker) as subscriber:
        exam = _write_exam(folder / "exam")
        pack = load_pack(exam)
        tests = pages // pack.page_count
        daemon = Daemon(folder, exams=[exam], broker=broker.url, workers=workers)
        write_files(daemon.inbox, backlog(pack, tests), PAGES_PER_FILE)
        with daemon:
            samples = list(_follow(daemon, tests, pack.page_count))
            wait_for("the receipts", lambda: daemon.is_done_with(tests) and daemon.status()["outbox"] == 0)
        results = list(subscriber.current().values())
    held = sum(result["status"] != "complete" for result in results)
    return Outcome(samples, held, [*_drift(samples), *_misassembled(results, tests)])


def _misassembled(results: Sequence[Result], tests: int) -> Iterator[str]:
    booklets = []
    for result in results:
        places = [_place(page["file"], page["frame"]) for page in result["pages"]]
        booklets.append(number := places[0] // PAGES)
        if places != list(range(number * PAGES, (number + 1) * PAGES)):
            yield f"booklet {number} has the pages {places}"
        if result["candidate"] not in (None, candidate(number)):
            yield f"booklet {number} was given to {result['candidate']}"
    if sorted(booklets) != list(range(tests)):
        yield f"{tests} booklets were scanned, but the {len(results)} results that came over MQTT are not one for each"


def _place(file: str, frame: int) -> int:
    return (int(Path(file).stem.removeprefix("scan_")) - 1) * PAGES_PER_FILE + frame


def _write_exam(folder: Path) -> Path:
    """One question a page. The less there is to read, the more the daemon's own work shows."""
    question = {"type": "choice", "options": ["This", "That", "Neither"], "answer": "A"}
    questions = [question | {"text": f"Which is number {page}?", "new_page": page > 1} for page in range(1, PAGES + 1)]
    return write_exam(folder, Description.model_validate({"id": "SOAK", "serials": False, "question": questions}))


def _follow(daemon: Daemon, tests: int, pages_each: int) -> Iterator[Sample]:
    began = time.monotonic()

    def graded(least: int) -> int | None:
        count = sum(daemon.status()["counts"].values()) if daemon.check_alive() else 0
        return count if count >= least else None

    for stretch in tqdm(range(1, STRETCHES + 1), "Grading", unit="tenth", disable=None):
        count = wait_for("results", partial(graded, tests * stretch // STRETCHES), 600 + tests, pause=0.5)
        own, workers = usage(daemon.process.pid), [usage(worker) for worker in daemon.workers()]
        cpu, memory = sum(cpu for cpu, _ in workers), max(memory for _, memory in workers)
        yield Sample(count * pages_each, time.monotonic() - began, own.cpu, cpu, own.mb, memory)


def cpu_ms_per_page(before: Sample, after: Sample) -> tuple[float, float]:
    """In the daemon, and in its workers."""
    pages = max(1, after.pages - before.pages) / 1000
    return (after.daemon_cpu - before.daemon_cpu) / pages, (after.workers_cpu - before.workers_cpu) / pages


def _drift(samples: Sequence[Sample]) -> Iterator[str]:
    """The first stretch holds the start, and is left out. CPU time is judged, since other work spoils the clock's."""
    early, late = sum(cpu_ms_per_page(samples[0], samples[3])), sum(cpu_ms_per_page(samples[-4], samples[-1]))
    if late > SLOWER * early:
        yield f"a page took {early:.1f} ms of CPU time at first, and {late:.1f} ms in the end"
    for name in ("daemon_mb", "worker_mb"):
        early, late = (max(getattr(sample, name) for sample in third) for third in (samples[1:4], samples[-3:]))
        if late > LARGER * early:
            yield f"the {name.removesuffix('_mb')} grew from {early:.0f} MB to {late:.0f} MB"
