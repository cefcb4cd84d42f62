"""The office's exams, and what of each may go to which box. Nothing secret goes out until it is released."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from daemon.office.store import boxes, candidates, record
from daemon.store import Database
from daemon.sync.messages import Offer, Want
from pipeline.authoring.packing import zipped
from pipeline.errors import ConfigError, PackError
from pipeline.pack import KEY_FILES, TABLES, Pack, parse_pack
from pipeline.pack.tables import as_csv

EVERY_BOX = "*"


class Released(NamedTuple):
    blank: bool
    key: bool


def publish(db: Database, by: str, pack: Pack, stand_in: Sequence[bytes] = (), to: Sequence[str] = ()) -> None:
    """Stores a pack, or its next version. `stand_in` is the blank without its text, which may go out at once.

    A new exam is for every box unless `to` names some; later, `to` adds to them.
    """
    _check_words(pack)
    exam, before = pack.exam.id, files(db, pack.exam.id)
    same_blank = all(before.get(name) == pack.files[name] for name in pack.exam.blank)
    plain = _checked_stand_in(pack, stand_in) if stand_in else files(db, exam, stand_in=True) if same_blank else {}
    expected = sum(not entrant.absent for entrant in pack.entrants.values()) if pack.entrants else None
    row = {"id": exam, "title": pack.exam.title, "key_version": pack.key_version, "roster": expected}
    db.table("exams").upsert(row, pk="id")
    db.execute("delete from exam_files where exam = ?", [exam])
    for is_stand_in, contents in enumerate([pack.files, plain]):
        db.conn.executemany(
            "insert into exam_files values (?, ?, ?, ?)", [(exam, is_stand_in, *f) for f in contents.items()]
        )
    if before.get("roster.csv") != pack.files.get("roster.csv"):
        candidates.set_roster(db, exam, ((name, e.centre or None, e.absent) for name, e in pack.entrants.items()))
    if not same_blank:  # other questions, which nobody has released
        db.execute("update audience set blank = 0, key = 0 where exam = ?", [exam])
    _admit(db, exam, to or (() if before else [EVERY_BOX]))
    _wrap(db, exam)
    record(db, by, f"Published {exam}, with " + (f"the key {pack.key_version}." if pack.key else "no key."))


def amend(db: Database, by: str, exam: str, tables: Mapping[str, bytes]) -> None:
    """Replaces "key", "grades" or "roster" with a CSV or xlsx file."""
    _require(db, exam)
    if not tables:
        raise ConfigError("give a key, grade bands or a roster")
    new = {f"{name}.csv": as_csv(name, content, TABLES[f"{name}.csv"]) for name, content in tables.items()}
    pack = parse_pack(files(db, exam) | new)
    if "key" in tables:
        _check_words(pack, with_ocr=True)
    publish(db, by, pack)


def release(db: Database, by: str, exam: str, what: Released, to: Sequence[str] = ()) -> None:
    """To the boxes that are named, or else to all that the exam is for."""
    _require(db, exam)
    if not any(what):
        raise ConfigError("say what to release: the blank, the key or both")
    if what.key and "key.csv" not in files(db, exam, ["key.csv"]):
        raise ConfigError(f"{exam} has no key to release")
    _admit(db, exam, to)
    query = "update audience set blank = blank or ?, key = key or ? where exam = ? and device = coalesce(?, device)"
    db.conn.executemany(query, [(*what, exam, device) for device in to] or [(*what, exam, None)])
    _wrap(db, exam)
    parts = " and ".join(f"the {part}" for part, chosen in what._asdict().items() if chosen)
    record(db, by, f"Released {parts} of {exam} to {', '.join(to) or 'all its boxes'}.")


def files(db: Database, exam: str, names: Sequence[str] | None = None, stand_in: bool = False) -> dict[str, bytes]:
    only = f"and name in ({', '.join('?' * len(names))})" if names else ""
    query = f"select name, content from exam_files where exam = ? and stand_in = ? {only} order by name"
    return dict(db.execute(query, [exam, stand_in, *(names or ())]))


def audience(db: Database, exam: str) -> dict[str, Released]:
    """By device. A box also has whatever is released to every box."""
    query = """
        select own.device, max(wide.blank), max(wide.key) from audience as own
        join audience as wide on wide.exam = own.exam and wide.device in (own.device, '*')
        where own.exam = ? group by own.device"""
    return {device: Released(bool(blank), bool(key)) for device, blank, key in db.execute(query, [exam])}


def describe(db: Database, exam: str) -> str:
    """Who gets what, in words."""
    has_stand_in = db.execute("select 1 from exam_files where exam = ? and stand_in", [exam]).fetchone()
    getters: dict[str, list[str]] = {}
    for device, released in audience(db, exam).items():
        what = "the blank" if released.blank else "the stand-in" if has_stand_in else None
        what = f"{what} and {'the' if released.key else 'no'} key" if what else "nothing until the blank is released"
        getters.setdefault(what, []).append("every box" if device == EVERY_BOX else device)
    return " ".join(f"For {', '.join(devices)}: {what}." for what, devices in getters.items())


def offers(db: Database, device: str) -> list[Offer]:
    query = """
        select exam, sha256, length(content) as size from parcels join (
            select exam, max(blank) as blank, max(key) as key from audience where device in (?, '*') group by exam
        ) using (exam, blank, key) order by exam"""
    return [Offer(**row) for row in db.query(query, [device])]


def part(db: Database, device: str, want: Want, size: int) -> bytes:
    """Empty unless the parcel is offered to this box."""
    if not any(offer.sha256 == want.sha256 and want.offset < offer.size for offer in offers(db, device)):
        return b""
    (row,) = db.execute("select rowid from parcels where sha256 = ?", [want.sha256]).fetchone()
    with db.conn.blobopen("parcels", "content", row, readonly=True) as parcel:
        parcel.seek(want.offset)
        return bytes(parcel.read(size))


def _require(db: Database, exam: str) -> None:
    if not db.execute("select 1 from exams where id = ?", [exam]).fetchone():
        raise ConfigError(f"the office has no exam {exam!r}; publish its pack first")


def _check_words(pack: Pack, with_ocr: bool = False) -> None:
    """No box need ever see the key, so none would refuse it."""
    from pipeline.form import check_key_words  # these load the readers, which results and exports do without
    from pipeline.readers.words import printed_words, words_of

    check_key_words(pack, words_of if with_ocr else printed_words)


def _checked_stand_in(pack: Pack, blanks: Sequence[bytes]) -> dict[str, bytes]:
    if len(blanks) != len(pack.exam.blank):
        raise PackError(f"the stand-in needs one file for each of {', '.join(pack.exam.blank)}")
    if tuple(blanks) == pack.blanks:
        raise PackError("the stand-in is the blank itself; to send that, release it")
    plain = dict(zip(pack.exam.blank, blanks, strict=True))
    if (pages := parse_pack({**pack.files, **plain}).page_count) != pack.page_count:
        raise PackError(f"the stand-in has {pages} pages, and the blank {pack.page_count}")
    return plain


def _admit(db: Database, exam: str, devices: Sequence[str]) -> None:
    for device in devices:
        if device != EVERY_BOX:
            boxes.require(db, device)
        db.execute("insert or ignore into audience values (?, ?, 0, 0)", [exam, device])


def _wrap(db: Database, exam: str) -> None:
    """Makes a zip for each state of release that some box is in. With no blank of either kind, there is none."""
    whole, plain = files(db, exam), files(db, exam, stand_in=True)
    db.execute("delete from parcels where exam = ?", [exam])
    for released in set(audience(db, exam).values()):
        if released.blank or plain:
            chosen = whole if released.blank else whole | plain
            content = zipped({name: chosen[name] for name in chosen if released.key or name not in KEY_FILES})
            row = [exam, *released, hashlib.sha256(content).hexdigest(), content]
            db.execute("insert into parcels values (?, ?, ?, ?, ?)", row)
