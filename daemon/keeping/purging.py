"""Deletes a finished exam from a box, once the office is known to hold all of it. Callers make the transaction."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from daemon import codes
from daemon.intake.watcher import Signature
from daemon.names import printable
from daemon.store import Database, actions, holdings
from daemon.store.backlog import backlog
from daemon.store.holdings import Holding
from pipeline.errors import GradeboxError


def confirm(db: Database, exams: Collection[str], typed: str) -> None:
    """Takes the office's word by hand, where there is no network to bring it."""
    for holding in (holdings.of(db, exam) for exam in exams):
        if codes.matches(typed, code := holdings.code(db, holding)):
            holdings.confirm(db, holding.exam, code)
            holdings.mark_delivered(db, holding)
            return
    raise GradeboxError(f"{typed} is mistyped, or is the code of an archive that lacks the latest changes.")


def is_confirmed(db: Database, holding: Holding) -> bool:
    return holdings.code(db, holding) in holdings.confirmations(db, holding.exam)


def together(db: Database, exam: str) -> list[Holding]:
    """A file is deleted whole, so exams that were scanned into one file can only go together."""
    found, wanted = {}, {exam}
    while wanted:
        holding = holdings.of(db, wanted.pop())
        found[holding.exam] = holding
        wanted |= holdings.exams_beside(db, holding) - found.keys()
    return list(found.values())


def obstacles(db: Database, inbox: Path, going: Collection[Holding]) -> Iterator[str]:
    work = backlog(db)
    if work["pages"] or work["assembly"]:  # copying and filing may be waiting for the very room that this frees
        yield "The box is still grading."
    closed = actions.closings(db)
    for holding in going:
        exam = holding.exam
        if not holding.tests:
            yield f"The box holds no test of {exam}."
            continue
        if exam not in closed:
            yield f"{exam} is not closed."
        if not holdings.confirmations(db, exam):
            yield f"The office has not confirmed an archive of {exam}."
        elif not is_confirmed(db, holding):
            yield f"{exam} has changed since the archive that the office confirmed. It needs a new one."
        if name := next(_still_in(inbox, holdings.last_seen(db, holding)), None):
            yield f"{name} is still in the inbox, and would be graded again. Wait for it to go, or remove it."


def _still_in(inbox: Path, seen: Collection[tuple[bytes, str]]) -> Iterator[str]:
    for path, signature in seen:
        with suppress(FileNotFoundError, NotADirectoryError):
            if str(Signature.of((inbox / os.fsdecode(path)).stat())) == signature:
                yield printable(os.fsdecode(path))


def purge(db: Database, inbox: Path, who: str, exams: Collection[str]) -> int:
    """Gives the last action."""
    going = {holding.exam: holding for exam in exams for holding in together(db, exam)}
    reasons = list(obstacles(db, inbox, going.values()))
    if others := sorted(going.keys() - set(exams)):
        reasons.append(f"Its files also hold pages of {', '.join(others)}, which would have to be purged with it.")
    if reasons:
        raise GradeboxError(f"Nothing was deleted. {' '.join(reasons)}")
    holdings.delete(db, going.values())
    summaries = {exam: f"Purged {exam}: {len(each.tests):,} tests and their scans" for exam, each in going.items()}
    return max(actions.add(db, who, actions.Kind.PURGE, text, exam, None, None) for exam, text in summaries.items())
