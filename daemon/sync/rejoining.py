"""Brings a box that was restored from a backup level with the office, which holds revisions that the box has lost."""

import json
import uuid
from collections.abc import Iterator, Sequence

from daemon.store import Database, actions, events, outbox, papers, tests
from daemon.store.actions import Kind
from daemon.store.papers import Paper
from daemon.sync.losses import lost_decisions
from daemon.sync.seals import seal_of
from pipeline.assembly import Act, Decision, Page
from pipeline.results import Result

OFFICE = "the office"


def rejoin(db: Database, payload: bytes) -> None:
    """`payload` is the office's current revision of a test. The box's next one is numbered above it, and names it."""
    theirs, seal = json.loads(payload), seal_of(payload)
    paper = papers.get(db, theirs["id"])
    if paper is None or outbox.lineage(db, paper.id, tests.newest_result(db) + 1).holds(seal):
        return  # the office had merely got an old message late
    outbox.note_rejoined(db, paper.id, seal)
    tests.save(db, paper.id, paper.result, above=theirs["revision"])
    for kind, what, pages, decision in _lost_work(paper, theirs):
        action = actions.add(db, decision.by, kind, f"Recovered from the office: {what}", paper.exam, paper.id, None)
        db.execute("update actions set at = ? where id = ?", [decision.at or events.now(), action])
        actions.decide(db, action, [(page.position, decision) for page in pages])
        actions.put_in_effect(db, action)
    events.note(db, "rejoined", f"The office held a revision of test {paper.id[:12]} that this box had lost.")


def _lost_work(paper: Paper, theirs: Result) -> Iterator[tuple[Kind, str, Sequence[Page], Decision]]:
    """What people decided on the very scans that the box has. The office shows the rest to a person."""
    scans = {(page["file"], page["frame"]) for page in theirs.get("pages", ()) if not page.get("replaced")}
    same = [page for page in paper.used if (page.file, page.position.frame) in scans]
    whole = len(same) == len(paper.used) == len(scans)
    if paper.is_withdrawn or not same:
        return
    if theirs.get("withdrawn"):
        if theirs.get("void") and whole:
            yield Kind.REPAIR, "the voiding of a test", paper.pages, Decision(Act.DISCARD, uuid.uuid4().hex, by=OFFICE)
        return
    for name in lost_decisions(theirs, paper.result):
        if name is None and whole:
            typed = theirs["candidate_override"]
            read = typed.get("machine_value")
            decision = Decision(Act.CANDIDATE, read or "", theirs["candidate"], read, typed["by"], typed["at"])
            yield Kind.REPAIR, f"the id {theirs['candidate']}", same, decision
        elif name and (pages := [page for page in same if name in page.record.readings]):
            yield Kind.ANSWER, f"the decision on {name}", pages, _on_answer(name, theirs["answers"][name])
    if (accepted := theirs.get("accepted_missing")) and whole and "accepted_missing" not in paper.result:
        decision = Decision(Act.MISSING, "", theirs["missing_pages"], None, accepted["by"], accepted["at"])
        yield Kind.REPAIR, "that pages may be missing", same[:1], decision


def _on_answer(name: str, answer: Result) -> Decision:
    by, at = answer["by"], answer.get("at") or ""
    if answer.get("points") is not None:
        return Decision(Act.MARK, name, {"points": answer["points"], "comment": answer.get("comment")}, None, by, at)
    return Decision(Act.ANSWER, name, answer["value"], answer.get("machine_value"), by, at)
