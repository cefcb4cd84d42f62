"""Takes one result. It becomes current only if it follows from the current one; whatever came is kept."""

import json
from typing import NamedTuple

from daemon.office.store import tests
from daemon.office.store.tests import Held, Override
from daemon.store import Database, events
from daemon.store.tests import WITHDRAWN
from daemon.sync import losses
from daemon.sync.messages import Result, Withdrawal
from daemon.sync.seals import Lineage, seal_of

FORKED = "The box has sent another result than the one held, and not as a later revision. It is asked to settle that."


class Arrival(NamedTuple):
    device: str
    payload: bytes
    result: Result | Withdrawal
    lineage: Lineage | None


def receive(db: Database, arrival: Arrival) -> bytes | None:
    """Returns the current revision if it is ahead of what came, for the box to see."""
    device, payload, result, lineage = arrival
    seal, held = seal_of(payload), tests.get(db, device, result.id)
    if held is None or (result.revision > held.revision and (lineage is None or lineage.holds(held.seal))):
        tests.put(db, held, _succeeding(db, held, arrival, seal))
        return None
    after = held._replace(confirmed=True, forgotten=False)
    if seal != held.seal:
        if _is_fork(db, held, arrival, seal):
            after = after._replace(conflict=FORKED, lost=held.current)
        _keep(db, arrival, seal)
    if after != held:
        tests.put(db, held, after)
    return None if seal == held.seal else tests.body(db, held.current)


def take_over(db: Database, arrival: Arrival) -> None:
    """Settles a fork for a box that cannot be asked: its latest word becomes current, and what it lost is shown."""
    held = tests.get(db, arrival.device, arrival.result.id)
    if held and held.conflict == FORKED:
        tests.put(db, held, _succeeding(db, held, arrival, seal_of(arrival.payload)))


def _is_fork(db: Database, held: Held, arrival: Arrival, seal: str) -> bool:
    """Rather than an old revision that has come late, or again."""
    query = "select id, revision, seal, lineage, body from revisions where device = ? and test = ?"
    known = list(db.query(query, [held.device, held.id]))
    past = next(row["lineage"] for row in known if row["id"] == held.current)
    if any(row["seal"] == seal for row in known) or (past and Lineage(*json.loads(past)).holds(seal)):
        return False
    namesakes = [json.loads(row["body"]) for row in known if row["revision"] == arrival.result.revision]
    if json.loads(arrival.payload) in namesakes:  # the same, only written another way
        return False
    return bool(namesakes) or arrival.lineage is not None


def _keep(db: Database, arrival: Arrival, seal: str) -> int:
    device, payload, result, lineage = arrival
    ((row,),) = db.execute(
        """
        insert into revisions (device, test, revision, seal, at, lineage, body) values (?, ?, ?, ?, ?, ?, ?)
        on conflict do update set lineage = excluded.lineage returning id""",
        [device, result.id, result.revision, seal, events.now(), lineage and json.dumps(lineage), payload],
    ).fetchall()
    return int(row)


def _succeeding(db: Database, held: Held | None, arrival: Arrival, seal: str) -> Held:
    result = arrival.result
    facts: tuple[str, str | None, str, str] = ("", None, WITHDRAWN, "[]")
    if isinstance(result, Result):
        facts = (result.exam or "", result.candidate, result.status, json.dumps(_overrides(result)))
    test = Held(None, arrival.device, result.id, _keep(db, arrival, seal), result.revision, seal, *facts)
    if held is None:
        return test
    rejoins = arrival.lineage is not None and held.seal in arrival.lineage.rejoins
    lost = held.lost or (held.current if rejoins else None)
    conflict = _losses(db, held, lost, arrival.payload) if lost else None
    return test._replace(
        serial=held.serial,
        aside=held.aside,
        aside_for=held.aside_for,
        conflict=conflict,
        lost=lost if conflict else None,
    )


def _losses(db: Database, held: Held, lost: int, payload: bytes) -> str | None:
    query = "select body from revisions where device = ? and test = ? and id <= ? order by id"
    *earlier, last = (json.loads(body) for (body,) in db.execute(query, [held.device, held.id, lost]))
    return losses.describe(last, json.loads(payload), earlier)


def _overrides(result: Result) -> list[Override]:
    found = [
        Override(answer.by, "answer", name, answer.machine_value, answer.value, answer.at or "")
        for name, answer in result.answers.items()
        if answer.by and answer.machine_review is False and answer.value != answer.machine_value
    ]
    if (typed := result.candidate_override) and typed.machine_value != result.candidate:
        kind = "id" if typed.machine_value else "typed"
        found.append(Override(typed.by, kind, "", typed.machine_value, result.candidate, typed.at))
    return found
