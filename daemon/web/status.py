"""What the status page says."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, NamedTuple

from daemon.config import Config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.names import printable
from daemon.store import Database, events, outbox, tests
from daemon.store.backlog import backlog

VERSION = version("gradebox")
ROWS = 12


class Verdict(NamedTuple):
    tone: str  # good, busy, warning or bad
    headline: str
    advice: str


def status(config: Config, folder: DataFolder, health: Health, db: Database) -> dict[str, Any]:
    """What anyone may see: no candidate, score or file name."""
    return {
        "device": config.device,
        "version": VERSION,
        "at_work": health.at_work,
        "exams": health.exams,
        "counts": tests.counts(db),
        "backlog": backlog(db),
        "outbox": outbox.size(db),
        "broker": "none" if config.broker is None else "connected" if health.connected else "unreachable",
        "room_bytes": max(0, folder.room()),
        "skipped": len(health.skipped),
        "alarms": [{"code": code, "title": alarm.title} for code, alarm in health.alarms.items()],
    }


def details(config: Config, health: Health, db: Database) -> dict[str, Any]:
    """What is shown only on the box itself."""
    return {
        "inbox": printable(config.inbox.absolute()),
        "alarms": list(dict.fromkeys(health.alarms.values())),
        "problems": tests.latest(db, ROWS, ("incomplete", "erroneous")),
        "latest": tests.latest(db, ROWS),
        "skipped": health.skipped[:ROWS],
        "events": events.latest(db, ROWS),
    }


def verdict(now: Mapping[str, Any]) -> Verdict:
    """The one thing to know from across the room."""
    problems = now["counts"]["incomplete"] + now["counts"]["erroneous"]
    stoppages = [alarm["title"] for alarm in now["alarms"] if alarm["code"] != "no-broker"]
    if not now["at_work"]:
        return Verdict("bad", "The box is not at work", "It is starting, or has stalled and will be restarted.")
    if stoppages:
        return Verdict("bad", stoppages[0], "Nothing is lost, but this needs a person.")
    if not now["exams"]:
        return Verdict("warning", "No exam is loaded", "Scans are kept, and are graded when their exam is loaded.")
    if problems:
        headline = "1 test needs a look" if problems == 1 else f"{problems:,} tests need a look"
        return Verdict("warning", headline, "Keep their paper at hand. Scanning can go on.")
    if now["skipped"]:
        return Verdict("warning", "Files in the inbox were skipped", "Only TIFF, PDF, JPEG and PNG files are read.")
    if any(now["backlog"].values()):
        return Verdict("busy", "Grading", "Scanning can go on.")
    if now["broker"] == "unreachable":
        return Verdict("warning", "No contact with the broker", "Scanning can go on. Results are safe here.")
    return Verdict("good", "All is well", "Ready for scans.")
