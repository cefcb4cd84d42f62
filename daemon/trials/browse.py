"""Times every page of a box that holds many tests, while it grades more."""

import re
import secrets
import statistics
import time
import uuid
from collections.abc import Iterator
from http.cookiejar import CookieJar
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from tqdm import tqdm

from daemon.access import Accounts
from daemon.trials.full_box import full_box
from daemon.trials.rig import Daemon, wait_for, workshop
from daemon.trials.stacks import candidate, tiff
from pipeline.errors import GradeboxError

LIMIT_MS = 200
# Pages that wait for the daemon at all times, so that it never rests.
BACKLOG_PAGES = 400


class Timing(NamedTuple):
    page: str
    median_ms: float
    longest_ms: float


def browse(tests: int, rounds: int) -> list[Timing]:
    with workshop() as folder:
        daemon, pages = full_box(folder, tests)
        with daemon:
            return list(_time_pages(daemon, _Browser(daemon), pages, rounds))


class _Browser:
    def __init__(self, daemon: Daemon) -> None:
        self._url, self._opener = daemon.url, build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        self._token = ""
        Accounts(daemon.data).put("trial", password := secrets.token_urlsafe())
        self._token = self.find('name="csrf" value="(.+?)"', "sign-in")
        self.get("sign-in", urlencode({"name": "trial", "password": password}).encode())
        self._token = self.find('name="csrf" value="(.+?)"', "")

    def get(self, path: str, body: bytes | None = None) -> bytes:
        request = Request(self._url + path, body, {"X-CSRF-Token": self._token})
        with self._opener.open(request) as response:
            return bytes(response.read())

    def find(self, pattern: str, path: str) -> str:
        if (found := re.search(pattern, self.get(path).decode())) is None:
            raise GradeboxError(f"the page /{path} lacks {pattern}")
        return found[1]


def _time_pages(daemon: Daemon, browser: _Browser, pages: list[bytes], rounds: int) -> Iterator[Timing]:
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
        "a test as an annotated PDF": f"{sound}/appeal.pdf",
        "a test's pictures as a zip": f"{sound}/pictures.zip",
    }
    taken: dict[str, list[float]] = {name: [] for name in paths}
    for name, path in tqdm([*paths.items()] * rounds, "Timing", unit="page", disable=None):
        _keep_busy(daemon, pages)
        began = time.perf_counter()
        browser.get(path, b"{}" if path == "review/deal" else None)
        taken[name].append(1000 * (time.perf_counter() - began))
    return (Timing(name, statistics.median(times), max(times)) for name, times in taken.items())


def _keep_busy(daemon: Daemon, pages: list[bytes]) -> None:
    if (waiting := daemon.status()["backlog"]["pages"]) < BACKLOG_PAGES // 2:
        # A file that the box already holds is not read again, so each starts with pages in an order of its own.
        start = [secrets.choice(pages) for _ in range(4)]
        (daemon.inbox / f"{uuid.uuid4().hex}.tif").write_bytes(tiff(start + pages * (BACKLOG_PAGES // len(pages))))
        wait_for("a backlog", lambda: daemon.status()["backlog"]["pages"] > waiting)
