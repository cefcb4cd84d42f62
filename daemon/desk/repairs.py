"""Repairs: whose a paper is, and which pages it has. Each returns its action, by which it can be undone."""

import uuid
from collections.abc import Sequence

from daemon.desk import Decisions, Desk, RefusedError
from daemon.stages.filing import pictured
from daemon.store import batches
from daemon.store.actions import Kind
from daemon.store.papers import Paper, label
from pipeline.assembly import Act, Decision, Page, Run
from pipeline.assembly.merging import merge
from pipeline.assembly.model import TIES

LONGEST_ID = 64


def type_candidate(desk: Desk, paper: Paper, candidate: str, insist: bool = False) -> int:
    pack, candidate = desk.pack(paper.exam), candidate.strip()
    if pack.exam.candidate is None:
        raise RefusedError("This exam is anonymous.")
    if not (0 < len(candidate) <= LONGEST_ID and candidate.isprintable()):
        raise RefusedError(f"Type an id of 1 to {LONGEST_ID} characters.")
    pattern, anyway = pack.exam.candidate.pattern, "If it is right all the same, tick “Use it anyway”."
    if pattern and not pattern.fullmatch(candidate) and not insist:
        raise RefusedError(f"{candidate} does not have the form that the exam sets. {anyway}")
    if pack.roster and candidate not in pack.roster and not insist:
        raise RefusedError(f"{candidate} is not on the roster. {anyway}")
    seen = merge([Run(paper.exam, paper.pages)], desk.context.booklets[pack.exam.id]).read_candidate
    covers = [page for page in paper.pages if page.number == pack.exam.cover]
    holders = [page for page in paper.pages if page in covers or page is paper.used[0] or page.latest(Act.CANDIDATE)]
    decision = Decision(Act.CANDIDATE, seen or "", candidate)
    return _repair(desk, paper, f"Gave {label(paper.result)} the id {candidate}", _each(holders, decision))


def name_page(desk: Desk, paper: Paper, page: Page, exam: str, number: int) -> int:
    if exam not in desk.context.health.exams or not 1 <= number <= desk.pack(exam).page_count:
        raise RefusedError(f"No loaded exam {exam} has a page {number}.")
    if not can_be_named(page):
        raise RefusedError("Only a whole, readable scan of one page can be named. Scan this one again by itself.")
    summary = f"Named {page.where} as page {number} of {exam}"
    return _repair(desk, paper, summary, _each([page], Decision(Act.NAME, exam, number)))


def can_be_named(page: Page) -> bool:
    return not page.spread and pictured(page)


def move(desk: Desk, paper: Paper, pages: Sequence[Page], target: Paper | None) -> int:
    """Without a target, the pages become a test of their own."""
    if target is None:
        if len(pages) == len(paper.pages):
            raise RefusedError("Tick only the pages that are another person's.")
        decisions = _each(pages, Decision(Act.MOVE, uuid.uuid4().hex))
        return _repair(desk, paper, f"Made {_named(pages)} of {label(paper.result)} a test of its own", decisions)
    if target.id == paper.id or target.exam is None:
        raise RefusedError("Pages can only move to another test of a known exam.")
    if any(page.record.exam not in (None, target.exam) for page in pages):
        raise RefusedError(f"That test is of another exam, {target.exam}.")
    name, copy = _tie_of(target), target.result["copy"]
    # Pages that an earlier repair brought in are left to it, so that undoing that one still takes them out.
    loose = [page for page in target.pages if not _is_placed(page, name)]
    decisions = [*_each(loose, Decision(Act.KEEP, name, copy)), *_each(pages, Decision(Act.MOVE, name, copy))]
    return _repair(desk, paper, f"Moved {_named(pages)} of {label(paper.result)} to {label(target.result)}", decisions)


def vouch(desk: Desk, paper: Paper) -> int:
    """A serial that is on two papers tells neither apart, so a paper that is vouched for gives it up."""
    desk.pack(paper.exam)
    twice = any(fault["code"] == "duplicate-copy" for fault in paper.result["faults"])
    decision = Decision(Act.VOUCH, _tie_of(paper), None if twice else paper.result["copy"])
    summary = f"Confirmed that the pages of {label(paper.result)} are one person's"
    return _repair(desk, paper, summary, _each(paper.pages, decision))


def discard(desk: Desk, paper: Paper, pages: Sequence[Page]) -> int:
    whole = len(pages) == len(paper.pages)
    summary = f"Voided {label(paper.result)}" if whole else f"Discarded {_named(pages)} of {label(paper.result)}"
    return _repair(desk, paper, summary, _each(pages, Decision(Act.DISCARD, uuid.uuid4().hex)))


def accept_missing(desk: Desk, paper: Paper) -> int:
    if not (missing := paper.result["missing_pages"]):
        raise RefusedError("No page is missing.")
    summary = f"Accepted that {label(paper.result)} lacks page {', '.join(map(str, missing))}"
    return _repair(desk, paper, summary, _each(paper.used[:1], Decision(Act.MISSING, value=missing)))


def read_by_hand(desk: Desk, paper: Paper) -> int:
    if not (pages := [page for page in paper.used if any(fault.code == "deformed" for fault in page.record.faults)]):
        raise RefusedError("Every page fits its blank.")
    summary = f"Sent the answers on {_named(pages)} of {label(paper.result)} to review"
    return _repair(desk, paper, summary, _each(pages, Decision(Act.BY_HAND)))


def void_batch(desk: Desk, batch: str) -> int:
    """A test that was also scanned in another batch lives on with those pages."""
    if not (pages := batches.pages_in(desk.db, batch)):
        raise RefusedError("The batch holds no test.")
    names = {test: uuid.uuid4().hex for _, test in pages}
    decisions = [(position, Decision(Act.DISCARD, names[test])) for position, test in pages]
    return desk.act(
        Kind.VOID_BATCH, f"Voided the batch {batch or 'Inbox'}, with pages of {len(names)} tests", decisions
    )


def _repair(desk: Desk, paper: Paper, summary: str, decisions: Decisions) -> int:
    return desk.act(Kind.REPAIR, summary, decisions, paper.exam, paper.id)


def _each(pages: Sequence[Page], decision: Decision) -> Decisions:
    if not pages and decision.act is not Act.KEEP:
        raise RefusedError("Tick at least one page.")
    return [(page.position, decision) for page in pages]


def _tie_of(paper: Paper) -> str:
    return next((tie.subject for page in paper.pages if (tie := page.latest(*TIES))), uuid.uuid4().hex)


def _is_placed(page: Page, name: str) -> bool:
    tie = page.latest(*TIES)
    return tie is not None and tie.subject == name and tie.act is not Act.KEEP


def _named(pages: Sequence[Page]) -> str:
    numbers = ", ".join(str(page.number or "?") for page in pages)
    return f"page {numbers}" if len(pages) == 1 else f"pages {numbers}"
