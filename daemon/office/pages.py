"""The office's pages. Anyone who is signed in may look, and an admin may decide."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, abort, flash, redirect, render_template, request, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from daemon import access, pdfium
from daemon.config import Connection
from daemon.editor import Editor
from daemon.health import Health
from daemon.office import appeals, settling
from daemon.office.fleet import Verdict, fleet
from daemon.office.store import OfficeFolder, archives, boxes, candidates, exams, rejects, tests
from daemon.reports import pages as reports
from daemon.store import Database
from daemon.sync.reporting import VERSION
from pipeline.errors import ConfigError, GradeboxError, PackError
from pipeline.limits import MAX_PACK_BYTES
from pipeline.pack import load_pack
from pipeline.reports.marking import text_of
from pipeline.reports.sheets import write_csv

ROWS = 100
# The box's pages, whose style sheets, scripts and macros these share.
WEB = Path(__file__).parents[1] / "web"


def create_app(config: Connection, health: Health) -> Flask:
    folder = OfficeFolder(config.data.absolute())
    app = Flask(__name__, static_folder=WEB / "static", template_folder=WEB / "templates")
    app.config["MAX_CONTENT_LENGTH"] = MAX_PACK_BYTES
    access.install(app, config, own_csrf=["editor"])
    app.register_blueprint(_views(folder, health))
    app.register_blueprint(_deeds(folder))
    app.register_blueprint(reports.blueprint(folder.root, "office/base.html"))
    appeals.mount(app, folder)
    editor = Editor().blueprint()
    editor.before_request(access.require_admin)
    app.register_blueprint(editor, url_prefix="/editor")
    app.jinja_env.globals.update(version=VERSION, text_of=text_of)
    app.jinja_env.filters["number"] = lambda value: "–" if value is None else f"{value:,}"  # noqa: RUF001

    @app.get("/healthz")
    @access.public
    def healthz() -> tuple[str, int]:
        return ("ok\n", 200) if health.at_work else ("not at work\n", 503)

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[str, int]:
        return render_template("office/error.html", error=error), error.code or 500

    return app


def _views(folder: OfficeFolder, health: Health) -> Blueprint:
    pages = Blueprint("office", __name__, "static", "/office", "templates")

    @contextmanager
    def snapshot() -> Iterator[Database]:
        with folder.read() as db, db.atomic():
            yield db

    @pages.get("/")
    def overview() -> str:
        with snapshot() as db:
            found = fleet(db)
        alarm = next(iter(health.alarms.values()), None)
        verdict = Verdict("bad", alarm.title, alarm.detail) if alarm else found.verdict
        return render_template("office/fleet.html", fleet=found, verdict=verdict)

    @pages.get("/box")
    def box() -> str:
        device = request.args.get("name", "")
        with snapshot() as db:
            found = next((box for box in fleet(db).boxes if box.device == device), None) or abort(404, "No such box.")
            query = "indexed by tests_overridden where device = ? and overrides != '[]' order by serial desc limit ?"
            overridden = tests.select(db, query, [device, ROWS])
            query = """
                where device = ?1 and forgotten and status != 'withdrawn'
                    and id not in (select test from archived where device = ?1) limit ?2"""
            lost, shelved = tests.select(db, query, [device, ROWS]), archives.select(db, "device", device)
        return render_template("office/box.html", box=found, overridden=overridden, forgotten=lost, archives=shelved)

    @pages.get("/exam")
    def exam() -> str:
        name = request.args.get("id", "")
        with snapshot() as db:
            whole = fleet(db)
            found = next((exam for exam in whole.exams if exam.id == name), None) or abort(404, "No such exam.")
            kinds = ("missing", *candidates.UNEXPECTED) if found.roster is not None else ()
            return render_template(
                "office/exam.html",
                exam=found,
                listed={kind: candidates.standing(db, name, kind, ROWS) for kind in kinds},
                reasons=candidates.UNEXPECTED,
                sending=exams.describe(db, name),
                has_key=bool(exams.files(db, name, ["key.csv"])),
                deliveries=[(box, o) for box in whole.active for o in exams.offers(db, box.device) if o.exam == name],
                boxes=whole.active,
                archives=archives.select(db, "exam", name),
            )

    @pages.get("/exam/roster.csv")
    def roster() -> Response:
        """Everyone who is missing or unexpected."""
        with snapshot() as db, io.BytesIO() as file:
            kinds, name = ("missing", "duplicate", *candidates.UNEXPECTED), request.args.get("id", "")
            found = [tuple(row.values()) for kind in kinds for row in candidates.standing(db, name, kind)]
            write_csv(iter([("candidate", "standing", "centre", "found_at"), *found]), file)
            return Response(file.getvalue(), mimetype="text/csv", headers={"Content-Disposition": "attachment"})

    @pages.get("/settle")
    def to_settle() -> str:
        with snapshot() as db:
            groups = [
                [(test, settling.result_of(db, test)) for test in rivals] for rivals in settling.duplicates(db, ROWS)
            ]
            return render_template(
                "office/settle.html",
                duplicates=[(group, *settling.differences(group[0][1], group[1][1])) for group in groups],
                pairs=sorted({tuple(sorted(test.device for test, _ in group[:2])) for group in groups}),
                conflicts=tests.select(db, "where conflict is not null limit ?", [ROWS]),
                aside=tests.select(db, "indexed by tests_aside where aside limit ?", [ROWS]),
            )

    @pages.get("/log")
    def log() -> str:
        with snapshot() as db:
            deeds = list(db.query("select * from deeds order by id desc limit ?", [ROWS]))
            return render_template("office/log.html", deeds=deeds, rejects=rejects.latest(db, ROWS))

    return pages


def _deeds(folder: OfficeFolder) -> Blueprint:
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
                    flash(outcome[:500], "good")
                except GradeboxError as error:
                    flash(f"Nothing was changed: {str(error)[:500]}.", "bad")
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
        with tempfile.NamedTemporaryFile(dir=folder.root) as archive, pdfium.lock:
            archive.write(files.get("pack", b""))
            archive.flush()
            try:
                pack = load_pack(Path(archive.name))
            except PackError as error:
                raise PackError(str(error).removeprefix(f"{archive.name}: ")) from error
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
