"""Figures of the whole system. Most are by the clock, so they need a machine with two idle cores."""

import re
import shutil
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from daemon.benchmark.booklet import DPI, PAGES, booklet
from daemon.benchmark.meter import KIB_PER_MB, Figure, grade, gradebox
from daemon.trials.rig import Broker, Daemon, Subscriber, usage, wait_for
from daemon.trials.stacks import backlog, write_files
from pipeline.authoring.compose import write_exam
from pipeline.pack import load_pack

REPEATS = 5
# What a small scanner's feeder holds.
TRAY_PAGES = 6 * PAGES
IDLE_SECONDS = 20


def measure(scratch: Path, pages: int) -> Iterator[Figure]:
    exam, tests = write_exam(scratch / "exam", booklet()), pages // PAGES
    scanned = list(backlog(load_pack(exam), REPEATS + tests, DPI))
    singles = _files(scratch / "singles", scanned[: REPEATS * PAGES], PAGES)
    stack = scanned[REPEATS * PAGES :]
    yield "gradebox --help", f"{statistics.median(gradebox('--help').seconds for _ in range(REPEATS)):.2f} s"
    new, *known = (grade("--exam", exam, single, workers=2).seconds for single in singles)
    yield "grade, one booklet", f"{statistics.median(known):.2f} s, and {new:.2f} s with a pack not seen before"
    for name, size in {f"files of {TRAY_PAGES} pages": TRAY_PAGES, "one file": len(stack)}.items():
        files = _files(scratch / name / "scans", stack, size)
        one, two = (grade("--exam", exam, files[0].parent, workers=workers) for workers in (1, 2))
        yield f"{len(stack):,} pages in {name}", ""
        yield "  grade, one worker", f"{len(stack) / one.seconds:.0f} pages a second"
        gain = one.seconds / two.seconds
        yield "  grade, two workers", f"{len(stack) / two.seconds:.0f} pages a second, {gain:.2f} times that"
        yield "  grade, CPU a page", f"{1000 * two.cpu_seconds / len(stack):.1f} ms"
        yield "  grade, peak of a process", f"{two.peak_mb:.0f} MB"
        yield from _serve(scratch / name, exam, files, tests, two.seconds, singles)


def _files(folder: Path, pages: Sequence[bytes], pages_per_file: int) -> list[Path]:
    folder.mkdir(parents=True)
    write_files(folder, pages, pages_per_file)
    return sorted(folder.iterdir())


def _serve(
    folder: Path, exam: Path, files: Sequence[Path], tests: int, grade_seconds: float, singles: Sequence[Path]
) -> Iterator[Figure]:
    with (
        Broker(folder) as broker,
        Subscriber(broker) as subscriber,
        Daemon(folder, exams=[exam], broker=broker.url, workers=2) as daemon,
    ):

        def drop(files: Sequence[Path], tests: int, stream: str) -> float:
            """Gives the time at which the last file was closed, once their results have come."""
            expected = len(subscriber.current()) + tests
            (daemon.inbox / stream).mkdir(exist_ok=True)
            for file in files:
                shutil.copy(file, daemon.inbox / stream)
            closed = time.monotonic()
            wait_for("the results", lambda: daemon.check_alive() and len(subscriber.current()) >= expected, 600 + tests)
            return closed

        waits = []
        for single in singles:
            closed = drop([single], 1, "singles")
            waits.append(time.monotonic() - closed)
        processes = [daemon.process.pid, *daemon.children()]
        before = [usage(process).cpu for process in processes]
        began = drop(files, tests, "stack")
        wait_for("the TIFFs", lambda: daemon.is_done_with(len(singles) + tests))
        seconds, pages = time.monotonic() - began, tests * PAGES
        own, *others = (1000 * (usage(pid).cpu - cpu) / pages for pid, cpu in zip(processes, before, strict=True))
        yield "  serve, two workers", f"{pages / seconds:.0f} pages a second, {grade_seconds / seconds:.0%} of grade's"
        yield "  serve, CPU a page", f"{own:.1f} ms in the daemon, {sum(others):.1f} ms in its workers"
        worker, total = max(map(_peak_mb, daemon.workers())), sum(map(_peak_mb, processes))
        yield "  serve, peak memory", f"{worker:.0f} MB a worker, {total:.0f} MB in all"
        yield "  serve, a booklet to MQTT", f"{statistics.median(waits):.2f} s, and {max(waits):.2f} s at most"
        busy = sum(usage(process).cpu for process in processes)
        time.sleep(IDLE_SECONDS)
        yield "  serve, idle", f"{(sum(usage(pid).cpu for pid in processes) - busy) / IDLE_SECONDS:.2%} of a core"


def _peak_mb(process: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / KIB_PER_MB
