"""Turns a main loop until a signal stops it, and tells systemd how it goes."""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress

WATCHDOG_SECONDS = 1.0


class Stopper:
    def __init__(self, wake: Callable[[], None]) -> None:
        """From now on SIGTERM and SIGINT only ask the loop to stop."""
        self._wake, self._stopped = wake, False
        signal.signal(signal.SIGTERM, self._stop)
        signal.signal(signal.SIGINT, self._stop)

    def turn_until_stopped(self, turn: Callable[[], None]) -> None:
        notify("READY=1")
        fed_at = 0.0
        while not self._stopped:
            turn()
            if time.monotonic() - fed_at >= WATCHDOG_SECONDS:  # only a loop that turns feeds the watchdog
                notify("WATCHDOG=1")
                fed_at = time.monotonic()
        notify("STOPPING=1")

    def _stop(self, *_: object) -> None:
        self._stopped = True
        self._wake()


def notify(state: str) -> None:
    """sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)
