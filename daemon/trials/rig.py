"""A private broker, a daemon in a process of its own, and a subscriber, all on loopback."""

import getpass
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self, TypeVar

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from daemon.config import as_toml
from daemon.folder import DataFolder
from daemon.store import open_to_read, tests
from daemon.sync.topics import Down, Up, topic
from pipeline.errors import GradeboxError, MissingLibraryError
from pipeline.results import Result

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
# Generous, for a small box that is busy with other work.
PATIENCE_SECONDS = 180
# Below those that the kernel gives to clients, one of which could take a port while its server restarts.
PORTS = range(20_000, 32_000)


def wait_for(what: str, condition: Callable[[], T | None], seconds: float = PATIENCE_SECONDS, pause: float = 0.05) -> T:
    """Asking a daemon costs it time too, so a trial that measures it makes a longer `pause` between tries."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise GradeboxError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(pause)
    return outcome


class Usage(NamedTuple):
    cpu: float  # seconds so far
    mb: float  # resident now


def usage(process: int) -> Usage:
    """See proc_pid_stat(5)."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return Usage(cpu, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6)


def free_port() -> int:
    while True:
        with suppress(OSError), socket.create_server((LOOPBACK, secrets.choice(PORTS))) as probe:
            return int(probe.getsockname()[1])


@contextmanager
def workshop() -> Iterator[Path]:
    """A temporary folder. Within it SIGTERM unwinds as Ctrl-C does, so that nothing is left running."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="gradebox-") as folder:
            yield Path(folder)
    finally:
        signal.signal(signal.SIGTERM, before)


class Program:
    process: subprocess.Popen[bytes]

    def __init__(self, command: list[str], log: Path) -> None:
        self._command, self.log = command, log

    def __enter__(self) -> Self:
        self.launch()
        try:
            self.wait_until_up()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def launch(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def wait_until_up(self) -> None:
        wait_for(f"{self._command[0]} to start", lambda: self.check_alive() and self._is_up())

    def check_alive(self) -> bool:
        if self.process.poll() is not None:
            raise GradeboxError(f"{type(self).__name__.lower()} ended: {self.log.read_text()[-2000:].strip()}")
        return True

    def stop(self) -> int:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            return self.process.wait(PATIENCE_SECONDS)
        self.kill()
        return self.process.returncode

    def kill(self, with_children: bool = True) -> None:
        with suppress(ProcessLookupError):
            (os.killpg if with_children else os.kill)(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _is_up(self) -> bool:
        raise NotImplementedError


class Broker(Program):
    def __init__(self, folder: Path, *settings: str) -> None:
        port = free_port()
        lines = [f"listener {port} {LOOPBACK}", "allow_anonymous true", f"user {getpass.getuser()}", *settings]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self._run_with(folder / "mosquitto.conf", port, "mqtt")

    def _run_with(self, config: Path, port: int, scheme: str) -> None:
        program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin:/usr/local/sbin")
        if program is None:
            raise MissingLibraryError("Mosquitto", "mosquitto")
        self.port, self.url = port, f"{scheme}://{LOOPBACK}:{port}"
        super().__init__([program, "-c", str(config)], config.with_suffix(".log"))

    def _is_up(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0


class Daemon(Program):
    def __init__(self, folder: Path, **settings: Any) -> None:
        """`settings` are keys of the config file."""
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}/"
        self.data, self.inbox = folder / "data", folder / "data" / "inbox"
        self.inbox.mkdir(parents=True, exist_ok=True)
        settings = {"data": "data", "device": "trial", "listen": f"{LOOPBACK}:{self.port}"} | settings
        config = folder / "gradebox.toml"
        config.write_text(as_toml(settings), encoding="utf-8")
        super().__init__([sys.executable, "-Pm", "daemon", "serve", "--config", str(config)], folder / "gradebox.log")

    def status(self) -> dict[str, Any]:
        """Empty while the daemon does not answer."""
        connection = HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE_SECONDS)
        try:
            connection.request("GET", "/api/status")
            return dict(json.load(connection.getresponse()))
        except (OSError, HTTPException):
            return {}
        finally:
            connection.close()

    def is_done_with(self, tests: int) -> bool:
        """Whether it has at least so many tests, and nothing left to do."""
        self.check_alive()
        status = self.status()
        return bool(status) and sum(status["counts"].values()) >= tests and not any(status["backlog"].values())

    def results(self) -> list[Result]:
        with open_to_read(DataFolder(self.data).database) as db:
            return list(tests.all_current(db))

    def workers(self) -> list[int]:
        return self.children(b"spawn_main")

    def children(self, command: bytes = b"") -> list[int]:
        """Their process ids."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_child = f"\nPPid:\t{self.process.pid}\n" in (process / "status").read_text()
                if is_child and command in (process / "cmdline").read_bytes():
                    found.append(int(process.name))
        return sorted(found)

    def _is_up(self) -> bool:
        return bool(self.status().get("at_work"))


class Subscriber:
    """Keeps what one box publishes, in memory, and sends a receipt for each result unless told not to."""

    def __init__(self, broker: Broker, device: str = "trial", receipts: bool = True) -> None:
        self.topics = SimpleNamespace(**{subject.value: topic(device, subject) for subject in (*Up, *Down)})
        self.receipts = receipts
        self.results: list[Result] = []  # as they came, repeats too
        self.retained: dict[str, dict[str, Any]] = {}  # the latest counts and status, by topic
        self._subscribed = threading.Event()
        self.client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        self.client.on_connect = lambda *_: self._subscribe()
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_message = lambda _client, _user, message: self._take(message)
        self.client.connect_async(LOOPBACK, broker.port)

    def __enter__(self) -> Self:
        self.client.loop_start()
        wait_for("a subscription", self._subscribed.is_set)
        return self

    def __exit__(self, *_: object) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def current(self) -> dict[str, Result]:
        """The highest revision of each test that is not withdrawn, by id."""
        latest = {result["id"]: result for result in sorted(self.results, key=lambda result: result["revision"])}
        return {test: result for test, result in latest.items() if not result.get("withdrawn")}

    def _subscribe(self) -> None:
        self.client.subscribe([(each, 1) for each in (self.topics.results, self.topics.counts, self.topics.status)])

    def _take(self, message: mqtt.MQTTMessage) -> None:
        payload = json.loads(message.payload)
        if message.topic != self.topics.results:
            self.retained[message.topic] = payload
            return
        self.results.append(payload)
        if self.receipts:
            receipt = {"id": payload["id"], "revision": payload["revision"]}
            self.client.publish(self.topics.receipts, json.dumps([receipt]), qos=1)
