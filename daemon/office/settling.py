"""What people decide at the office. A test that is set aside leaves the results, is kept, and can be brought back."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from daemon.office.store import boxes, candidates, record, tests
from daemon.office.store.tests import Held
from daemon.store import Database
from pipeline.errors import ConfigError
from pipeline.results import Result

# Two scans of one paper differ only in doubtful answers, and in few of them.
SAME_PAPER = 0.75


class Settled(NamedTuple):
    settled: int
    left: int  # pairs that a person must compare


def find(db: Database, device: str, test: str) -> Held:
    if held := tests.get(db, device, test):
        return held
    raise ConfigError(f"the office holds no test {test!r} of {device!r}")


def duplicates(db: Database, limit: int = -1) -> Iterator[list[Held]]:
    for exam, standings in candidates.totals(db).items():
        for row in candidates.standing(db, exam, "duplicate", limit) if "duplicate" in standings else ():
            yield tests.claiming(db, exam, row["candidate"])


def keep(db: Database, by: str, kept: Held) -> None:
    """Sets the candidate's other tests aside."""
    rivals = tests.claiming(db, *kept.claim)
    if kept not in rivals or len(rivals) < 2:
        raise ConfigError("this test is no longer one of several of its candidate")
    for rival in rivals:
        if rival != kept:
            tests.put(db, rival, rival._replace(aside=True, aside_for=kept.serial))
    record(db, by, f"Kept {_named(kept)} for candidate {kept.candidate} in {kept.exam}.")


def prefer(db: Database, by: str, spare: str, dead: str) -> Settled:
    """Keeps the spare box's test wherever it is plainly a rescan of the dead one's.

    With one name for both, that is the test which the box still has.
    """
    boxes.require(db, spare)
    boxes.require(db, dead)
    settled = left = 0
    for rivals in list(duplicates(db)):
        new = [test for test in rivals if test.device == spare and not test.forgotten]
        old = [test for test in rivals if test.device == dead and test not in new]
        if not (new and old):
            continue
        if len(rivals) == 2 and _is_rescan(*(result_of(db, test) for test in (new[0], old[0]))):
            tests.put(db, old[0], old[0]._replace(aside=True, aside_for=new[0].serial))
            settled += 1
        else:
            left += 1
    record(db, by, f"Kept the rescans of {spare} over {settled} tests of {dead}.")
    return Settled(settled, left)


def result_of(db: Database, test: Held) -> Result:
    return dict(json.loads(tests.body(db, test.current)))


def differences(one: Result, other: Result) -> tuple[list[str], int]:
    """The fields that are read differently, and the number that both have."""
    shared = [name for name in one["answers"] if name in other["answers"]]
    return [name for name in shared if one["answers"][name]["value"] != other["answers"][name]["value"]], len(shared)


def _is_rescan(new: Result, old: Result) -> bool:
    """The same paper, and nothing would be lost: no page, and no correction of a reading that looks sure."""
    if new["status"] == "erroneous" or not old["answers"].keys() <= new["answers"].keys():
        return False
    differing, shared = differences(new, old)
    sure = [name for name in differing if not (new["answers"][name]["review"] or old["answers"][name]["review"])]
    return shared > 0 and not sure and shared - len(differing) >= SAME_PAPER * shared


def set_box_aside(db: Database, by: str, device: str, exam: str) -> int:
    """For a stack that was rescanned whole and has no ids to match by."""
    boxes.require(db, device)
    chosen = [test for test in tests.select(db, "where device = ? and exam = ?", [device, exam]) if test.counts]
    for test in chosen:
        tests.put(db, test, test._replace(aside=True))
    record(db, by, f"Set aside {len(chosen)} tests of {device} in {exam}.")
    return len(chosen)


def set_aside(db: Database, by: str, test: Held) -> None:
    tests.put(db, test, test._replace(aside=True))
    record(db, by, f"Set aside {_named(test)}.")


def bring_back(db: Database, by: str, device: str, test: str | None = None) -> int:
    """One test, or all that were set aside of the box."""
    boxes.require(db, device)
    chosen = tests.select(db, "where aside and device = ? and id = coalesce(?, id)", [device, test])
    for held in chosen:
        tests.put(db, held, held._replace(aside=False, aside_for=None))
    record(db, by, f"Brought back {len(chosen)} tests of {device}.")
    return len(chosen)


def accept(db: Database, by: str, test: Held) -> None:
    """Ends a conflict in favour of the current revision."""
    tests.put(db, test, test._replace(conflict=None, lost=None))
    record(db, by, f"Accepted {_named(test)} as it stands.")


def ask_for_all(db: Database, by: str, devices: list[str]) -> None:
    for device in devices:
        boxes.require(db, device)
        boxes.ask_for_all(db, device)
        boxes.forget_twins(db, device)  # if there still are two, they are noticed again
    record(db, by, f"Asked {len(devices)} boxes for all their results again.")


def _named(test: Held) -> str:
    return f"test {test.id[:12]} of {test.device}"
