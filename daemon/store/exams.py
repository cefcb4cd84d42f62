"""The latest pack of every exam that was ever loaded, so that its results can always be derived again."""

import json
from collections.abc import Mapping

from daemon.store import Database, pages, tests
from pipeline.assembly import Booklet
from pipeline.errors import PackError
from pipeline.exam import EssayField
from pipeline.pack import Pack, parse_pack
from pipeline.pack.key import parse_key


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
    """Besides the score, a key decides only how urgent a doubt is, and whether an essay was marked too high."""
    changed = _changed_rows(old_files, pack)
    has_essay = any(isinstance(pack.exam.field_by_id[name], EssayField) for name in changed)
    if has_essay or old_files.get("roster.csv") != pack.files.get("roster.csv"):
        tests.outdate_all(db, pack.exam.id, tests.Stale.RESULT)
    else:
        tests.outdate_doubtful(db, pack.exam.id, changed)
        tests.outdate_all(db, pack.exam.id, tests.Stale.SCORE)


def _changed_rows(old_files: Mapping[str, bytes], pack: Pack) -> list[str]:
    """The fields whose row in the key is new, other or gone."""
    try:
        old = parse_key(old_files["key.csv"], pack.exam) if "key.csv" in old_files else {}
    except PackError:  # an upgrade may refuse it, and that may be why there is a new one
        return list(pack.exam.field_by_id)
    return [name for name in pack.exam.field_by_id if old.get(name) != (pack.key or {}).get(name)]


def retired(db: Database) -> dict[str, Booklet]:
    """The exams that are no longer loaded."""
    rows = db.execute("select id, optional_pages from exams where not loaded").fetchall()
    return {exam: Booklet(parse_pack(files(db, exam)), frozenset(json.loads(optional))) for exam, optional in rows}


def files(db: Database, exam: str) -> dict[str, bytes]:
    return dict(db.execute("select name, content from exam_files where exam = ?", [exam]))


def _replace_files(db: Database, exam: str, contents: Mapping[str, bytes]) -> None:
    db.execute("delete from exam_files where exam = ?", [exam])
    db.conn.executemany("insert into exam_files values (?, ?, ?)", [(exam, *file) for file in contents.items()])
