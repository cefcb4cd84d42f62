"""Derives the results of the tests that new runs, or a new key, have touched."""

import logging
import uuid
from collections.abc import Mapping, Sequence

from daemon.stages import Context, filing
from daemon.store import Database, files, runs, tests
from daemon.store.tests import Holder
from pipeline.assembly import Booklet, Run, Test, group
from pipeline.results import result_of

log = logging.getLogger(__name__)

# Per transaction: few enough to keep memory small and the other stages moving.
BATCH = 32


class Grouping:
    def __init__(self, context: Context) -> None:
        self._db, self._booklets = context.db, context.booklets

    def step(self) -> bool:
        return regroup(self._db, self._booklets)


def regroup(db: Database, booklets: Mapping[str, Booklet]) -> bool:
    new_runs, stale = runs.ungrouped(db, BATCH), tests.stale(db, BATCH)
    if not (new_runs or stale):
        return False
    derived, holders = _derive(db, booklets, new_runs, stale)
    ids = _identities(db, derived)
    with db.atomic():
        for holder in holders:
            tests.release_pages(db, holder.id)
            if holder.id not in ids:
                tests.withdraw(db, holder.id)
                files.plan(db, holder.id, None)
        for test_id, test in zip(ids, derived, strict=True):
            if tests.save(db, test_id, result_of(test, booklets[test.exam].pack if test.exam else None)):
                log.info("Test %s is %s.", test_id[:12], test.status)
            tests.give_pages(db, test_id, (page.position for page in test.pages))
            filing.plan(db, test_id, test)
    return True


def _derive(
    db: Database, booklets: Mapping[str, Booklet], wanted: set[int], touched: set[Holder]
) -> tuple[list[Test], set[Holder]]:
    """Groups these runs and tests together with all that share a page, a copy or a candidate with them."""
    loaded: dict[int, Run] = {}
    holders: set[Holder] = set()
    while True:
        while wanted or touched:
            loaded |= {number: runs.load(db, number) for number in wanted}
            holders |= touched
            copies = {(loaded[number].exam, loaded[number].copy) for number in wanted}
            near_runs = runs.of_tests(db, [holder.id for holder in touched])
            near_runs = near_runs.union(*(runs.of_copy(db, *copy) for copy in copies))
            touched = _rivals(db, touched).union(*(tests.holding_run(db, number) for number in wanted)) - holders
            wanted = near_runs - loaded.keys()
        derived = group(loaded.values(), booklets)
        touched = _rivals(db, derived) - holders
        if not touched:
            return derived, holders


def _rivals(db: Database, claimants: set[Holder] | Sequence[Test]) -> set[Holder]:
    claims = {(test.exam, test.copy, test.candidate) for test in claimants}
    return {rival for claim in claims for rival in tests.claiming(db, *claim)}


def _identities(db: Database, derived: Sequence[Test]) -> list[str]:
    """A test keeps the id under which its pages were published: that of the same candidate, or else the oldest."""
    offers = sorted(
        (holder.candidate != test.candidate, holder, index)
        for index, test in enumerate(derived)
        for holder in {holder for page in test.pages for holder in tests.holding_page(db, page.position)}
    )
    ids: dict[int, str] = {}
    taken = set()
    for _, holder, index in offers:
        if index not in ids and holder not in taken:
            ids[index] = holder.id
            taken.add(holder)
    return [ids.get(index) or uuid.uuid4().hex for index in range(len(derived))]
