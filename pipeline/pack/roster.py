"""The roster: who is entered for an exam."""

from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.errors import PackError
from pipeline.pack.tables import ROUNDED, read_table

ROSTER_COLUMNS = ("candidate",)
YES, NO = {"yes", "y", "true", "1", "x", "absent"}, {"", "no", "n", "false", "0", "-", "present"}


@dataclass(frozen=True)
class Entrant:
    name: str = ""
    centre: str = ""
    absent: bool = False


def parse_roster(content: bytes, name: str = "roster.csv") -> dict[str, Entrant]:
    """By candidate id."""
    roster: dict[str, Entrant] = {}
    for line, row in read_table(name, content, ROSTER_COLUMNS):
        try:
            if row["candidate"] and roster.setdefault(row["candidate"], entrant := _entrant(row)) != entrant:
                raise ValueError(f"the candidate {row['candidate']} has an earlier row that differs")
        except ValueError as error:
            raise PackError(f"{name}: row {line}: {error}") from error
    if not roster:
        raise PackError(f"{name}: it lists no candidate")
    return roster


def refuse_rounded(candidate: str) -> None:
    if ROUNDED.fullmatch(candidate):
        raise ValueError(f"a spreadsheet has rounded the id to {candidate}; format the column as text")


def _entrant(row: Mapping[str, str]) -> Entrant:
    refuse_rounded(row["candidate"])
    absent = row.get("absent", "").casefold()
    if absent not in YES | NO:
        raise ValueError(f"absent: {row['absent']!r} is neither yes nor no")
    return Entrant(row.get("name", ""), row.get("centre") or row.get("center", ""), absent in YES)
