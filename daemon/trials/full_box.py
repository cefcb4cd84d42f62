"""A box that holds a whole exam's tests. Grading as many would take an hour, so a few are graded and then copied."""

import json
import uuid
from pathlib import Path
from typing import Any

from tqdm import tqdm

from daemon.folder import DataFolder
from daemon.store import Database, open_to_write
from daemon.trials.rig import Daemon, wait_for
from daemon.trials.stacks import ROUND, candidate, stack, write_files
from pipeline.pack import load_pack
from pipeline.simulator.sample import write_sample_pack

TESTS_PER_BATCH = 250

Row = dict[str, Any]


def full_box(folder: Path, tests: int) -> tuple[Daemon, list[bytes]]:
    """The daemon, not started, with its pack in `folder`/exam, and the pages that it has graded."""
    exam = write_sample_pack(folder / "exam")
    scanned = list(tqdm(stack(load_pack(exam), len(ROUND), 1), "Simulating", len(ROUND), leave=False, disable=None))
    roster = ["candidate", *map(candidate, range(tests)), *filter(None, (each.candidate for each in scanned))]
    (exam / "roster.csv").write_text("\n".join(roster))
    pages = [page for booklet in scanned for page in booklet.pages]
    with Daemon(folder, exams=[exam]) as daemon:
        write_files(daemon.inbox, pages, len(pages))
        wait_for("the first results", lambda: daemon.is_done_with(len(ROUND)))
    with open_to_write(DataFolder(daemon.data).database) as db, db.atomic():
        originals = list(db.query("select * from tests where status != 'withdrawn'"))
        for number in tqdm(range(tests - len(originals)), "Storing", unit="test", leave=False, disable=None):
            _copy(db, originals[number % len(originals)], number)
    return daemon, pages


def _copy(db: Database, old: Row, number: int) -> None:
    """With all its rows, under a new id and candidate."""
    test, batch = uuid.uuid4().hex, f"room {number // TESTS_PER_BATCH + 1}"
    names = {old["id"]: test, old["id"][:12]: test[:12], old["candidate"]: candidate(number)}

    def copy(table: str, where: str, value: object, **changes: Any) -> int | None:
        for row in list(db.query(f"select * from {table} where {where} = ?", [value])):
            values = [_renamed(cell, names) for cell in (row | changes).values()]
            added = db.execute(f"insert into {table} values ({', '.join('?' * len(values))})", values).lastrowid
        return added

    leaves = json.loads(old["layout"])
    scan = copy("scans", "id", leaves[0][0], id=None, stream=batch, place=number, path=b"", digests=b"")
    result = copy("results", "id", old["result"], id=None)
    copy("outbox", "result", old["result"], result=result)
    layout = json.dumps([[scan, *leaf[1:]] for leaf in leaves])
    copy("tests", "id", old["id"], serial=result, result=result, batch=batch, layout=layout)
    for (run,) in db.execute("select distinct run from pages where test = ?", [old["id"]]).fetchall():
        copy("pages", "run", run, scan=scan, run=copy("runs", "id", run, id=None))
    query = "insert into answers select ?, field, exam, value, confidence, waits from answers where test = ?"
    db.execute(query, [result, old["serial"]])


def _renamed(cell: Any, names: dict[str, str]) -> Any:
    for old, new in names.items():
        cell = cell.replace(old, new) if old and isinstance(cell, str) else cell
    return cell
