"""Serves a test's pictures and downloads under /tests/NAME/. Its page is put together from exhibit.html."""

import io
from collections.abc import Callable

from flask import Blueprint, abort, request, send_file
from werkzeug import Response

from daemon.exhibits import Exhibit, token
from daemon.names import safe
from daemon.stages.filing import pictured
from pipeline.assembly import Page
from pipeline.authoring.packing import zipped
from pipeline.exam import Box
from pipeline.exhibits import pictures
from pipeline.exhibits.annotation import figure, spelt
from pipeline.exhibits.appeal import appeal_pdf
from pipeline.pack import Pack

WIDTHS = {"thumb": 360, "page": 1400}


def blueprint(find: Callable[[str], Exhibit]) -> Blueprint:
    pages = Blueprint("pictures", __name__, template_folder="templates", url_prefix="/tests/<test>")
    views = {"page.jpg": page, "answer.jpg": answer, "appeal.pdf": appeal, "pictures.zip": crops}
    for rule, view in views.items():
        pages.add_url_rule(f"/{rule}", view.__name__, lambda test, view=view: view(find(test)))
    for function in (token, figure, spelt):
        pages.add_app_template_filter(function)
    pages.add_app_template_test(pictured)
    return pages


def page(exhibit: Exhibit) -> Response:
    found = next((page for page in exhibit.paper.pages if token(page) == request.args["at"]), None)
    pack, view = exhibit.packs.get((found and found.record.exam) or ""), request.args.get("view", "page")
    box = (pictures.candidate_area if view == "candidate" else pictures.page_area)(pack.exam) if pack else None
    return _picture(exhibit, found, box, WIDTHS.get(view, WIDTHS["page"]))


def answer(exhibit: Exhibit) -> Response:
    field = _pack(exhibit).exam.field_by_id.get(request.args["field"]) or abort(404, "The exam has no such field.")
    box = (pictures.answer_area if "tight" in request.args else pictures.field_area)(field)
    return _picture(exhibit, exhibit.paper.page(field.page), box, WIDTHS["page"])


def appeal(exhibit: Exhibit) -> Response:
    paper, pack = exhibit.paper, _pack(exhibit)
    history = [
        f"{each.at}, {each.who}: {each.summary}" + (f" (undone by {each.undone_by})" if each.undone_by else "")
        for each in reversed(exhibit.history)
    ]
    sheets = (
        (page.where, exhibit.cut(page, pictures.page_area(pack.exam)), exhibit.notes(page))
        for page in filter(pictured, paper.used)
    )
    return _download(exhibit, ".pdf", appeal_pdf(paper.result, pack, exhibit.judged, history, sheets))


def crops(exhibit: Exhibit) -> Response:
    exam = _pack(exhibit).exam
    files: dict[str, bytes] = {}
    for page in (page for page in exhibit.paper.used if page.record.placement):
        questions = pictures.question_areas(exam, page.number or 0)
        answers = {field.id: pictures.answer_area(field) for field in exam.fields if field.page == page.number}
        for folder, areas in (("questions", questions), ("answers", answers)):
            for name, area in areas.items():
                stem = f"{folder}/page-{page.number}_{safe(name)}"
                while f"{stem}.png" in files:  # two ids may differ only in what a file's name cannot hold
                    stem += "_"
                files[f"{stem}.png"] = pictures.png(exhibit.cut(page, area))
    return _download(exhibit, "_pictures.zip", zipped(files))


def _pack(exhibit: Exhibit) -> Pack:
    if exhibit.paper.is_withdrawn:
        abort(404, "The test is withdrawn.")
    return exhibit.pack or abort(404, "The test is of no known exam.")


def _picture(exhibit: Exhibit, page: Page | None, box: Box | None, width: int) -> Response:
    if not (page and pictured(page)):
        abort(404, "There is no picture of this page.")
    return Response(pictures.jpeg(pictures.narrowed(exhibit.cut(page, box), width)), mimetype="image/jpeg")


def _download(exhibit: Exhibit, ending: str, content: bytes) -> Response:
    paper = exhibit.paper
    name = safe(f"{paper.exam}_{paper.result['candidate'] or paper.id[:12]}")
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name + ending)
