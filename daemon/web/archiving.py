"""Delivering an exam as an archive, and purging it afterwards."""

from itertools import chain

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from daemon import access
from daemon.keeping import archive, purging, signing
from daemon.names import safe
from daemon.web import site

pages = Blueprint("archiving", __name__, url_prefix="/exam")
pages.before_request(access.require_admin)


@pages.get("/archive")
def page() -> str:
    exam, db, config = site.pack(request.args["exam"]).exam.id, site.db(), site.box().config
    going = purging.together(db, exam)
    return render_template(
        "archive.html",
        exam=exam,
        going=going,
        is_confirmed=purging.is_confirmed(db, going[0]),
        obstacles=list(purging.obstacles(db, config.inbox, going)),
        key=signing.fingerprint(signing.public_key(signing.key_of(config))),
    )


@pages.get("/archive.zip")
def download() -> Response:
    exam, config = request.args["exam"], site.box().config
    pieces = archive.archive(config, exam)
    response = Response(chain([next(pieces)], pieces), mimetype="application/zip")  # a refusal comes with the first
    name = safe(f"{config.device}_{exam}").encode("ascii", "ignore").decode()
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}_archive.zip")
    return response


@pages.post("/confirm")
def confirm() -> Response:
    exam, code = request.args["exam"], request.form["code"]
    site.run(lambda desk: purging.confirm(desk.db, [exam], code))
    flash(f"The office holds all of {exam}.", "news")
    return redirect(url_for("archiving.page", exam=exam), 303)


@pages.post("/purge")
def purge() -> Response:
    exams = {request.args["exam"], *request.form.getlist("with")}
    action = site.run(lambda desk: purging.purge(desk.db, desk.context.config.inbox, desk.who, exams))
    return site.done(action, "exams.page", exam=request.args["exam"])
