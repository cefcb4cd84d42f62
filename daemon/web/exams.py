"""An exam's page: its questions, its closing, and new keys, rosters and grade bands."""

import io
import secrets
from dataclasses import dataclass

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from werkzeug import Response

from daemon import access, exhibits, pdfium
from daemon.desk import RefusedError, exams
from daemon.store import actions, answers, batches
from daemon.store.backlog import backlog
from daemon.web import changes, site
from pipeline.authoring.packing import zipped
from pipeline.errors import PackError
from pipeline.form import check_key_words
from pipeline.pack import TABLES, Pack, parse_pack
from pipeline.pack.key import most_points
from pipeline.pack.tables import as_csv

TITLES = {"key.csv": "key", "roster.csv": "roster", "grades.csv": "grade bands"}
UPLOADS_KEPT = 4

pages = Blueprint("exams", __name__)


@dataclass(frozen=True)
class Upload:
    """It is sound, and waits for the admin to see what it changes."""

    table: str
    file: str
    old: Pack
    new: Pack


_uploads: dict[str, Upload] = {}


@pages.get("/exams")
def index() -> str:
    health = site.box().health
    tallies = batches.tallies(site.db())[0]
    found = [(pack, tallies.get(exam, batches.Tally()), exam in health.exams) for exam, pack in health.packs.items()]
    return render_template("exams.html", found=found, closed=actions.closings(site.db()))


@pages.get("/exam")
def page() -> str:
    pack, db = site.pack(request.args["exam"]), site.db()
    exam = pack.exam.id
    return render_template(
        "exam.html",
        pack=pack,
        is_loaded=exam in site.box().health.exams,
        most=pack.key and most_points(pack.key),
        described=changes.described,
        doubts=answers.waiting_by_field(db, (*answers.REVIEWS, *answers.ESSAYS))[exam],
        regrading=backlog(db)["assembly"],
        obstacles=list(exams.obstacles(db, exam)),
        closing=actions.closings(db).get(exam),
        history=actions.of_exam(db, exam),
    )


@pages.post("/exam/close")
def close() -> Response:
    exam, reason = request.args["exam"], request.form.get("reason", "")
    return site.done(site.run(lambda desk: exams.close(desk, exam, reason)), "exams.page", exam=exam)


@pages.get("/exam/pack.zip")
@access.admin_only
def download() -> Response:
    content = zipped(site.pack(request.args["exam"]).files)
    return send_file(io.BytesIO(content), as_attachment=True, download_name="pack.zip")


@pages.post("/exam/upload")
@access.admin_only
def upload() -> Response:
    old, table, file = site.pack(request.args["exam"]), request.form["table"], request.files["file"]
    name = file.filename or table
    if table not in TABLES:
        abort(400)
    try:
        with pdfium.lock:
            new = parse_pack({**old.files, table: as_csv(table, file.read(), TABLES[table])})
        if table == "key.csv":
            check_key_words(new, exhibits.words, table)
    except PackError as error:
        raise RefusedError(f"{name}: {str(error).removeprefix(f'{table}: ')}. Nothing was changed.") from error
    for stale in list(_uploads)[: 1 - UPLOADS_KEPT]:
        _uploads.pop(stale, None)
    _uploads[ticket := secrets.token_urlsafe()] = Upload(table, name, old, new)
    return redirect(url_for("exams.preview", ticket=ticket), 303)


@pages.get("/uploads/<ticket>")
@access.admin_only
def preview(ticket: str) -> str:
    waiting, db = _upload(ticket), site.db()
    return render_template(
        "upload.html",
        upload=waiting,
        what=TITLES[waiting.table],
        rows=list(changes.key_changes(db, waiting.old, waiting.new)),
        scores=waiting.table != "roster.csv" and changes.score_changes(db, waiting.new),
        roster=waiting.table == "roster.csv" and changes.roster_changes(db, waiting.old, waiting.new),
    )


@pages.post("/uploads/<ticket>")
@access.admin_only
def adopt(ticket: str) -> Response:
    waiting = _upload(ticket)
    exam, files = waiting.new.exam.id, {waiting.table: waiting.new.files[waiting.table]}
    summary = f"Took the {TITLES[waiting.table]} of {exam} from {waiting.file}"
    action = site.run(lambda desk: exams.amend(desk, exam, files, summary))
    _uploads.pop(ticket, None)
    site.await_exams()
    return site.done(action, "exams.page", exam=exam)


def _upload(ticket: str) -> Upload:
    waiting = _uploads.get(ticket)
    if waiting is None or site.pack(waiting.old.exam.id) != waiting.old:
        abort(410, "This upload is out of date, and was not used. Upload the file again.")
    return waiting
