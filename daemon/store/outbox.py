"""Results for which no receipt has come."""

from daemon.store import Database


def between(db: Database, after: int, last: int, count: int) -> list[tuple[int, str]]:
    """Results in the order in which they were stored: each one's number and its JSON."""
    query = """
        select result, body from outbox join results on id = result
        where result > ? and result <= ? order by result limit ?"""
    return db.execute(query, [after, last, count]).fetchall()


def clear(db: Database, test: str, revision: int) -> bool:
    return bool(db.execute("delete from outbox where test = ? and revision = ?", [test, revision]).rowcount)


def size(db: Database) -> int:
    return int(db.execute("select count(*) from outbox").fetchone()[0])
