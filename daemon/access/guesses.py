"""The limit on guessing passwords."""

import threading
import time
from collections.abc import Callable

WINDOW_SECONDS = 300
# One person's typing errors must not lock out a colleague, so the tightest limit is for one name at one address.
MOST_FOR_BOTH, MOST_FOR_EITHER = 5, 25


class Guesses:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._made: list[tuple[float, str, str]] = []

    def allow(self, name: str, address: str) -> bool:
        """Counts the guess before it is checked, so that many at once gain nothing."""
        with self._lock:
            self._made = [guess for guess in self._made if self._clock() - guess[0] < WINDOW_SECONDS]
            alike = [(name == other_name, address == other) for _, other_name, other in self._made]
            if sum(map(all, alike)) >= MOST_FOR_BOTH or sum(map(any, alike)) >= MOST_FOR_EITHER:
                return False
            self._made.append((self._clock(), name, address))
            return True

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            self._made = [guess for guess in self._made if guess[1:] != (name, address)]
