"""Results for which no receipt has come, and what else the box must know to agree with the office."""

from daemon.store import Database
from daemon.sync.seals import Lineage, seal_of


def between(db: Database, after: int, last: int, count: int) -> list[tuple[int, str, str]]:
    """Results in the order in which they were stored: each one's number, its test and its JSON."""
    query = """
        select result, outbox.test, body from outbox join results on id = result
        where result > ? and result <= ? order by result limit ?"""
    return db.execute(query, [after, last, count]).fetchall()


def clear(db: Database, test: str, revision: int) -> bool:
    return bool(db.execute("delete from outbox where test = ? and revision = ?", [test, revision]).rowcount)


def size(db: Database) -> int:
    return int(db.execute("select count(*) from outbox").fetchone()[0])


def refill(db: Database) -> None:
    """Puts every test's latest revision back, withdrawn ones too."""
    db.execute("insert or ignore into outbox (result, test, revision) select result, id, revision from tests")


def lineage(db: Database, test: str, before: int) -> Lineage:
    """Of the test's result that has the number `before`."""
    bodies = db.execute("select body from results where test = ? and id < ? order by revision", [test, before])
    rejoined = db.execute("select seal from rejoined where test = ?", [test])
    return Lineage(tuple(seal_of(body.encode()) for (body,) in bodies), tuple(seal for (seal,) in rejoined))


def note_rejoined(db: Database, test: str, seal: str) -> None:
    db.execute("insert into rejoined values (?, ?)", [test, seal])


def seal_change(db: Database, after: int, last: int) -> int:
    """What the results in this range do to the XOR of the seals of all latest revisions."""
    query = """
        select (select body from results where test = touched.test and id <= :after order by revision desc limit 1),
            (select body from results where id = touched.newest)
        from (select test, max(id) as newest from results where id > :after and id <= :last group by +test) touched"""
    change = 0
    for bodies in db.execute(query, {"after": after, "last": last}):
        for body in filter(None, bodies):
            change ^= int(seal_of(body.encode()), 16)
    return change
