"""The pages under /results. They extend the layout of whichever app mounts them."""

import tempfile
from pathlib import Path

from flask import Blueprint, abort, render_template, request, send_file
from werkzeug import Response

from daemon.access import require_admin
from daemon.reports.sources import Source, open_source
from pipeline.reports.analysis import analyse
from pipeline.reports.plots import plots


def blueprint(data: Path, layout: str) -> Blueprint:
    """`layout` names a template with the blocks `title`, `head` and `main`."""
    pages = Blueprint("reports", __name__, "static", template_folder="templates", url_prefix="/results")

    @pages.get("/")
    def index() -> str:
        require_admin()  # points and analysis give the key away
        with open_source(data) as source:
            return render_template("reports/index.html", layout=layout, counts=source.exams())

    @pages.get("/analysis")
    def analysis() -> str:
        require_admin()
        with open_source(data) as source:
            exam = _asked_for(source)
            found = analyse(source.marked(exam), source.rubric(exam))
        return render_template("reports/analysis.html", layout=layout, exam=exam, found=found, plots=plots(found))

    @pages.get("/per-<any(candidate, answer):per>.<any(csv, xlsx):form>")
    def export(per: str, form: str) -> Response:
        """Written whole before any of it is sent, so that a failure is an error and not a short table."""
        require_admin()
        with open_source(data) as source:
            exam = _asked_for(source)
            file = tempfile.TemporaryFile(dir=data)  # noqa: SIM115  (the response closes it)
            source.export(exam, source.marked(exam), per, form, file)
        size, name = file.tell(), "".join(char if char.isalnum() else "-" for char in exam[:60])
        file.seek(0)
        response = send_file(file, as_attachment=True, download_name=f"{name}-per-{per}.{form}")
        response.content_length = size
        return response

    return pages


def _asked_for(source: Source) -> str:
    if (exam := request.args.get("exam", "")) not in source.exams():
        abort(404, "There is no result of that exam.")
    return exam
