"""The box's pages. Requests run in threads of their own and only read; changes go to the main loop as errands."""

import sqlite3
from typing import Any

from flask import Flask, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from daemon import access, apps
from daemon.box import Box
from daemon.desk import OvertakenError
from daemon.exhibits import pages as exhibits
from daemon.reports import pages as reports
from daemon.store import actions, papers
from daemon.web import (
    accounts,
    archiving,
    batches,
    exams,
    gallery,
    history,
    repair,
    review,
    scanner,
    site,
    status,
    tests,
    zoning,
)
from pipeline.errors import GradeboxError

# What a refused form shows again, so that nobody types it twice.
KEPT_INPUT = ("candidate", "reason", "name", "expected")


def create_app(box: Box) -> Flask:
    app = apps.create_app(box.config, box.health)
    app.extensions["box"] = box
    for module in (accounts, archiving, batches, exams, gallery, history, repair, review, scanner, status, tests):
        app.register_blueprint(module.pages)
    app.register_blueprint(reports.blueprint(box.folder.root, "base.html"))
    app.register_blueprint(exhibits.blueprint(site.exhibit))
    zoning.mount(app)
    app.teardown_request(site.let_go)
    app.context_processor(_frame)
    app.jinja_env.filters.update(label=papers.label)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    for error in (GradeboxError, HTTPException, sqlite3.OperationalError):
        app.register_error_handler(error, _refusal)
    return app


def _frame() -> dict[str, Any]:
    """What every page shows round its content."""
    frame: dict[str, Any] = {"device": site.box().config.device}
    if access.account() and not g.get("has_failed"):
        frame |= {"waiting": status.open_work(site.db()), "done": actions.get(site.db(), site.number("done"))}
    return frame


def _refusal(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        text, code = error.description or error.name, error.code or 500
    elif isinstance(error, GradeboxError):
        text, code = str(error), 409 if isinstance(error, OvertakenError) else 422
    else:
        text, code, g.has_failed = f"The box's database cannot be used just now ({error}). Nothing was done.", 503, True
    if request.is_json:
        return {"error": text}, code
    if request.method == "POST" and code in (409, 422) and (back := site.came_from()):
        flash(text[:1000], "refusal")
        for name in filter(request.form.get, KEPT_INPUT):
            flash(request.form[name][:200], name)
        return redirect(back, 303)
    return render_template("refusal.html", text=text, code=code), code
