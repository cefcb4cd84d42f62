"""Derives the results of the tests that new runs, or a new key, have touched."""

import logging
import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from daemon.stages import Context, filing, listing
from daemon.store import Database, actions, files, runs, tests
from daemon.store.tests import Holder, Stale
from pipeline.assembly import Act, Booklet, Run, Test, group
from pipeline.assembly.model import TIES
from pipeline.pack import Pack
from pipeline.results import Result, is_flagged_rightly, rescored, result_of

log = logging.getLogger(__name__)

# Per transaction: few enough to keep memory small and the other stages moving.
BATCH, RESCORING_BATCH = 32, 256


class Grouping:
    def __init__(self, context: Context) -> None:
        self._db, self._booklets = context.db, context.booklets

    def step(self) -> bool:
        return regroup(self._db, self._booklets)


def regroup(db: Database, booklets: Mapping[str, Booklet]) -> bool:
    new_runs, stale = runs.ungrouped(db, BATCH), tests.stale(db, Stale.RESULT, BATCH)
    if new_runs or stale:
        derive_again(db, booklets, new_runs, stale)
    if unscored := tests.stale(db, Stale.SCORE, RESCORING_BATCH):
        with db.atomic():
            for test in sorted(unscored):
                tests.rescore(db, test.id, partial(_under_key, booklets[test.exam or ""].pack))
    return bool(new_runs or stale or unscored)


def _under_key(pack: Pack, result: Result) -> Result | None:
    if not is_flagged_rightly(result, pack.exam, pack.key):
        return None
    versions = result["versions"] | {"key": pack.key_version}
    return rescored(result, pack.exam, pack.key, pack.bands) | {"versions": versions}


def derive_again(db: Database, booklets: Mapping[str, Booklet], new_runs: set[int], stale: set[Holder]) -> None:
    derived, holders = _derive(db, booklets, new_runs, stale)
    ids = _identities(db, derived)
    with db.atomic():
        for holder in holders:
            tests.release_pages(db, holder.id)
            if holder.id not in ids:
                _withdraw(db, holder.id)
        for test_id, test in zip(ids, derived, strict=True):
            _store(db, test_id, test, booklets[test.exam].pack if test.exam else None)


def _store(db: Database, test_id: str, test: Test, pack: Pack | None) -> None:
    result = result_of(test, pack)
    if test.is_void:
        _withdraw(db, test_id, result)
    else:
        if tests.save(db, test_id, result):
            log.info("Test %s is %s.", test_id[:12], test.status)
        filing.plan(db, test_id, test)
        listing.enter(db, test_id, test, result, pack)
    tests.give_pages(db, test_id, test)


def _withdraw(db: Database, test_id: str, unpublished: Result | None = None) -> None:
    tests.withdraw(db, test_id, unpublished)
    files.plan(db, test_id, None)
    listing.strike(db, test_id)


def _derive(
    db: Database, booklets: Mapping[str, Booklet], wanted: set[int], touched: set[Holder]
) -> tuple[list[Test], set[Holder]]:
    """Groups these runs and tests together with all that share a page, a tie, a copy or a candidate with them."""
    loaded: dict[int, Run] = {}
    holders: set[Holder] = set()
    while True:
        while wanted or touched:
            loaded |= {number: runs.load(db, number) for number in wanted}
            holders |= touched
            copies = {(loaded[number].exam, loaded[number].copy) for number in wanted}
            near_runs = runs.of_tests(db, [holder.id for holder in touched])
            near_runs = near_runs.union(*(runs.of_copy(db, *copy) for copy in copies))
            near_runs |= actions.runs_under(db, _ties(loaded[number] for number in wanted))
            touched = _rivals(db, touched).union(*(tests.holding_run(db, number) for number in wanted)) - holders
            wanted = near_runs - loaded.keys()
        derived = group(loaded.values(), booklets)
        touched = (_rivals(db, derived) | _retyped(db, derived)) - holders
        if not touched:
            return derived, holders


def _ties(loaded: Iterable[Run]) -> set[str]:
    decisions = (decision for run in loaded for page in run.pages for decision in page.decisions)
    return {decision.subject for decision in decisions if decision.act in (*TIES, Act.DISCARD)}


def _rivals(db: Database, claimants: set[Holder] | Sequence[Test]) -> set[Holder]:
    claims = {(test.exam, test.copy, test.candidate) for test in claimants}
    return {rival for claim in claims for rival in tests.claiming(db, *claim)}


def _retyped(db: Database, derived: Sequence[Test]) -> set[Holder]:
    """A rescan bears the id that is on the paper, though a person may have given its test another."""
    others = {(test.exam, typed) for test in derived for typed in actions.typed_over(db, test.read_candidate)}
    return {holder for exam, typed in others for holder in tests.claiming(db, exam, None, typed)}


def _identities(db: Database, derived: Sequence[Test]) -> list[str]:
    """A test keeps the id under which its pages were published: that of the same candidate, or else the oldest."""
    offers = sorted(
        (test.is_void, holder.candidate != test.candidate, holder, index)
        for index, test in enumerate(derived)
        for holder in {holder for page in test.pages for holder in tests.holding_page(db, page.position)}
    )
    ids: dict[int, str] = {}
    taken = set()
    for *_, holder, index in offers:
        if index not in ids and holder not in taken:
            ids[index] = holder.id
            taken.add(holder)
    return [ids.get(index) or uuid.uuid4().hex for index in range(len(derived))]
