"""The latest pack of every exam that was ever loaded, so that its results can always be derived again."""

import json
from collections.abc import Mapping

from daemon.store import Database, pages
from pipeline.assembly import Booklet
from pipeline.pack import parse_pack


def load(db: Database, booklets: Mapping[str, Booklet]) -> None:
    """Makes these the loaded exams, and queues the work that the change calls for."""
    before = {row["id"]: row for row in db.query("select id, version, loaded from exams")}
    db.execute("update exams set loaded = 0")
    has_new_form = False
    for exam, booklet in booklets.items():
        old = before.get(exam, {})
        same_form = old.get("version") == booklet.pack.version
        if not same_form:
            pages.read_exam_again(db, exam)
        has_new_form |= not (same_form and old["loaded"])
        row = {"id": exam, "version": booklet.pack.version, "loaded": True}
        db.table("exams").upsert(row | {"optional_pages": json.dumps(sorted(booklet.optional_pages))}, pk="id")
        if files(db, exam) != booklet.pack.files:
            _replace_files(db, exam, booklet.pack.files)
            if same_form:  # a new key or roster
                db.execute("update tests set stale = 1 where exam = ? and status != 'withdrawn'", [exam])
    if has_new_form:
        pages.read_unplaced_again(db)


def retired(db: Database) -> dict[str, Booklet]:
    """The exams that are no longer loaded."""
    rows = db.execute("select id, optional_pages from exams where not loaded").fetchall()
    return {exam: Booklet(parse_pack(files(db, exam)), frozenset(json.loads(optional))) for exam, optional in rows}


def files(db: Database, exam: str) -> dict[str, bytes]:
    return dict(db.execute("select name, content from exam_files where exam = ?", [exam]))


def _replace_files(db: Database, exam: str, contents: Mapping[str, bytes]) -> None:
    db.execute("delete from exam_files where exam = ?", [exam])
    db.conn.executemany("insert into exam_files values (?, ?, ?)", [(exam, *file) for file in contents.items()])
