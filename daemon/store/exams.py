"""The latest pack of every exam that was ever loaded, so that its results can always be derived again."""

import json
from collections.abc import Mapping

from daemon.store import Database, pages, tests
from pipeline.assembly import Booklet
from pipeline.errors import PackError
from pipeline.exam import EssayField
from pipeline.pack import KEY_FILES, Pack, parse_pack
from pipeline.reports.marking import Rubric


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
        if (old_files := files(db, exam)) != booklet.pack.files:
            _replace_files(db, exam, booklet.pack.files)
            if same_form:
                _regrade(db, old_files, booklet.pack)
    if has_new_form:
        pages.read_unplaced_again(db)


def _regrade(db: Database, old_files: Mapping[str, bytes], pack: Pack) -> None:
    """A roster decides only ids that are read from fields. A key decides scores, and how urgent a doubt is."""
    exam = pack.exam
    try:
        old = Rubric.of(old_files)
    except PackError:  # an upgrade may refuse them, and that may be why there are new ones
        old = None
    if old is None or (exam.candidate and exam.candidate.fields and old.entrants.keys() != pack.entrants.keys()):
        tests.outdate_all(db, exam.id, tests.Stale.RESULT)
    elif any(old_files.get(name) != pack.files.get(name) for name in KEY_FILES):
        read = (field.id for field in exam.fields if not isinstance(field, EssayField))
        changed = [name for name in read if (old.key or {}).get(name) != (pack.key or {}).get(name)]
        tests.outdate_doubtful(db, exam.id, changed)
        tests.outdate_all(db, exam.id, tests.Stale.SCORE)


def retired(db: Database) -> dict[str, Booklet]:
    """The exams that are no longer loaded."""
    rows = db.execute("select id, optional_pages from exams where not loaded").fetchall()
    return {exam: Booklet(parse_pack(files(db, exam)), frozenset(json.loads(optional))) for exam, optional in rows}


def files(db: Database, exam: str) -> dict[str, bytes]:
    return dict(db.execute("select name, content from exam_files where exam = ?", [exam]))


def _replace_files(db: Database, exam: str, contents: Mapping[str, bytes]) -> None:
    db.execute("delete from exam_files where exam = ?", [exam])
    db.conn.executemany("insert into exam_files values (?, ?, ?)", [(exam, *file) for file in contents.items()])
