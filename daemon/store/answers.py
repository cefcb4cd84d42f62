"""An index of all answers, for the queues and the gallery."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from daemon.store import Database


class Waits(IntEnum):
    """Stored. Lower ones are dealt out first."""

    NO = 0
    DECISIVE = 1  # a doubt that can change the score
    DOUBT = 2
    ESSAY = 3
    BLANK = 4  # an underline whose words the blank lacks; no person can settle it


REVIEWS, ESSAYS, WORDLESS = (Waits.DECISIVE, Waits.DOUBT), (Waits.ESSAY,), (Waits.BLANK,)


class Entry(NamedTuple):
    field: str
    value: object
    confidence: float
    waits: Waits


class Place(NamedTuple):
    test: str
    field: str


def replace(db: Database, test: str, entries: Iterable[Entry]) -> None:
    serial, exam = db.execute("select serial, exam from tests where id = ?", [test]).fetchone()
    db.execute("delete from answers where test = ?", [serial])
    rows = [(serial, each.field, exam, json.dumps(each.value), each.confidence, each.waits) for each in entries]
    db.conn.executemany("insert into answers values (?, ?, ?, ?, ?, ?)", rows)


def waiting(db: Database, kinds: Sequence[Waits], count: int, question: tuple[str, str] | None = None) -> list[Place]:
    """One question after another, since that is quickest to judge. `question` is an exam and a field."""
    query = f"""
        select id, field from answers indexed by answers_waiting cross join tests on serial = test
        where waits and waits = ? {"and answers.exam = ? and field = ?" if question else ""}
        order by answers.exam, field, test limit ?"""
    return [Place(*row) for kind in kinds for row in db.execute(query, [kind, *(question or ()), count])][:count]


def count_waiting(db: Database, kinds: Sequence[Waits], question: tuple[str, str] | None = None) -> int:
    query = f"select count(*) from answers where waits and waits = ? {'and exam = ? and field = ?' if question else ''}"
    return sum(db.execute(query, [kind, *(question or ())]).fetchone()[0] for kind in kinds)


def waiting_by_field(db: Database, kinds: Sequence[Waits]) -> dict[str, dict[str, int]]:
    """By exam, then by field."""
    counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    query = "select exam, field, count(*) from answers where waits and waits = ? group by exam, field"
    for exam, field, count in (row for kind in kinds for row in db.execute(query, [kind])):
        counts[exam][field] += count
    return counts


def readings(db: Database, exam: str, field: str, count: int, skip: int = 0) -> list[tuple[str, int]]:
    """The commonest values, as JSON, each with how often it was given."""
    query = """
        select value, count(*) from answers where exam = ? and field = ?
        group by value order by 2 desc, value limit ? offset ?"""
    return db.execute(query, [exam, field, count, skip]).fetchall()


def count_read_as(db: Database, exam: str, field: str, value: str) -> int:
    query = "select count(*) from answers where exam = ? and field = ? and value = ?"
    return int(db.execute(query, [exam, field, value]).fetchone()[0])


def read_as(db: Database, exam: str, field: str, value: str, count: int, skip: int = 0) -> list[tuple[str, bool]]:
    """The tests that give this value, the least sure first, and whether each still waits."""
    query = """
        select id, waits > 0 from (
            select test as own from answers where exam = :exam and field = :field and value = :value
            order by confidence, test limit :count offset :skip
        ) cross join answers on (test, field) = (own, :field) cross join tests on serial = own
        order by confidence, own"""
    return db.execute(query, {"exam": exam, "field": field, "value": value, "count": count, "skip": skip}).fetchall()
