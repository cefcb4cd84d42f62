"""The office's pages. Anyone who is signed in may look."""

import io

from flask import Blueprint, Flask, abort, render_template, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from daemon import access, apps
from daemon.config import Connection
from daemon.editor import Editor
from daemon.health import Health
from daemon.office import appeals, deeds, settling
from daemon.office.fleet import Verdict, fleet
from daemon.office.store import OfficeFolder, archives, candidates, exams, rejects, tests
from daemon.reports import pages as reports
from pipeline.reports.sheets import write_csv
from pipeline.results import text_of

ROWS = 100


def create_app(config: Connection, health: Health) -> Flask:
    folder = OfficeFolder(config.data.absolute())
    app = apps.create_app(config, health)
    app.register_blueprint(_views(folder, health))
    app.register_blueprint(deeds.blueprint(folder))
    app.register_blueprint(reports.blueprint(folder.root, "office/base.html"))
    appeals.mount(app, folder)
    editor = Editor().blueprint()
    editor.before_request(access.require_admin)
    app.register_blueprint(editor, url_prefix="/editor")
    app.jinja_env.globals.update(text_of=text_of)
    app.jinja_env.filters["number"] = lambda value: "–" if value is None else f"{value:,}"  # noqa: RUF001

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[str, int]:
        return render_template("office/error.html", error=error), error.code or 500

    return app


def _views(folder: OfficeFolder, health: Health) -> Blueprint:
    pages = Blueprint("office", __name__, "static", "/office", "templates")

    @pages.get("/")
    def overview() -> str:
        with folder.read() as db:
            found = fleet(db)
        alarm = next(iter(health.alarms.values()), None)
        verdict = Verdict("bad", alarm.title, alarm.detail) if alarm else found.verdict
        return render_template("office/fleet.html", fleet=found, verdict=verdict)

    @pages.get("/box")
    def box() -> str:
        device = request.args.get("name", "")
        with folder.read() as db:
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
        with folder.read() as db:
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
        with folder.read() as db, io.BytesIO() as file:
            kinds, name = ("missing", "duplicate", *candidates.UNEXPECTED), request.args.get("id", "")
            found = [tuple(row.values()) for kind in kinds for row in candidates.standing(db, name, kind)]
            write_csv(iter([("candidate", "standing", "centre", "found_at"), *found]), file)
            return Response(file.getvalue(), mimetype="text/csv", headers={"Content-Disposition": "attachment"})

    @pages.get("/settle")
    def to_settle() -> str:
        with folder.read() as db:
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
        with folder.read() as db:
            done = list(db.query("select * from deeds order by id desc limit ?", [ROWS]))
            return render_template("office/log.html", deeds=done, rejects=rejects.latest(db, ROWS))

    return pages
