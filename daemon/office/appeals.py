"""The office's pages of single tests. Where an archive holds the test, they show its scans and history too."""

from dataclasses import replace
from functools import lru_cache

from flask import Blueprint, Flask, abort, g, render_template, request

from daemon import pdfium
from daemon.exhibits import Exhibit
from daemon.exhibits import pages as exhibits
from daemon.folder import DataFolder
from daemon.office.store import OfficeFolder, archives, exams, tests
from daemon.office.store.tests import Held
from daemon.reports.sources import OfficeSource
from daemon.store import Database, open_to_read, papers
from daemon.store import exams as box_exams
from pipeline.errors import PackError
from pipeline.pack import KEY_FILES, TABLES, Pack, parse_pack
from pipeline.results import Result

ROWS = 100
PACKS_KEPT = 4
_SERIAL = f"<int(max={1 << 62}):serial>"


def mount(app: Flask, folder: OfficeFolder) -> None:
    pages = Blueprint("appeals", __name__)

    @pages.get("/tests")
    def index() -> str:
        wanted = request.args.get("q", "").strip()
        with folder.read() as db:
            found = tests.search(db, wanted, ROWS)
            rows = [(test, archives.of_test(db, test.device, test.id)) for test in found]
        return render_template("office/tests.html", wanted=wanted, rows=rows)

    @pages.get(f"/tests/{_SERIAL}")
    def page(serial: int) -> str:
        with folder.read() as db:
            held = _held(db, str(serial))
            return render_template(
                "office/test.html",
                held=held,
                result=OfficeSource(db).one(serial),
                shelved=archives.of_test(db, held.device, held.id),
                exhibit=_exhibit(folder, db, held),
                revisions=tests.revisions(db, held),
            )

    def find(serial: str) -> Exhibit:
        with folder.read() as db:
            return _exhibit(folder, db, _held(db, serial)) or abort(404, "No archive holds this test.")

    app.register_blueprint(pages)
    app.register_blueprint(exhibits.blueprint(find))
    app.teardown_request(_let_go)


def _let_go(_error: BaseException | None) -> None:
    if "archive" in g:
        g.pop("archive").close()


def _held(db: Database, serial: str) -> Held:
    return next(iter(tests.select(db, "where serial = ?", [serial])), None) or abort(404, "There is no such test.")


def _exhibit(folder: OfficeFolder, db: Database, held: Held) -> Exhibit | None:
    """The office's current result, scored by the office's key, on the archive's scans."""
    if (shelved := archives.of_test(db, held.device, held.id)) is None:
        return None
    place, result = folder.archive(shelved.name), OfficeSource(db).one(held.serial or 0)
    g.archive = open_to_read(place.database)
    paper = papers.get(g.archive, held.id) or abort(404, "The archive has lost this test.")
    same_scans = _sources(paper.result) == _sources(result)  # or readings would be drawn on pages they are not from
    paper = replace(paper, result=result, used=paper.used if same_scans else ())
    tables = tuple(exams.files(db, paper.exam, list(TABLES)).items()) if paper.exam else ()
    pack = _pack(place, paper.exam, tables) if paper.exam else None
    return Exhibit(str(held.serial), paper, {pack.exam.id: pack} if pack else {}, g.archive, place)


def _sources(result: Result) -> list[tuple[object, ...]]:
    return [(page["page"], page["file"], page["frame"], page.get("replaced")) for page in result.get("pages", ())]


@lru_cache(PACKS_KEPT)
def _pack(place: DataFolder, exam: str, tables: tuple[tuple[str, bytes], ...]) -> Pack | None:
    """The blank that the box read with. The office's key wins, with its grade bands."""
    with open_to_read(place.database) as db, pdfium.lock:
        own, office = box_exams.files(db, exam), dict(tables)
        if "key.csv" in office:
            own = {name: content for name, content in own.items() if name not in KEY_FILES}
        try:
            return parse_pack(own | office)
        except PackError:  # it was read with other fields than the office's key has
            return None
