"""The units, and what the services tell systemd. deploy/trials/boot runs them for real."""

import socket
import subprocess
import time
from concurrent.futures import Executor, Future
from pathlib import Path

import pytest

from daemon.trials.office import Office
from daemon.trials.rig import PATIENCE_SECONDS, Daemon

UNITS = sorted((Path(__file__).parents[2] / "systemd").glob("*.service"))


def analyse(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_every_unit_is_sound(tmp_path):
    for unit in UNITS:  # it insists that the program is there
        (tmp_path / unit.name).write_text(unit.read_text().replace("=/usr/bin/gradebox", "=/usr/bin/true"))
    assert analyse("verify", "--recursive-errors=no", *tmp_path.iterdir()) == (0, "")


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_no_unit_is_exposed_by_more_than_2(unit):
    code, said = analyse("security", "--offline=true", "--threshold=20", unit)
    assert code == 0 and "Overall exposure level" in said, said


@pytest.mark.parametrize("program", ["box", "office"])
def test_systemd_hears_of_the_start_the_work_and_the_stop(tmp_path, broker, monkeypatch, program):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("" if program == "box" else str(tmp_path / "notify"))  # the kernel picks an abstract name
        systemd.settimeout(PATIENCE_SECONDS)
        name = systemd.getsockname()
        monkeypatch.setenv("NOTIFY_SOCKET", name if isinstance(name, str) else f"@{name[1:].decode()}")
        with Daemon(tmp_path, workers=1) if program == "box" else Office(tmp_path / "office", "--broker", broker.url):
            assert [systemd.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert set(iter(lambda: systemd.recv(64), b"STOPPING=1")) <= {b"WATCHDOG=1"}


class Deaf(Executor):
    def submit(self, *_):
        return Future()


def test_a_loop_that_turns_and_gets_nowhere_does_not_feed_the_watchdog(bench, a):
    bench.start(hang_seconds=0.01).drop("1.tif", a.pages)
    bench.settle()
    bench.start(lambda *_: Deaf(), hang_seconds=0.01)
    bench.box.turn()
    assert bench.box.is_getting_on() and not time.sleep(0.2) and bench.box.is_getting_on()  # it has nothing to do

    bench.db.execute("insert into unread select scan, frame from pages")
    bench.until(lambda: not bench.box.is_getting_on())
    assert bench.start().box.is_getting_on()
    bench.box._watcher.close()
    bench.until(lambda: not bench.box.is_getting_on())
