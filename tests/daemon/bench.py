"""The real box, turned by the test itself, so that a test knows when the box has seen all there is to see."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from unittest import mock

from werkzeug.security import generate_password_hash

from daemon import reading
from daemon.access import Accounts, Role, accounts
from daemon.box import Box
from daemon.config import load_config
from daemon.intake.watcher import Signature
from daemon.names import Nature, nature
from daemon.store import events, scans, tests
from daemon.store.backlog import backlog
from daemon.trials.rig import wait_for
from daemon.trials.stacks import tiff
from daemon.web import create_app

# No pause of a busy machine may change what a test sees; a test of a timer sets that timer itself.
SETTINGS = {"settle_seconds": 0.05, "poll_seconds": 0.1, "patience_seconds": 3600, "run_on_seconds": 600, "workers": 1}
PASSWORD = "a long password"


def in_a_thread(_count, forms, _hang_seconds):
    """Spares the seconds that a process takes to start, in tests that are not about workers."""
    reading.load_forms(forms)
    return ThreadPoolExecutor(1)


def add_account(data, name, role=Role.ADMIN):
    """With a hash that is cheap to check."""
    with mock.patch.object(
        accounts, "generate_password_hash", partial(generate_password_hash, method="pbkdf2:sha256:1")
    ):
        Accounts(data).put(name, PASSWORD, role)


def sign_in(page, url, name):
    """In a browser, by keyboard."""
    page.goto(f"{url}sign-in")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(url)


def csrf_of(page):
    return re.search(r'name="csrf" (?:value|content)="([^"]+)"', page)[1]


class Person:
    """Someone who is signed in. The box turns while a change waits for it."""

    def __init__(self, bench, name):
        self._bench, self.client = bench, bench.app.test_client()
        form = {"name": name, "password": PASSWORD, "csrf": csrf_of(self.client.get("/sign-in").text)}
        assert self.client.post("/sign-in", data=form).status_code == 303
        self.get, self._token = self.client.get, csrf_of(self.client.get("/").text)

    def post(self, path, **request):
        headers = {"X-CSRF-Token": self._token, "X-Gradebox-Editor": "1", "Referer": "http://localhost/history"}
        with ThreadPoolExecutor(1) as browser:
            response = browser.submit(self.client.post, path, headers=headers, follow_redirects=True, **request)
            response.add_done_callback(lambda _: self._bench.box.wake())
            while not response.done():
                self._bench.box.turn()
        return response.result()


class Bench:
    def __init__(self, folder, exam):
        self.data, self.inbox = folder / "data", folder / "inbox"
        self.inbox.mkdir()
        self._exam, self._running = exam, ExitStack()

    def start(self, start_workers=in_a_thread, **settings):
        self.stop()
        config = load_config(**{"data": self.data, "inbox": self.inbox, "exams": [self._exam]} | SETTINGS | settings)
        self.box = self._running.enter_context(Box(config, start_workers))
        self.db, self.app = self.box.db, create_app(self.box)
        self.web, self._admin = self.app.test_client(), None
        self.until(lambda: self.box._sightings.listing or self.alarms)
        return self

    def stop(self):
        self._running.close()

    def drop(self, name, content):
        """`content` is bytes, or pages to bind as a TIFF."""
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else tiff(content))
        return path

    def until(self, condition):
        return wait_for("the box", lambda: self.box.turn() or condition())

    def turn_for(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def settle(self):
        """Waits until every scan in the inbox is copied and all work is done, and gives the results."""
        self.until(lambda: self.has_copied_all() and not any(backlog(self.db).values()))
        return self.results

    def has_copied_all(self):
        paths = [path for path in self.inbox.rglob("*") if nature(path.name) is Nature.SCAN and path.is_file()]
        rows = {path: scans.latest_at(self.db, os.fsencode(path.relative_to(self.inbox))) for path in paths}
        return all(row and row.signature == str(Signature.of(path.stat())) for path, row in rows.items())

    def has_tried(self, name):
        row = scans.latest_at(self.db, os.fsencode(name))
        return row and row.state == "unfinished"

    @property
    def results(self):
        return list(tests.all_current(self.db))

    @property
    def alarms(self):
        return [alarm["title"] for alarm in self.web.get("/api/status").json["alarms"]]

    @property
    def events(self):
        return [event["code"] for event in events.latest(self.db, 100)]

    @property
    def page(self):
        return self.admin.get("/").text

    @property
    def admin(self):
        self._admin = self._admin or self.sign_in("admin", Role.ADMIN)
        return self._admin

    def sign_in(self, name, role=Role.OPERATOR):
        add_account(self.data, name, role)
        return Person(self, name)

    def filed(self):
        return sorted(path for status in tests.STATUSES for path in (self.data / status).iterdir())


def outline(results):
    return [(result["candidate"], result["status"], len(result["pages"])) for result in results]


def whole(*booklets):
    return [(booklet.candidate, "complete", len(booklet.pages)) for booklet in booklets]


def faults(result):
    return [fault["code"] for fault in result["faults"] if fault["severity"] != "notice"]
