"""Stage two: groups runs into tests, by copy or as rescans, and flags an id that is on two papers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from pipeline.assembly import faults
from pipeline.assembly.decisions import rearranged
from pipeline.assembly.merging import merge
from pipeline.assembly.model import Booklet, Run, Test
from pipeline.fingerprint import Likeness

# When many papers share an id, all are flagged anyway; a rescan is looked for among this many of the latest.
MOST_RIVALS = 16


def group(runs: Iterable[Run], booklets: Mapping[str, Booklet]) -> list[Test]:
    """The tests, in the order in which they were first scanned."""
    runs, tests = rearranged(runs)
    by_owner: dict[tuple[str, str], list[Run]] = defaultdict(list)
    alone: dict[int, Test] = {}
    for run in sorted(runs, key=lambda run: run.pages[0].position):
        booklet = None if run.exam is None else booklets[run.exam]
        if run.exam and run.copy:
            by_owner[run.exam, run.copy].append(run)
            continue
        test = alone[id(run)] = merge([run], booklet)
        # A rescan bears the id that the machine reads, even where a person has typed another.
        owner = test.read_candidate or test.candidate
        if run.exam and owner and booklet and not booklet.pack.exam.has_copies:
            by_owner[run.exam, owner].append(run)
        else:
            tests.append(test)
    for (exam, _), claimed in by_owner.items():
        for paper in _papers(claimed):
            tests.append((len(paper) == 1 and alone.get(id(paper[0]))) or merge(paper, booklets[exam]))
    tests.sort(key=lambda test: min(page.position for page in test.pages))
    tests = _flag_shared(tests, "copy", lambda test: test.copy)
    return _flag_shared(tests, "candidate", lambda test: test.candidate)


def _papers(runs: Sequence[Run]) -> list[list[Run]]:
    """Sorts the runs that claim one copy or candidate into sheets of paper, by their ink."""
    papers: list[list[Run]] = []
    for run in runs:
        paper = next((paper for paper in reversed(papers[-MOST_RIVALS:]) if _belongs(run, paper)), None)
        if paper is None:
            papers.append([run])
        else:
            paper.append(run)
    return papers


def _belongs(run: Run, paper: Sequence[Run]) -> bool:
    known = {page.number: page for other in paper for page in other.pages if page.record.fingerprint}
    inks = {page.likeness(known[page.number]) for page in run.pages if page.number and page.number in known}
    return Likeness.DIFFERENT not in inks and (run.copy is not None or Likeness.SAME in inks)


def _flag_shared(tests: Sequence[Test], what: str, value_of: Callable[[Test], str | None]) -> list[Test]:
    holders: dict[tuple[str | None, str | None], list[Test]] = defaultdict(list)
    for test in tests:
        holders[test.exam, value_of(test)].append(test)

    def flagged(test: Test) -> Test:
        value = value_of(test)
        other = value and next((other for other in holders[test.exam, value] if other is not test), None)
        if not value or not other:
            return test
        return replace(test, faults=(faults.duplicate(what, value, other.used[0]), *test.faults))

    return [flagged(test) for test in tests]
