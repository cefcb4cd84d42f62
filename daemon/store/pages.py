"""Page records, and the queue of frames that wait to be read."""

from collections.abc import Iterable

from daemon.reading import RECORD_JSON
from daemon.store import Database, scans
from pipeline.assembly import Page
from pipeline.records import Kind


def queue(db: Database, scan: int, frames: Iterable[int]) -> None:
    db.conn.executemany("insert or ignore into unread values (?, ?)", [(scan, frame) for frame in frames])


def read_exam_again(db: Database, exam: str) -> None:
    db.execute("insert or ignore into unread select scan, frame from pages where exam = ?", [exam])


def read_unplaced_again(db: Database) -> None:
    """Not a frame with a page of an exam that is no longer loaded, which would then be unknown."""
    db.execute("""
        insert or ignore into unread
        select scan, frame from pages join scans on id = scan where unplaced and state = 'whole'
        except select scan, frame from pages where exam in (select id from exams where not loaded)""")


def next_unread(db: Database, count: int) -> list[tuple[int, int]]:
    return db.execute("select scan, frame from unread order by scan, frame limit ?", [count]).fetchall()


def take_from_queue(db: Database, scan: int, frame: int) -> bool:
    return bool(db.execute("delete from unread where scan = ? and frame = ?", [scan, frame]).rowcount)


def put(db: Database, page: Page) -> None:
    """A page that is read again stays in its run and test until the stream is cut again."""
    record = page.record
    unplaced = record.kind is not Kind.BLANK and record.placement is None
    db.execute(
        """
        insert into pages (scan, frame, half, spread, model, exam, unplaced, record) values (?, ?, ?, ?, ?, ?, ?, ?)
        on conflict do update set spread = excluded.spread, model = excluded.model, exam = excluded.exam,
            unplaced = excluded.unplaced, record = excluded.record""",
        [*page.position, page.spread, page.model, record.exam, unplaced, RECORD_JSON.dump_json(record).decode()],
    )
    if not page.spread:
        _delete(db, "scan = ? and frame = ? and half = 1", *page.position[:2])
    scans.cut_again(db, *page.position[:2])


def forget(db: Database, scan: int) -> None:
    db.execute("delete from unread where scan = ?", [scan])
    _delete(db, "scan = ?", scan)
    scans.cut_again(db, scan)


def hand_over(db: Database, giver: int, taker: int, first_frame: int) -> None:
    """Between two scans with the same content. The pages stay in their tests, with all that people decided of them."""
    for table in ("pages", "unread", "decisions"):
        db.execute(f"update {table} set scan = ? where scan = ? and frame >= ?", [taker, giver, first_frame])
    forget(db, giver)
    scans.cut_again(db, taker, first_frame)


def _delete(db: Database, where: str, *values: int) -> None:
    for (test,) in db.execute(f"delete from pages where {where} returning test", values).fetchall():
        db.execute("update tests set stale = 1 where id = ?", [test])
