"""Batches: their counts against what is expected, named runs, and voiding one."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from daemon import access
from daemon.desk import RefusedError, exams, repairs
from daemon.names import natural_key
from daemon.store import batches
from daemon.web import site

ROWS = 100
MOST_EXPECTED = 10**7

pages = Blueprint("batches", __name__)


@pages.get("/batches")
def index() -> str:
    db, skip = site.db(), site.number("skip")
    running = {name: stream for stream, name in batches.running(db).items()}
    found = sorted(
        batches.tallies(db)[1].items(),
        key=lambda each: (each[0] not in running, not each[1].lacking, natural_key(each[0])),
    )
    onward = len(found) > skip + ROWS and skip + ROWS
    return render_template("batches.html", found=found[skip : skip + ROWS], running=running, onward=onward)


@pages.post("/batches")
def change() -> Response:
    name, expected = request.form["name"].strip(), request.form.get("expected", "").strip()
    stream = request.form.get("folder", "").strip().strip("/") if "start" in request.form else None
    if expected and not (expected.isdecimal() and int(expected[:20]) <= MOST_EXPECTED):
        raise RefusedError("The expected count must be a whole number.")
    action = site.run(lambda desk: exams.set_batch(desk, name, int(expected) if expected else None, stream))
    return site.done(action, "batches.index")


@pages.post("/batches/end")
def end() -> Response:
    stream = request.form["folder"]
    return site.done(site.run(lambda desk: exams.end_batch(desk, stream)), "batches.index")


@pages.post("/batches/void")
@access.admin_only
def void() -> Response:
    name = request.form["batch"]
    return site.done(site.run(lambda desk: repairs.void_batch(desk, name)), "batches.index")
