"""What files' names and times say of the order in which they were scanned, and where they say nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import groupby, pairwise
from pathlib import PurePath

from daemon.dates import in_24_hours, without_months, year_first
from daemon.names import natural_key

# A random number has more digits than this, or it would soon come twice.
SHORT_DIGITS = 3
# A counter skips no more than this, as where blank backs were deleted.
LONGEST_STEP = 10
# Two readings of a clock that holds the date begin with so many digits alike. Random numbers hardly ever do.
ALIKE_DIGITS = 5
# As HHMM, 1200 is 41 more than 1159.
NEXT_MINUTES = 50
# Two random words differ in at least so many places.
RANDOM_PLACES = 4
# A scanner takes longer than the first figure over a page, so files that come faster are being copied. Loading the
# feeder anew takes longer than the second.
FASTEST_SCAN_SECONDS, FASTEST_LOAD_SECONDS = 0.2, 4
SHEET_FRAMES = 2

NO_ORDER = "The names of {} and the files round it do not tell their order, so no test runs on from one to the next."

_TIME = re.compile(r"([01]\d|2[0-3])[0-5]\d([0-5]\d\d{0,3})?")
_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"[0-9]+")
_SERIAL = re.compile(r"(?<![a-z0-9])[0-9a-f]{4,}(?![a-z0-9])|[0-9]+")


class _Step(Enum):
    UNRELATED = auto()  # as the names that a person gives are
    CLOSE = auto()
    LONGER = auto()  # far, to a number of another length: a counter that is being copied by the alphabet does that too
    RANDOM = auto()


def by_name(names: Iterable[str]) -> list[str]:
    """2 before 10, 11 AM before 1 PM, and the 31st before the 1st."""
    plain = _plain(names)
    return sorted(plain, key=lambda name: (natural_key(plain[name]), name))


def family(name: str) -> str:
    """What the names that one counter or clock gives have in common."""
    return _SERIAL.sub("0", PurePath(in_24_hours(without_months(name))).stem.casefold())


def prefix(name: str) -> str:
    """What comes before any number, which is where a scanner names itself."""
    return family(name).partition("0")[0]


def is_named_after(name: str, other: str) -> bool:
    """As "Copy of scan_3" and "scan_3 (1)" are after "scan_3", and "scan_30" is not."""
    stem, part = PurePath(name).stem, PurePath(other).stem
    return bool(stem != part and _NUMBER.search(part) and re.search(rf"(?<!\d){re.escape(part)}(?!\d)", stem))


def is_same_feed(seconds: float, frames: int) -> bool:
    """Whether a file that is dated so long after the one before it holds the next sheet of a running feeder."""
    return FASTEST_SCAN_SECONDS <= seconds < FASTEST_LOAD_SECONDS and frames <= SHEET_FRAMES


def leaps(names: Sequence[str]) -> list[bool]:
    """For each name but the first, whether it is no counter's or clock's step from the one before, but random."""
    plain, found = _plain(names), []
    steps = [_step(plain[one], plain[other]) for one, other in pairwise(names)]
    for _, group in groupby(steps, lambda step: step is _Step.UNRELATED):
        alike = list(group)
        # Among many random names, some are close by chance.
        all_random = 2 * (alike.count(_Step.RANDOM) + alike.count(_Step.LONGER)) > len(alike)
        found += [all_random or step is _Step.RANDOM for step in alike]
    return found


def _step(one: str, other: str) -> _Step:
    words = zip(_WORD.findall(one), _WORD.findall(other), strict=False)
    ours, theirs = next(((ours, theirs) for ours, theirs in words if ours != theirs), ("", ""))
    if _NUMBER.sub("0", ours) != _NUMBER.sub("0", theirs):
        if len(one) != len(other):
            return _Step.UNRELATED
        changes = [first + second for first, second in zip(one, other, strict=True) if first != second]
        is_random = len(changes) >= RANDOM_PLACES and re.search("[0-9A-Z]", "".join(changes))
        return _Step.RANDOM if is_random else _Step.CLOSE
    numbers = zip(_NUMBER.findall(ours), _NUMBER.findall(theirs), strict=True)
    if next((_are_close(first, second) for first, second in numbers if first != second), True):
        return _Step.CLOSE
    return _Step.RANDOM if len(ours) == len(theirs) else _Step.LONGER


def _are_close(one: str, other: str) -> bool:
    if max(len(one), len(other)) <= SHORT_DIGITS or abs(int(one) - int(other)) <= LONGEST_STEP:
        return True
    if _TIME.fullmatch(one) and _TIME.fullmatch(other) and abs(int(one[:4]) - int(other[:4])) <= NEXT_MINUTES:
        return True
    return one[:ALIKE_DIGITS] == other[:ALIKE_DIGITS]


def _plain(names: Iterable[str]) -> dict[str, str]:
    """Each name, with any date and time in it written so that they sort."""
    # A day's first file may lack the counter of the rest, and must be rewritten with them or not at all.
    scanners = defaultdict(list)
    for name in names:
        scanners[prefix(name)].append(name)
    plain = {name: text for own in scanners.values() for name, text in zip(own, year_first(own), strict=True)}
    return {name: in_24_hours(text) for name, text in plain.items()}
