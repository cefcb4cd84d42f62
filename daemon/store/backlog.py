"""How much work waits, stage by stage."""

from daemon.store import Database

_QUERIES = {
    "files": "select count(*) from scans where state in ('seen', 'unfinished')",
    "pages": "select count(*) from unread",
    "assembly": """
        select (select count(*) from scans where uncut is not null and +state not in ('seen', 'unfinished'))
            + (select count(distinct run) from pages indexed by pages_to_group where run is not null and test is null)
            + (select count(*) from tests where stale)""",
    "filing": "select (select count(*) from tests where not filed) + (select count(*) from garbage)",
}


def backlog(db: Database) -> dict[str, int]:
    """Work moves from stage to stage, so one statement counts them all at one moment."""
    return next(db.query("select " + ", ".join(f"({query}) as {stage}" for stage, query in _QUERIES.items())))
