"""How each candidate stands: what the roster expects, against the tests that count."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from daemon.store import Database

UNEXPECTED = {
    "unlisted": "not on the roster",
    "absent": "marked absent",
    "elsewhere": "expected at another centre",
}


def folded(centre: str | None) -> str | None:
    """What the ways to type one name have in common."""
    return centre and " ".join(unicodedata.normalize("NFKC", centre).casefold().split())


def recount(db: Database, exam: str, candidate: str) -> None:
    db.execute(
        """
        insert into candidates (exam, candidate, tests, found_at)
        select :exam, :candidate, count(*), max(centre) from tests join boxes using (device)
        where exam = :exam and candidate = :candidate and not aside
        on conflict do update set tests = excluded.tests, found_at = excluded.found_at""",
        {"exam": exam, "candidate": candidate},
    )


def recount_box(db: Database, device: str) -> None:
    query = "select exam, candidate from tests where device = ? and candidate != ''"
    for exam, candidate in db.execute(query, [device]).fetchall():
        recount(db, exam, candidate)


def set_roster(db: Database, exam: str, entries: Iterable[tuple[str, str | None, bool]]) -> None:
    """Each entry is a candidate, their centre, and whether they are absent."""
    db.execute("update candidates set listed = null, centre = null where exam = ?", [exam])
    db.conn.executemany(
        """
        insert into candidates (exam, candidate, centre, listed) values (?, ?, ?, iif(?, 'absent', 'expected'))
        on conflict do update set listed = excluded.listed, centre = excluded.centre""",
        ((exam, *entry) for entry in entries),
    )


def totals(db: Database) -> dict[str, dict[str, int]]:
    """By exam and standing."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for exam, standing, count in db.execute("select exam, standing, candidates from standings where candidates"):
        found[exam][standing] = count
    return found


def standing(db: Database, exam: str, kind: str, limit: int = -1) -> list[dict[str, Any]]:
    query = """
        select candidate, standing, centre, found_at from candidates indexed by candidates_by_standing
        where exam = ? and standing = ? order by candidate limit ?"""
    return list(db.query(query, [exam, kind, limit]))
