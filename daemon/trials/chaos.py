"""Kills the daemon again and again while two slow scanners feed it, and compares the outcome with a quiet run's."""

import json
import os
import signal
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tqdm import tqdm

from daemon.store.tests import STATUSES
from daemon.trials.rig import Broker, Daemon, Subscriber, wait_for, workshop
from daemon.trials.stacks import Scanned, stack
from daemon.trials.writers import Step, scanner, with_first_names
from pipeline.pack import load_pack
from pipeline.results import Result
from pipeline.scans import open_scan
from pipeline.simulator.sample import write_sample_pack

# Files leave the inbox soon, so that kills meet that too. No pause of a writer is long enough to change a result.
SETTINGS = {"settle_seconds": 0.1, "remove_after_seconds": 1.5, "run_on_seconds": 86400, "patience_seconds": 86400}
# Most kills wait for a few commits, so that they fall into work however fast the machine is; the rest fall at any time.
SHARE_AIMED, MOST_COMMITS, LONGEST_WAIT_SECONDS = 0.8, 12, 3.0
SHARE_WITH_WORKER_KILL = 0.2
LONGEST_PAUSE_SECONDS = 0.4


@dataclass(frozen=True)
class Outcome:
    tests: int
    pages: int
    revisions: int
    faults: list[str]


def chaos(kills: int, tests: int, seed: int) -> Outcome:
    random = Random(seed)
    with workshop() as folder:
        exam = write_sample_pack(folder / "exam")
        booklets = list(tqdm(stack(load_pack(exam), tests, seed), "Scanning", tests, unit="booklet", disable=None))
        steps = _two_scanners(booklets, random)
        with _box(folder / "quiet", exam) as (quiet, _):
            _write(steps, quiet.inbox)
            expected = _finish(quiet)
        with _box(folder / "troubled", exam) as (daemon, subscriber):
            _kill_again_and_again(daemon, steps, kills, random)
            results = _finish(daemon)
            faults = [*_against_truth(results, booklets), *_against_quiet_run(results, expected)]
            faults += [*_against_mqtt(results, subscriber), *_against_files(results, daemon.data)]
    pages = sum(len(result["pages"]) for result in results)
    return Outcome(len(results), pages, sum(result["revision"] for result in results), faults)


@contextmanager
def _box(folder: Path, exam: Path) -> Iterator[tuple[Daemon, Subscriber]]:
    folder.mkdir()
    with (
        Broker(folder) as broker,
        Subscriber(broker) as subscriber,
        Daemon(folder, exams=[exam], broker=broker.url, workers=2, **SETTINGS) as daemon,
    ):
        yield daemon, subscriber


def _two_scanners(booklets: Sequence[Scanned], random: Random) -> list[Step]:
    trays = {"left": booklets[: len(booklets) // 2], "right": booklets[len(booklets) // 2 :]}
    steps = {name: list(scanner(name, [p for b in tray for p in b.pages], random)) for name, tray in trays.items()}
    turns = [name for name, own in steps.items() for _ in own]
    random.shuffle(turns)
    return [steps[name].pop(0) for name in turns]


def _write(steps: Sequence[Step], inbox: Path, random: Random | None = None) -> None:
    for step in steps:
        step(inbox)
        time.sleep(random.uniform(0, LONGEST_PAUSE_SECONDS) if random else 0.01)


def _kill_again_and_again(daemon: Daemon, steps: Sequence[Step], kills: int, random: Random) -> None:
    with ThreadPoolExecutor(1) as writer:
        for kill in tqdm(range(kills), "Killing", unit="kill", disable=None):
            share = steps[len(steps) * kill // kills : len(steps) * (kill + 1) // kills]
            if aimed := random.random() < SHARE_AIMED:
                daemon.wait_until_up()
            writing = writer.submit(_write, share, daemon.inbox, Random(random.random()))
            if random.random() < SHARE_WITH_WORKER_KILL:
                _wait_for_commits(daemon, random.randint(1, MOST_COMMITS))
                with suppress(IndexError, ProcessLookupError):
                    os.kill(daemon.workers()[0], signal.SIGKILL)
            commits, delay = random.randint(1, MOST_COMMITS), random.uniform(0, LONGEST_WAIT_SECONDS)
            _wait_for_commits(daemon, commits if aimed else 0)
            time.sleep(delay / 500 if aimed else delay)
            daemon.check_alive()
            daemon.kill(with_children=random.random() < 0.5)
            daemon.launch()
            writing.result()


def _wait_for_commits(daemon: Daemon, count: int) -> None:
    journal = daemon.data / "gradebox.db-wal"
    written: set[int] = set()
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS
    while len(written) <= count and time.monotonic() < deadline:
        with suppress(FileNotFoundError):
            if (stamp := journal.stat().st_mtime_ns) not in written:
                written.add(stamp)
                deadline = time.monotonic() + LONGEST_WAIT_SECONDS
        time.sleep(0.002)


def _finish(daemon: Daemon) -> list[Result]:
    wait_for("an empty inbox", lambda: daemon.check_alive() and not any(daemon.inbox.glob("*/*")), seconds=1800)
    wait_for("the results", lambda: daemon.is_done_with(1), seconds=1800)
    wait_for("the receipts", lambda: daemon.status().get("outbox") == 0)
    return daemon.results()


def _against_truth(results: Sequence[Result], booklets: Sequence[Scanned]) -> Iterator[str]:
    """Statuses are left out: a shuffled booklet that spans two files rightly waits for a person."""
    if {result["candidate"] for result in results} - {None} != {booklet.candidate for booklet in booklets} - {None}:
        yield "the candidates are not those who were scanned"
    pages = [(page["file"], page["frame"]) for result in results for page in result["pages"]]
    if not len(set(pages)) == len(pages) == (scanned := sum(len(booklet.pages) for booklet in booklets)):
        yield f"{scanned} pages were scanned, but the results hold {len(pages)}, of which {len(set(pages))} differ"


def _against_quiet_run(results: Sequence[Result], expected: Sequence[Result]) -> Iterator[str]:
    ours, theirs = (
        Counter(with_first_names(json.dumps(r | {"id": "", "revision": 0})) for r in run) for run in (results, expected)
    )
    yield from (f"only the quiet run has {result[:400]}" for result in theirs - ours)
    yield from (f"only the troubled run has {result[:400]}" for result in ours - theirs)


def _against_mqtt(results: Sequence[Result], subscriber: Subscriber) -> Iterator[str]:
    if subscriber.current() != {result["id"]: result for result in results}:
        yield "the results that came over MQTT are not those that the box holds"
    first: dict[tuple[str, int], Result] = {}
    for result in subscriber.results:
        if first.setdefault((result["id"], result["revision"]), result) != result:
            yield f"revision {result['revision']} of {result['id']} was published with two contents"


def _against_files(results: Sequence[Result], data: Path) -> Iterator[str]:
    expected = Counter((r["status"], r["id"][:12], sum("replaced" not in page for page in r["pages"])) for r in results)
    filed: Counter[tuple[str, str, int]] = Counter()
    for path in (path for status in STATUSES for path in (data / status).iterdir()):
        with open_scan(path) as scan:
            filed[path.parent.name, path.stem[-12:], len(scan)] += 1
    yield from (f"this TIFF is missing: {tiff}" for tiff in expected - filed)
    yield from (f"this TIFF belongs to no test: {tiff}" for tiff in filed - expected)
