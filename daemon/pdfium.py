"""PDFium must never be used by two threads at once. Whatever opens a PDF or a pack beside a web server holds this."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

lock = threading.RLock()


@contextmanager
def if_free() -> Iterator[bool]:
    """For the main loop, which must not wait while the editor zones a booklet."""
    held = lock.acquire(blocking=False)
    try:
        yield held
    finally:
        if held:
            lock.release()
