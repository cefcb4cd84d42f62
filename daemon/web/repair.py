"""The tests that need a repair, what is offered for each, and the repairs themselves."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from flask import Blueprint, render_template, request
from werkzeug import Response
from werkzeug.datastructures import MultiDict

from daemon.desk import Desk, RefusedError, repairs
from daemon.exhibits import token
from daemon.stages.filing import pictured
from daemon.store import papers
from daemon.store.papers import Paper
from daemon.web import site
from pipeline.assembly import Position
from pipeline.candidate import identify
from pipeline.pack import Pack

ROWS, SUGGESTIONS, RELATIVES = 30, 6, 4
# A late page is looked for among this many of the open tests on either side.
NEARBY = 25
# How long the page that follows a naming waits for the reading, so as to show its outcome.
READING_SECONDS = 30

pages = Blueprint("repair", __name__)


@dataclass(frozen=True)
class Relative:
    paper: Paper
    why: str
    fits: bool  # the two have no page in common
    is_likely: bool  # they may well be one person's


@pages.get("/repair")
def index() -> str:
    found = papers.to_repair(site.db(), ROWS, site.number("after"))
    return render_template("repair.html", found=found, more=len(found) == ROWS)


def offers(paper: Paper, is_open: bool) -> dict[str, Any]:
    """What a test's page offers to repair it with."""
    if not paper.pages or paper.is_withdrawn:
        return {}
    health = site.box().health
    pack = site.pack(paper.exam) if paper.exam else None
    cover = pack and paper.page(pack.exam.cover)
    guess = _guess(paper, pack) if pack else ""
    codes = {fault["code"] for fault in paper.result["faults"]}
    lacks_id = not codes.isdisjoint(("no-candidate", "duplicate-candidate"))
    return {
        "codes": codes,
        "asks_id": lacks_id,
        "cover": cover,
        "guess": guess,
        "suggestions": list(islice(_likely(pack, guess), SUGGESTIONS)) if pack and lacks_id else [],
        # An unreadable file may hold many booklets, which attaching it would hide.
        "relatives": list(islice(_relatives(paper, is_open), RELATIVES)) if any(map(pictured, paper.pages)) else [],
        "nameable": [page for page in paper.pages if repairs.can_be_named(page)],
        "loaded": {exam: health.packs[exam].page_count for exam in health.exams},
    }


def _guess(paper: Paper, pack: Pack) -> str:
    """The machine's best reading of the id, however unsure."""
    sticker = next((page.record.sticker for page in paper.used if page.record.sticker), None)
    read = identify(pack, sticker, {name: each for page in paper.used for name, each in page.record.readings.items()})
    return str(read.value or "") if read else ""


def _likely(pack: Pack, guess: str) -> Iterator[tuple[str, str]]:
    """Those on the roster who have no test yet: all if they are few, else those one slip away from the guess."""
    db, exam, signs = site.db(), pack.exam.id, ["", *set("0123456789" + guess)]
    cuts = [(guess[:at], guess[at + gone :]) for at in range(len(guess) + 1) for gone in (0, 1)]
    slips = {start + sign + end for start, end in cuts for sign in signs} & pack.entrants.keys()
    near = [each for each in sorted(slips) if not papers.with_id(db, exam, "candidate", each, 1)]
    present = [candidate for candidate, entrant in pack.entrants.items() if not entrant.absent]
    may_be_few = present and len(present) - papers.count_named(db, exam) <= SUGGESTIONS
    free = sorted(set(present) - papers.candidates_of(db, exam)) if may_be_few else []
    for candidate in dict.fromkeys([*near, *(free if len(free) <= SUGGESTIONS else ())]):
        yield candidate, pack.entrants[candidate].name


@pages.get("/roster")
def roster() -> list[dict[str, str]]:
    """Completes what is being typed, by id or by name."""
    text, entrants = request.args.get("q", "").strip().casefold(), site.pack(request.args["exam"]).entrants
    found = (each for each in entrants.items() if text in each[0].casefold() or text in each[1].name.casefold())
    return [{"candidate": candidate, "name": entrant.name} for candidate, entrant in islice(found, SUGGESTIONS)]


def _relatives(paper: Paper, is_open: bool) -> Iterator[Relative]:
    db, own = site.db(), {page.number for page in paper.used} - {None}
    reasons: dict[str | None, str] = {}
    for column, what in (("candidate", "id"), ("copy", "serial")):
        same = papers.with_id(db, paper.exam, column, paper.result[column], RELATIVES)
        reasons |= {other["id"]: f"Has the same {what}" for other in same}
    namesakes = set(reasons)
    positions = sorted(page.position for page in paper.pages)
    reasons.setdefault(papers.scanned_beside(db, positions[0], -1), "Scanned just before")
    reasons.setdefault(papers.scanned_beside(db, positions[-1], 1), "Scanned just after")
    for other in papers.to_repair_near(db, paper.serial, NEARBY) if is_open and own else ():
        if other["exam"] == paper.exam and own <= set(other["missing_pages"]):
            reasons.setdefault(other["id"], "Lacks these pages")
    others = ((papers.get(db, test), why) for test, why in islice(reasons.items(), 3 * RELATIVES) if test)
    found = [
        Relative(other, why, fits := own.isdisjoint(page.number for page in other.used), fits or other.id in namesakes)
        for other, why in others
        if other and other.id != paper.id and other.exam and paper.exam in (None, other.exam) and not other.is_withdrawn
    ]
    return iter(sorted(found, key=lambda relative: not relative.is_likely))


@pages.post("/tests/<test>/repair")
def apply(test: str) -> Response:
    form = request.form.copy()

    def work(desk: Desk) -> tuple[int, Position]:
        paper = desk.paper(test, form["shape"])
        # The page to show next is that of the test which this page of the paper then belongs to.
        stays = [page for page in paper.pages if (token(page) in form.getlist("at")) == (form["do"] == "name")]
        return _repair(desk, paper, form), (stays or paper.pages)[0].position

    action, position = site.run(work)
    deadline = time.monotonic() + READING_SECONDS
    while form["do"] == "name" and papers.is_being_read(site.db(), position) and time.monotonic() < deadline:
        site.let_go()
        time.sleep(0.1)
    return site.done(action, "tests.page", test=papers.holding(site.db(), position) or test)


def _repair(desk: Desk, paper: Paper, form: MultiDict[str, str]) -> int:
    ticked = [page for page in paper.pages if token(page) in form.getlist("at")]
    match form["do"]:
        case "candidate":
            return repairs.type_candidate(desk, paper, form["candidate"], "insist" in form)
        case "name" if ticked:
            number, _, exam = form["page"].partition(":")
            return repairs.name_page(desk, paper, ticked[0], exam, int(number) if number.isdecimal() else 0)
        case "attach":
            return repairs.move(desk, paper, paper.pages, desk.paper(form["target"]))
        case "move":
            return repairs.move(desk, paper, ticked, _target(desk, paper, form))
        case "discard":
            return repairs.discard(desk, paper, ticked)
        case "void":
            return repairs.discard(desk, paper, paper.pages)
        case "vouch":
            return repairs.vouch(desk, paper)
        case "missing":
            return repairs.accept_missing(desk, paper)
        case "by-hand":
            return repairs.read_by_hand(desk, paper)
    raise RefusedError("There is no such repair.")


def _target(desk: Desk, paper: Paper, form: MultiDict[str, str]) -> Paper | None:
    if candidate := form.get("owner", "").strip():
        alike = papers.of_candidates(desk.db, candidate, ROWS)
        owners = [each for each in alike if each["candidate"] == candidate and paper.exam in (None, each["exam"])]
        if len(others := [each["id"] for each in owners if each["id"] != paper.id]) != 1:
            raise RefusedError(f"{len(others) or 'No'} other tests have the id {candidate}.")
        return desk.paper(others[0])
    if not form.get("target"):
        raise RefusedError("Choose where the pages go, or type the id of their test.")
    return None if form["target"] == "new" else desk.paper(form["target"])
