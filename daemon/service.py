"""Runs the box as a service: the main loop, its web page, signals, and what systemd wants to be told."""

import logging
import os
import signal
import socket
import time
from contextlib import suppress

from daemon import web
from daemon.box import Box
from daemon.config import Config

log = logging.getLogger(__name__)

WATCHDOG_SECONDS = 1.0


def serve(config: Config) -> None:
    box = Box(config)
    stops: list[int] = []

    def stop(number: int, _frame: object) -> None:
        stops.append(number)
        box.wake()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    with box:
        log.info("The status page is at http://%s/", web.start(config, box.folder, box.health))
        notify("READY=1")
        fed_at = 0.0
        while not stops:
            box.turn()
            if time.monotonic() - fed_at >= WATCHDOG_SECONDS:  # only a loop that turns feeds the watchdog
                notify("WATCHDOG=1")
                fed_at = time.monotonic()
        notify("STOPPING=1")


def notify(state: str) -> None:
    """sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
