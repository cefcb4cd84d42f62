"""Times every page of a box that holds many tests, while it grades more."""

import secrets
import statistics
import time
import uuid
from collections.abc import Iterator
from typing import NamedTuple

from tqdm import tqdm

from daemon.trials.browser import Browser
from daemon.trials.full_box import full_box
from daemon.trials.rig import Daemon, wait_for, workshop
from daemon.trials.stacks import candidate, tiff

LIMIT_MS = 200
# These decode and draw every page of a test.
DOWNLOADS, DOWNLOAD_LIMIT_MS = {"a test as an annotated PDF": "appeal.pdf", "a test's pictures": "pictures.zip"}, 1000
# Pages that wait for the daemon at all times, so that it never rests.
BACKLOG_PAGES = 400


class Timing(NamedTuple):
    page: str
    median_ms: float
    longest_ms: float

    @property
    def is_slow(self) -> bool:
        return self.median_ms >= (DOWNLOAD_LIMIT_MS if self.page in DOWNLOADS else LIMIT_MS)


def browse(tests: int, rounds: int) -> list[Timing]:
    with workshop() as folder:
        daemon, pages = full_box(folder, tests)
        with daemon:
            (browser := Browser(daemon.url)).sign_in(daemon.data)
            return list(_time_pages(daemon, browser, pages, rounds))


def _time_pages(daemon: Daemon, browser: Browser, pages: list[bytes], rounds: int) -> Iterator[Timing]:
    sound, faulty = (browser.find(r'href="/(tests/\w+)"', path) for path in (f"tests?q={candidate(0)}", "repair"))
    unnamed = browser.find(r'(?s)Unknown candidate.*?href="/(tests/\w+)"', "repair")
    paths = {
        "status": "",
        "/api/status": "api/status",
        "repair": "repair",
        "a test that lacks a page": faulty,
        "a test that lacks its id": unnamed,
        "a sound test": sound,
        "review": "review",
        "dealing three answers": "review/deal",
        "an answer's picture": f"{sound}/answer.jpg?field=q1",
        "a page's picture": f"{sound}/page.jpg?at={browser.find(r'at=([0-9-]+)', sound)}",
        "essays": "essays",
        "gallery": "gallery?exam=DEMO&field=q1",
        "tests": "tests",
        "a batch's tests": "tests?batch=room+1",
        "void tests": "tests?void=1",
        "search": "tests?q=900012",
        "batches": "batches",
        "exams": "exams",
        "an exam": "exam?exam=DEMO",
        "history": "history",
        "results": "results/",
        **{name: f"{sound}/{file}" for name, file in DOWNLOADS.items()},
    }
    taken: dict[str, list[float]] = {name: [] for name in paths}
    for name, path in tqdm([*paths.items()] * rounds, "Timing", unit="page", disable=None):
        _keep_busy(daemon, pages)
        began = time.perf_counter()
        browser.fetch(path, b"{}" if path == "review/deal" else None)
        taken[name].append(1000 * (time.perf_counter() - began))
    return (Timing(name, statistics.median(times), max(times)) for name, times in taken.items())


def _keep_busy(daemon: Daemon, pages: list[bytes]) -> None:
    if (waiting := daemon.status()["backlog"]["pages"]) < BACKLOG_PAGES // 2:
        # A file that the box already holds is not read again, so each starts with pages in an order of its own.
        start = [secrets.choice(pages) for _ in range(4)]
        (daemon.inbox / f"{uuid.uuid4().hex}.tif").write_bytes(tiff(start + pages * (BACKLOG_PAGES // len(pages))))
        wait_for("a backlog", lambda: daemon.status()["backlog"]["pages"] > waiting)
