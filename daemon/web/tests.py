"""Finding a test, its own page, and its downloads."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import islice

from flask import Blueprint, abort, render_template, request, send_file
from werkzeug import Response

from daemon.store import actions, papers
from daemon.store.papers import Paper
from daemon.web import repair, site
from daemon.web.pictures import cut, pictured
from pipeline import pictures
from pipeline.annotation import Judged, Note, judge, notes_on
from pipeline.appeal import appeal_pdf
from pipeline.assembly import Page
from pipeline.authoring.packing import zipped
from pipeline.key import most_points
from pipeline.pack import Pack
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


@pages.app_template_filter()
def entrant_name(result: Result) -> str:
    pack = site.box().health.packs.get(result["exam"])
    return entrant.name if pack and (entrant := pack.entrants.get(result["candidate"])) else ""


@pages.get("/tests/<test>")
def page(test: str) -> str:
    paper, db = site.paper(test), site.db()
    pack = site.pack(paper.exam) if paper.exam else None
    judged = judge(paper.result, pack) if pack and not paper.is_withdrawn else []
    is_open = needs_repair(paper.result) and not paper.is_withdrawn
    upcoming = [*papers.to_repair(db, 1, paper.serial), *papers.to_repair(db, 1)]
    return render_template(
        "test.html",
        paper=paper,
        result=paper.result,
        pack=pack,
        most=pack and pack.key and most_points(pack.key),
        judged=judged,
        sheets=[(each, _notes(paper, each, judged, pack)) for each in paper.pages],
        is_open=is_open,
        next_problem=next((other["id"] for other in upcoming if other["id"] != test), None),
        history=actions.of_test(db, test),
        revisions=papers.revisions(db, test),
        **repair.offers(paper, is_open),
    )


def _notes(paper: Paper, page: Page, judged: Sequence[Judged], pack: Pack | None) -> list[Note]:
    if pack and page.number and page.record.placement and page in paper.used:
        return list(notes_on(page.number, judged, pack, site.words))
    return []


@pages.get("/tests/<test>/appeal.pdf")
def appeal(test: str) -> Response:
    paper, pack = _graded(test)
    judged = judge(paper.result, pack)
    history = [
        f"{each.at}, {each.who}: {each.summary}" + (f" (undone by {each.undone_by})" if each.undone_by else "")
        for each in reversed(actions.of_test(site.db(), test))
    ]
    sheets = (
        (page.where, cut(page, pictures.page_area(pack.exam)), _notes(paper, page, judged, pack))
        for page in filter(pictured, paper.used)
    )
    return _download(paper, ".pdf", appeal_pdf(paper.result, pack, judged, history, sheets))


@pages.get("/tests/<test>/pictures.zip")
def crops(test: str) -> Response:
    paper, pack = _graded(test)
    files: dict[str, bytes] = {}
    for page in (page for page in paper.used if page.record.placement):
        questions = pictures.question_areas(pack.exam, page.number or 0)
        answers = {field.id: pictures.answer_area(field) for field in pack.exam.fields if field.page == page.number}
        for folder, areas in (("questions", questions), ("answers", answers)):
            for name, area in areas.items():
                stem = f"{folder}/page-{page.number}_{_safe(name)}"
                while f"{stem}.png" in files:  # two ids may differ only in what a file's name cannot hold
                    stem += "_"
                files[f"{stem}.png"] = pictures.png(cut(page, area))
    return _download(paper, "_pictures.zip", zipped(files))


def _graded(test: str) -> tuple[Paper, Pack]:
    paper = site.paper(test)
    if paper.is_withdrawn:
        abort(404, "The test is withdrawn.")
    return paper, site.pack(paper.exam)


def _download(paper: Paper, ending: str, content: bytes) -> Response:
    name = _safe(f"{paper.exam}_{paper.result['candidate'] or paper.id[:12]}")
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name + ending)


def _safe(text: str) -> str:
    return re.sub(r"[^\w-]", "-", text)[:100]
