"""Runs a main loop as a service: until a signal stops it, anew when its folder changes, and with word to systemd."""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Protocol

from daemon import disk
from daemon.config import Settings
from daemon.folder import ENROLMENT
from daemon.keeping import restoring
from pipeline.errors import ConfigError

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0


class Loop(Protocol):
    def turn(self) -> None:
        """Does a little work, or waits a little for some."""

    def is_getting_on(self) -> bool:
        """False if only a restart would help."""


def run(load: Callable[[], Settings], start: Callable[[Settings], AbstractContextManager[Loop]]) -> None:
    os.umask(0o777 & ~disk.PRIVATE)
    stops: list[int] = []
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda number, _: stops.append(number))
    data = load().data
    restoring.finish(data)
    renewal = _Renewal(data, load)
    with start(load()) as loop:
        notify("READY=1")
        _turn_until(loop, lambda: bool(stops), renewal.is_due)
        if stops:
            notify("STOPPING=1")
    if not stops:
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # Hypercorn would hand its port down
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


def _turn_until(loop: Loop, is_stopped: Callable[[], bool], is_outdated: Callable[[], bool]) -> None:
    looked_at = 0.0
    while not is_stopped():
        loop.turn()
        if time.monotonic() - looked_at >= LOOK_SECONDS:
            looked_at = time.monotonic()
            if loop.is_getting_on():
                notify("WATCHDOG=1")
            if is_outdated():
                return


class _Renewal:
    def __init__(self, data: Path, load: Callable[[], object]) -> None:
        self._data, self._load = data, load
        self._seen = self._stamp()

    def is_due(self) -> bool:
        if restoring.is_pending(self._data):
            log.info("Starting anew, to take up a backup.")
            return True
        before, self._seen = self._seen, self._stamp()
        if self._seen in (before, None):
            return False
        try:
            self._load()
        except ConfigError as error:
            log.warning("The new enrolment is not used: %s", error)
            return False
        log.info("Starting anew, with a new enrolment.")
        return True

    def _stamp(self) -> int | None:
        with suppress(OSError):
            return (self._data / ENROLMENT).stat().st_mtime_ns
        return None


def notify(state: str) -> None:
    """sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
