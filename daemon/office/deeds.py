"""What an admin can do on the office's pages."""

import io
from collections.abc import Callable
from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug import Response

from daemon import access, pdfium
from daemon.office import settling
from daemon.office.store import OfficeFolder, boxes, exams, rejects, tests
from daemon.store import Database
from pipeline.errors import ConfigError, GradeboxError
from pipeline.pack import read_pack


def blueprint(folder: OfficeFolder) -> Blueprint:
    pages = Blueprint("do", __name__, url_prefix="/do")

    def deed(then: str) -> Callable[[Callable[[Database, str], str]], None]:
        """Makes a route of a function that changes something and says what. It is done whole or not at all."""

        def register(change: Callable[[Database, str], str]) -> None:
            @access.admin_only
            def view() -> Response:
                signed_in = access.account()
                assert signed_in
                try:
                    with folder.change() as db:
                        outcome = change(db, signed_in.name)
                    flash(outcome[:500], "news")
                except GradeboxError as error:
                    flash(f"Nothing was changed: {str(error)[:500]}.", "refusal")
                where: dict[str, Any] = {"id": request.form["exam"]} if then == "exam" else {}
                return redirect(url_for(f"office.{then}", **where), 303)

            pages.add_url_rule(f"/{change.__name__}", change.__name__, view, methods=["POST"])

        return register

    def named(db: Database) -> tests.Held:
        test = settling.find(db, request.form["device"], request.form["test"])
        if test.seal != request.form["seal"]:
            raise ConfigError("the test has changed meanwhile; look at it again")
        return test

    def uploaded() -> dict[str, bytes]:
        return {name: file.read() for name, file in request.files.items() if file.filename}

    def audience() -> list[str]:
        return [device for device in request.form.getlist("to") if device]

    @deed("to_settle")
    def keep(db: Database, by: str) -> str:
        settling.keep(db, by, test := named(db))
        return f"Candidate {test.candidate} now has the test from {test.device}."

    @deed("to_settle")
    def prefer(db: Database, by: str) -> str:
        settled, left = settling.prefer(db, by, request.form["spare"], request.form["dead"])
        return f"Settled: {settled:,}. Left for you to compare, since the two tests differ: {left:,}."

    @deed("to_settle")
    def accept(db: Database, by: str) -> str:
        settling.accept(db, by, named(db))
        return "The test is accepted as it stands."

    @deed("to_settle")
    def set_aside(db: Database, by: str) -> str:
        settling.set_aside(db, by, named(db))
        return "The test is set aside."

    @deed("to_settle")
    def bring_back(db: Database, by: str) -> str:
        settling.bring_back(db, by, (test := named(db)).device, test.id)
        return "The test counts again."

    @deed("overview")
    def resend(db: Database, by: str) -> str:
        settling.ask_for_all(db, by, audience() or boxes.names(db))
        return "Asked for every result again."

    @deed("log")
    def clear_rejects(db: Database, _by: str) -> str:
        rejects.clear(db)
        return "The list of malformed messages is cleared."

    @deed("overview")
    def publish(db: Database, by: str) -> str:
        files = uploaded()
        with pdfium.lock:
            pack = read_pack(io.BytesIO(files.get("pack", b"")))
            exams.publish(db, by, pack, [files["stand_in"]] if "stand_in" in files else (), audience())
        return f"Published {pack.exam.id}. {exams.describe(db, pack.exam.id)}"

    @deed("exam")
    def amend(db: Database, by: str) -> str:
        with pdfium.lock:
            tables = {name: content for name, content in uploaded().items() if name in ("key", "grades", "roster")}
            exams.amend(db, by, request.form["exam"], tables)
        return "Replaced. Scores and lists follow it from now on."

    @deed("exam")
    def release(db: Database, by: str) -> str:
        what = request.form["what"]
        exams.release(db, by, request.form["exam"], exams.Released(what == "blank", what == "key"), audience())
        return f"The {what} is released."

    return pages
