"""Times every page of a box that holds many tests, while it grades more."""

import json
import re
import secrets
import statistics
import time
import uuid
from collections.abc import Iterator
from http.cookiejar import CookieJar
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from tqdm import tqdm

from daemon.access import Accounts
from daemon.folder import DataFolder
from daemon.store import Database, open_to_write
from daemon.trials.rig import Daemon, wait_for, workshop
from daemon.trials.stacks import ROUND, stack, tiff, write_files
from pipeline.authoring.packing import csv_bytes
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack
from pipeline.simulator.sample import write_sample_pack

LIMIT_MS = 200
TESTS_PER_BATCH = 250
# Pages that wait for the daemon at all times, so that it never rests.
BACKLOG_PAGES = 400


class Timing(NamedTuple):
    page: str
    median_ms: float
    longest_ms: float


def browse(tests: int, rounds: int) -> list[Timing]:
    with workshop() as folder:
        exam = write_sample_pack(folder / "exam")
        (exam / "roster.csv").write_bytes(csv_bytes([["candidate"], *([_candidate(n)] for n in range(tests))]))
        booklets = tqdm(stack(load_pack(exam), len(ROUND), seed=1), "Simulating", len(ROUND), disable=None)
        pages = [page for booklet in booklets for page in booklet.pages]
        daemon = Daemon(folder, exams=[exam])
        with daemon:
            write_files(daemon.inbox, pages, len(pages))
            wait_for("the first results", lambda: daemon.is_done_with(len(ROUND)))
        with open_to_write(DataFolder(daemon.data).database) as db, db.atomic():
            _multiply(db, tests)
        with daemon:
            return list(_time_pages(daemon, _Browser(daemon), pages, rounds))


def _candidate(number: int) -> str:
    return f"9{number:07}"


def _multiply(db: Database, tests: int) -> None:
    """Copies the graded tests, with all their rows, under new ids: grading as many would take most of an hour."""
    originals = list(db.query("select * from tests where status != 'withdrawn'"))
    (scan,) = db.query("select * from scans")
    for number in tqdm(range(tests - len(originals)), "Storing", unit="test", disable=None):
        old, batch = originals[number % len(originals)], f"room {number // TESTS_PER_BATCH + 1}"
        own: dict[str, Any] = {"id": uuid.uuid4().hex, "candidate": old["candidate"] and _candidate(number)}
        body = json.loads(db.execute("select body from results where id = ?", [old["result"]]).fetchone()[0])
        file = _insert(db, "scans", scan | {"id": None, "stream": batch, "place": number, "path": b"", "digests": b""})
        row = {"test": own["id"], "revision": old["revision"], "at": "", "body": json.dumps(body | own)}
        result = _insert(db, "results", row)
        _insert(db, "outbox", {"result": result, "test": own["id"], "revision": old["revision"]})
        _insert(db, "tests", old | own | {"serial": result, "result": result, "batch": batch, "file": None})
        for page in list(db.query("select * from pages where test = ?", [old["id"]])):
            _insert(db, "pages", page | {"scan": file, "test": own["id"], "run": None})
        query = "insert into answers select ?, field, exam, value, confidence, waits from answers where test = ?"
        db.execute(query, [result, old["serial"]])


def _insert(db: Database, table: str, row: dict[str, Any]) -> int | None:
    query = f"insert into {table} ({', '.join(row)}) values ({', '.join('?' * len(row))})"
    return db.execute(query, [*row.values()]).lastrowid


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
    sound, faulty = (browser.find(r'href="/(tests/\w+)"', path) for path in (f"tests?q={_candidate(0)}", "repair"))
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
