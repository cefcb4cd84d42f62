"""Who did what and when, and the way to undo it."""

import sys

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from daemon import access
from daemon.store import actions
from daemon.web import site

ROWS = 60

pages = Blueprint("history", __name__)


@pages.get("/history")
def index() -> str:
    found = actions.latest(site.db(), ROWS, site.number("before", sys.maxsize))
    return render_template("history.html", history=found, more=len(found) == ROWS)


@pages.post(f"/undo/<int(max={site.LARGEST_NUMBER}):action>")
def undo(action: int) -> ResponseReturnValue:
    if (actions.get(site.db(), action) or abort(404, "There is nothing to undo.")).is_an_admins:
        access.require_admin()
    site.run(lambda desk: desk.undo(action))
    if request.is_json:
        return {}
    site.await_exams()
    return redirect(f"{site.came_from() or url_for('history.index') + '?'}&done={action}", 303)
