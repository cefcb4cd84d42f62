"""Finding a test, and its own page."""

import sys
from collections.abc import Iterator
from itertools import islice

from flask import Blueprint, render_template, request

from daemon.store import papers
from daemon.web import repair, site
from pipeline.results import Result, needs_repair

ROWS = 50

pages = Blueprint("tests", __name__)


@pages.get("/tests")
def index() -> str:
    wanted, only = request.args.get("q", "").strip(), {k: v for k, v in request.args.items() if k in ("exam", "batch")}
    void = "void" in request.args
    if wanted:
        found = [*papers.of_candidates(site.db(), wanted, ROWS), *islice(_named(wanted), ROWS)]
    else:
        found = papers.newest(site.db(), ROWS, site.number("before", sys.maxsize), void, **only)
    older = not wanted and len(found) == ROWS and only | {"before": found[-1]["serial"], "void": void or None}
    unique = {result["id"]: result for result in found}.values()
    return render_template("tests.html", found=unique, wanted=wanted, only=only, void=void, older=older)


def _named(text: str) -> Iterator[Result]:
    text = text.casefold()
    for exam, pack in site.box().health.packs.items():
        named = (candidate for candidate, entrant in pack.entrants.items() if text in entrant.name.casefold())
        for candidate in islice(named, 10 * ROWS):
            yield from papers.with_id(site.db(), exam, "candidate", candidate, ROWS)


@pages.app_template_global()
def entrant_name(result: Result) -> str:
    pack = site.box().health.packs.get(result["exam"])
    return entrant.name if pack and (entrant := pack.entrants.get(result["candidate"])) else ""


@pages.get("/tests/<test>")
def page(test: str) -> str:
    exhibit, db = site.exhibit(test), site.db()
    paper = exhibit.paper
    is_open = needs_repair(paper.result) and not paper.is_withdrawn
    upcoming = [*papers.to_repair(db, 1, paper.serial), *papers.to_repair(db, 1)]
    return render_template(
        "test.html",
        exhibit=exhibit,
        paper=paper,
        result=paper.result,
        pack=exhibit.pack,
        is_open=is_open,
        next_problem=next((other["id"] for other in upcoming if other["id"] != test), None),
        **repair.offers(paper, is_open),
    )
