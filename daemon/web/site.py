"""What all of the box's pages need from a request."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import abort, current_app, g, redirect, request, url_for
from werkzeug import Response

from daemon import access
from daemon.box import Box
from daemon.desk import Desk
from daemon.exhibits import Exhibit
from daemon.store import Database, open_to_read, papers
from daemon.store.papers import Paper
from pipeline.exam import Field
from pipeline.pack import Pack

T = TypeVar("T")

LARGEST_NUMBER = 2**62  # within what SQLite takes


def box() -> Box:
    found: Box = current_app.extensions["box"]
    return found


def db() -> Database:
    """One moment's state, for the whole request or until it changes something."""
    if "db" not in g:
        g.db = open_to_read(box().folder.database)
        g.db.begin()
    found: Database = g.db
    return found


def let_go(_error: BaseException | None = None) -> None:
    if "db" in g:
        g.pop("db").close()


def run(work: Callable[[Desk], T]) -> T:
    """`work` runs in the main loop, where there is no request to look at."""
    let_go()
    return box().errands.run((access.account() or abort(401)).name, work)


def number(name: str, default: int = 0) -> int:
    return min(max(request.args.get(name, default, int), 0), LARGEST_NUMBER)


def came_from() -> str | None:
    """The page of this site that sent the request, without its news of an earlier one."""
    url = urlsplit(request.referrer or "")
    query = urlencode([pair for pair in parse_qsl(url.query, keep_blank_values=True) if pair[0] != "done"])
    return f"/{url.path.lstrip('/')}?{query}" if url.netloc == request.host else None


def done(action: int, endpoint: str, **values: Any) -> Response:
    """Goes on to a page that says what was done, and offers to undo it."""
    return redirect(url_for(endpoint, **values, done=action), 303)


def paper(test: str) -> Paper:
    return papers.get(db(), test) or abort(404, "There is no such test.")


def exhibit(test: str) -> Exhibit:
    return Exhibit(test, paper(test), box().health.packs, db(), box().folder)


def pack(exam: str | None) -> Pack:
    return box().health.packs.get(exam or "") or abort(404, "The box knows no such exam.")


def field(exam: str | None, name: str) -> Field:
    return pack(exam).exam.field_by_id.get(name) or abort(404, "The exam has no such field.")


def await_exams() -> None:
    """The loop loads amended exams right after its errands, so one more errand comes back after that."""
    run(lambda _: None)
