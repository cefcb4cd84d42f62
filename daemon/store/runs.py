"""Runs, and the pages that they are cut from."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from daemon.order import is_same_feed
from daemon.reading import RECORD_JSON
from daemon.store import Database, actions
from pipeline.assembly import Page, Position, Run
from pipeline.records import Fault

_FAULTS_JSON = TypeAdapter(tuple[Fault, ...])
_PAGE_COLUMNS = "frame, half, name, number, spread, model, by_time, since_last, frames, run"


@dataclass(frozen=True)
class Stretch:
    """Part of a stream. In its positions, `scan` is the file's place, so that they sort in the stream's order."""

    pages: list[Page]  # as read
    runs: dict[int, Run]  # as last cut


def start_before(db: Database, stream: str, position: Position, pages: int) -> Position | None:
    """The page that lies so many pages back, unless the stream starts later."""
    row = db.execute(
        """
        select place, frame, half from scans cross join pages on scan = id
        where stream = ? and place <= ? and (place, frame, half) < (?, ?, ?)
        order by place desc, id desc, frame desc, half desc limit 1 offset ?""",
        [stream, position.scan, *position, pages - 1],
    ).fetchone()
    return Position(*row) if row else None


def stretch(db: Database, stream: str, start: Position, end: int) -> Stretch:
    """Cutting needs no readings, and they are most of a record's size."""
    rows = db.query(
        f"""
        select place as scan, {_PAGE_COLUMNS}, json_remove(record, '$.readings', '$.placement') as record
        from scans cross join pages on pages.scan = id
        where stream = ? and place >= ? and place < ? and (place, frame, half) >= (?, ?, ?)
        order by place, frame, half""",
        [stream, start.scan, end, *start],
    )
    pages = [(_page(row), row["run"]) for row in rows]
    return Stretch([replace(page, number=page.record.page) for page, _ in pages], _runs(db, pages))


def numbers_before(db: Database, stream: str, exam: str, position: Position) -> list[frozenset[int]]:
    """The sets of page numbers that runs have, since the stream last paused."""
    query = """
        select distinct json_group_array(distinct number) from scans cross join pages on scan = id
        where stream = :stream and place <= :scan and (place, frame, half) < (:scan, :frame, :half) and exam = :exam
            and place >= coalesce((
                select place from scans where stream = :stream and place <= :scan and not follows
                order by place desc limit 1), 0)
        group by +run"""
    rows = db.execute(query, {"stream": stream, "exam": exam, **position._asdict()})
    return [frozenset(json.loads(numbers)) for (numbers,) in rows]


def is_cut_from(db: Database, stream: str, place: int) -> bool:
    query = """
        select 1 from scans cross join pages on scan = id
        where stream = ? and place >= ? and +run is not null limit 1"""
    return db.execute(query, [stream, place]).fetchone() is not None


def add(db: Database, run: Run, scan_at: Mapping[int, int]) -> None:
    faults = _FAULTS_JSON.dump_json(run.faults).decode()
    added = db.execute("insert into runs (exam, copy, faults) values (?, ?, ?)", [run.exam, run.copy, faults]).lastrowid
    db.conn.executemany(
        "update pages set run = ?, number = ? where scan = ? and frame = ? and half = ?",
        [(added, page.number, scan_at[page.position.scan], *page.position[1:]) for page in run.pages],
    )


def remove(db: Database, run: int) -> None:
    db.execute("update tests set stale = 1 where id in (select test from pages where run = ?)", [run])
    db.execute("update pages set run = null where run = ?", [run])
    db.execute("delete from runs where id = ?", [run])


def load(db: Database, run: int) -> Run:
    return _runs(db, [(page, run) for page, _ in pages_of(db, "run", run)])[run]


def pages_of(db: Database, column: str, value: object) -> list[tuple[Page, bool]]:
    """Those of a run or a test, with people's decisions, and whether each is used."""
    query = f"""
        select scan, {_PAGE_COLUMNS}, used, record from pages join scans on id = scan
        where {column} = ? order by place, frame, half"""
    decided = actions.on_pages(db, column, value)
    pages = ((_page(row), bool(row["used"])) for row in db.query(query, [value]))
    return [(replace(page, decisions=tuple(decided[page.position])), used) for page, used in pages]


def ungrouped(db: Database, count: int) -> set[int]:
    query = "select distinct run from pages indexed by pages_to_group where run is not null and test is null limit ?"
    return {run for (run,) in db.execute(query, [count])}


def of_tests(db: Database, tests: Collection[str]) -> set[int]:
    query = "select distinct run from pages where test = ? and +run is not null"
    return {run for test in tests for (run,) in db.execute(query, [test])}


def of_copy(db: Database, exam: str | None, copy: str | None) -> set[int]:
    query = "select id from runs where exam = ? and copy = ? and exists (select 1 from pages where run = runs.id)"
    return {run for (run,) in db.execute(query, [exam, copy])}


def _page(row: Mapping[str, Any]) -> Page:
    position = Position(row["scan"], row["frame"], row["half"])
    record = RECORD_JSON.validate_json(row["record"])
    page = partial(Page, position, row["name"], record, row["number"], bool(row["spread"]), row["model"])
    return page(by_time=bool(row["by_time"]), same_feed=is_same_feed(row["since_last"], row["frames"]))


def _runs(db: Database, pages: Iterable[tuple[Page, int | None]]) -> dict[int, Run]:
    members: dict[int, list[Page]] = defaultdict(list)
    for page, run in pages:
        if run is not None:
            members[run].append(page)
    runs = {}
    for run, own in members.items():
        exam, copy, faults = db.execute("select exam, copy, faults from runs where id = ?", [run]).fetchone()
        runs[run] = Run(exam, tuple(own), copy, _FAULTS_JSON.validate_json(faults))
    return runs
