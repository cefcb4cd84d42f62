"""Log lines on standard error, in the form that suits the journal or a terminal."""

import logging
import os

SYSLOG_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}


def visible(text: str) -> str:
    """A file's name may hold line breaks and terminal codes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


class _Formatter(logging.Formatter):
    """The journal adds the time itself, and reads a leading <N> as the priority."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        message = visible(record.message)
        if "JOURNAL_STREAM" in os.environ:
            return f"<{SYSLOG_PRIORITIES[record.levelno]}>{message}"
        level = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        return f"{self.formatTime(record, '%H:%M:%S')} {level}{message}"


def set_up() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("daemon").setLevel(logging.INFO)
