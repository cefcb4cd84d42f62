"""Work on a whole exam: its batches, its closing, and new files for its pack."""

from collections.abc import Iterator, Mapping

from daemon.desk import Desk, RefusedError
from daemon.store import Database, actions, amendments, answers, batches, tests
from daemon.store.actions import Kind
from daemon.store.backlog import backlog

LONGEST_NAME, LONGEST_REASON = 100, 1000


def set_batch(desk: Desk, name: str, expected: int | None, stream: str | None = None) -> int:
    """With a `stream`, what is scanned into that folder from now on belongs to the batch."""
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise RefusedError(f"A batch's name has at most {LONGEST_NAME} printable characters.")
    if expected is not None or stream is None:
        batches.expect(desk.db, name, expected)
    if stream is not None:
        batches.start(desk.db, stream, name)
    verb = "Set" if stream is None else "Started"
    count = "no expected count" if expected is None else f"{expected} tests expected"
    return desk.act(Kind.BATCH, f"{verb} the batch {name or 'Inbox'}, with {count}")


def end_batch(desk: Desk, stream: str) -> int:
    if (name := batches.running(desk.db).get(stream)) is None:
        raise RefusedError("That batch has ended already.")
    batches.start(desk.db, stream, stream)
    return desk.act(Kind.BATCH, f"Ended the batch {name}")


def obstacles(db: Database, exam: str) -> Iterator[str]:
    """Why the exam may not be done with. Pages of no known exam, and batches with no test, may be of any."""
    by_exam, by_batch = batches.tallies(db)
    work = backlog(db)
    waiting = {
        "tests to repair": sum(by_exam[each].open for each in (exam, None) if each in by_exam),
        "answers to review": sum(answers.waiting_by_field(db, answers.REVIEWS)[exam].values()),
        "essays to mark": sum(answers.waiting_by_field(db, answers.ESSAYS)[exam].values()),
        "underlines that wait for the full blank": sum(answers.waiting_by_field(db, answers.WORDLESS)[exam].values()),
    }
    if work["files"] or work["pages"] or work["assembly"]:
        yield "The box is still grading."
    yield from (f"{what.capitalize()}: {count:,}." for what, count in waiting.items() if count)
    for name, tally in by_batch.items():
        if tally.lacking and (exam in tally.exams or tally.exams <= {None}):
            yield f"The batch {name or 'Inbox'} has {tally.tests:,} of {tally.expected:,} tests."


def close(desk: Desk, exam: str, reason: str) -> int:
    desk.pack(exam)
    reason, left = reason.strip()[:LONGEST_REASON], " ".join(obstacles(desk.db, exam))
    if exam in actions.closings(desk.db):
        raise RefusedError(f"{exam} is closed already.")
    if left and not reason:
        raise RefusedError(f"{left} Settle this first, or give a reason for closing all the same.")
    summary = f"Closed {exam}" + (f". {left} Reason: {reason}" if left else f": {reason}" if reason else "")
    detail = {"reason": reason or None, "newest": tests.newest_result(desk.db)}
    return desk.act(Kind.CLOSE, summary, exam=exam, detail=detail)


def amend(desk: Desk, exam: str, changes: Mapping[str, bytes | None], summary: str) -> int:
    """The caller has checked that the pack is sound with these files."""
    if (own := desk.packs.own_files(exam)) is None:
        raise RefusedError(f"{exam} is not loaded.")
    action = desk.act(Kind.AMEND, summary, exam=exam)
    amendments.add(desk.db, action, own, changes)
    return action
