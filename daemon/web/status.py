"""The status page and its JSON. Without a sign-in they name no candidate, score, batch or file."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from flask import Blueprint, render_template

from daemon import access
from daemon.names import printable
from daemon.store import Database, actions, answers, batches, events, outbox, papers, room, tests
from daemon.store.backlog import backlog
from daemon.sync.reporting import VERSION
from daemon.web import site

ROWS = 8
# Dirt may miss one booklet, so the glass counts as clean only after this many without a streak.
CLEAN_AFTER = 2
# Once scanning has paused this long, the glass is no longer the most pressing thing.
SCANNING_MINUTES = 10
# An office that is there answers within seconds.
SILENCE_SECONDS = 300

pages = Blueprint("status", __name__)


class Verdict(NamedTuple):
    tone: str  # good, busy, warning or bad
    headline: str
    advice: str
    endpoint: str | None = None  # where it is settled


def open_work(db: Database) -> dict[str, int]:
    kinds = {"reviews": answers.REVIEWS, "essays": answers.ESSAYS, "underlines": answers.WORDLESS}
    return {"repairs": papers.count_to_repair(db)} | {name: answers.count_waiting(db, kinds[name]) for name in kinds}


@pages.get("/api/status")
@access.public
def status() -> dict[str, Any]:
    box, db = site.box(), site.db()
    health, work, unsent = box.health, backlog(db), outbox.size(db)
    return {
        "device": box.config.device,
        "version": VERSION,
        "at_work": health.at_work,
        "exams": health.exams,
        "counts": tests.counts(db),
        "open": open_work(db),
        "backlog": work,
        "outbox": unsent,
        "broker": "none" if box.config.broker is None else "connected" if health.connected else "unreachable",
        "safe_to_switch_off": health.at_work and not any(work.values()) and not (box.config.broker and unsent),
        "room_bytes": max(0, box.folder.room()),
        "room_booklets": room.booklets(db, box.folder, [health.packs[exam] for exam in health.exams]),
        "skipped": len(health.skipped),
        "alarms": [{"code": code, "title": alarm.title} for code, alarm in health.alarms.items()],
    }


@pages.get("/")
@access.public
def page() -> str:
    box, db, now = site.box(), site.db(), status()
    by_exam, by_batch = batches.tallies(db)
    latest = papers.newest(db, ROWS)
    throughput = box.health.throughput
    recent = latest[:CLEAN_AFTER] if any(throughput[-SCANNING_MINUTES:]) else []
    streaked = any(fault["code"] == "streak" for result in recent for fault in result["faults"])
    since = box.health.unconfirmed_since
    silence = time.monotonic() - since if since and box.config.broker else 0
    uneven = sum(bool(tally.lacking) for tally in by_batch.values())
    details = access.account() and {
        "inbox": printable(box.config.inbox.absolute()),
        "alarms": list(dict.fromkeys(box.health.alarms.values())),
        "problems": papers.to_repair(db, ROWS),
        "latest": latest,
        "batches": sorted(by_batch.items(), key=lambda each: (not each[1].lacking, not each[1].open))[:ROWS],
        "skipped": box.health.skipped[:ROWS],
        "events": events.latest(db, ROWS),
    }
    return render_template(
        "status.html",
        **now,
        verdicts=list(verdicts(now, streaked, silence, uneven)) or [Verdict("good", "All is well", "Ready for scans.")],
        by_exam={exam: batches.Tally() for exam in now["exams"]} | by_exam,
        closed=actions.closings(db),
        throughput=throughput,
        details=details,
    )


def verdicts(now: Mapping[str, Any], streaked: bool, silence: float, uneven: int) -> Iterator[Verdict]:
    """What to do, the most pressing first. That one is to be read from across the room."""
    if not now["at_work"]:
        yield Verdict("bad", "The box is not at work", "It is starting, or has stalled and will be restarted.")
    for title in dict.fromkeys(alarm["title"] for alarm in now["alarms"] if alarm["code"] != "no-broker"):
        yield Verdict("bad", title, "Nothing is lost, but this needs a person.")
    if not now["exams"]:
        advice = "Scans are kept, and are graded when their exam is loaded."
        yield Verdict("warning", "No exam is loaded", advice, "exams.index")
    if streaked:
        yield Verdict("warning", "Clean the glass", "A streak runs down the latest pages. Wipe it off, then scan on.")
    if count := now["open"]["repairs"]:
        headline = "1 test needs a look" if count == 1 else f"{count:,} tests need a look"
        yield Verdict("warning", headline, "Keep their paper at hand. Scanning can go on.", "repair.index")
    if now["room_booklets"] < room.FEW:
        advice = "Archive and purge a finished exam. When the disk is full, scans wait in the inbox."
        yield Verdict("warning", f"Room for only {_several(now['room_booklets'], 'booklet', 'booklets')}", advice)
    if now["skipped"]:
        yield Verdict("warning", "Files in the inbox were skipped", "Only TIFF, PDF, JPEG and PNG files are read.")
    if now["broker"] == "unreachable" or silence >= SILENCE_SECONDS:
        span = f" for {_span(silence)}" if silence >= 60 else ""
        safe = f"{_several(now['outbox'], 'result is', 'results are')} safe here. " if now["outbox"] else ""
        yield Verdict("warning", f"No contact with the office{span}", f"{safe}Scanning can go on.")
    if any(now["backlog"].values()):
        yield Verdict("busy", "Grading", "Scanning can go on.")
    if uneven:
        headline = f"{_several(uneven, 'batch does', 'batches do')} not add up"
        yield Verdict("warning", headline, "The count of tests is not the expected one.", "batches.index")
    if count := now["open"]["reviews"]:
        headline = f"{_several(count, 'answer waits', 'answers wait')} for review"
        yield Verdict("busy", headline, "No paper is needed for this.", "review.queue")
    if count := now["open"]["essays"]:
        headline = f"{_several(count, 'essay waits', 'essays wait')} for points"
        yield Verdict("busy", headline, "No paper is needed for this.", "review.essays")
    if count := now["open"]["underlines"]:
        headline = f"{_several(count, 'underline waits', 'underlines wait')} for the full blank"
        yield Verdict("busy", headline, "They are read once the office releases it, or an admin loads it.")


def _several(count: int, one: str, more: str) -> str:
    return f"{count:,} {one if count == 1 else more}"


def _span(seconds: float) -> str:
    size, unit = next(each for each in ((86400, "day"), (3600, "hour"), (60, "minute")) if seconds >= each[0])
    return _several(int(seconds // size), unit, f"{unit}s")
