"""The nouns of assembly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from pipeline import fingerprint
from pipeline.pack import Pack
from pipeline.records import Fault, Kind, PageRecord, Reading, Severity


@dataclass(frozen=True)
class Booklet:
    """What assembly needs to know of an exam."""

    pack: Pack
    optional_pages: frozenset[int]

    @cached_property
    def required(self) -> tuple[int, ...]:
        return tuple(page for page in range(1, self.pack.page_count + 1) if page not in self.optional_pages)

    def missing(self, present: Iterable[int | None]) -> tuple[int, ...]:
        return tuple(sorted(set(self.required).difference(present)))


class Position(NamedTuple):
    """Where a page came from. Positions sort in the order of scanning."""

    scan: int  # the serial of its file
    frame: int
    half: int = 0  # 1 for the right half of a spread


class Act(StrEnum):
    """What a person can decide about a page. The values are stored."""

    KEEP = "keep"  # it stays with the other pages that are tied to the subject
    VOUCH = "vouch"  # likewise, and doubts about its neighbours are settled
    MOVE = "move"  # likewise, and it came from another test
    DISCARD = "discard"  # it counts for nothing, with the other pages discarded under the subject
    NAME = "name"  # it is this page of the exam that is the subject
    BY_HAND = "by-hand"  # it does not fit its blank, so people read its answers
    CANDIDATE = "candidate"  # its test is this candidate's, where the machine read the subject or nothing
    MISSING = "missing"  # its test does without these pages
    ANSWER = "answer"  # the field that is the subject has this value
    MARK = "mark"  # the essay that is the subject gets these points and this comment


TIES = (Act.KEEP, Act.VOUCH, Act.MOVE)


@dataclass(frozen=True)
class Decision:
    """It is held by a page, since pages last while tests are derived anew."""

    act: Act
    subject: str = ""
    value: Any = None  # as JSON; for a tie, the copy that the pages are of
    seen: Any = None  # the answer that the machine had read
    by: str = ""
    at: str = ""
    order: int = 0


@dataclass(frozen=True)
class Page:
    position: Position
    file: str
    record: PageRecord
    number: int | None  # its page number in the booklet
    spread: bool = False
    model: str = ""  # the version of the models that read it
    decisions: tuple[Decision, ...] = ()  # oldest first
    by_time: bool = False  # nothing but its time says that its file comes next after the one before
    same_feed: bool = False  # the feeder ran on from the file before into its file

    def latest(self, *acts: Act) -> Decision | None:
        return next((decision for decision in reversed(self.decisions) if decision.act in acts), None)

    @property
    def rank(self) -> tuple[bool, int, Position]:
        """Sorts a test's pages by number, and unknown ones last."""
        return not self.number, self.number or 0, self.position

    @property
    def where(self) -> str:
        """In a technician's words, which count from 1."""
        return f"image {self.position.frame + 1} of {self.file}"

    def likeness(self, other: "Page") -> fingerprint.Likeness:
        return fingerprint.compare(self.record.fingerprint, other.record.fingerprint)


@dataclass(frozen=True)
class Run:
    """Pages that went through the scanner together and are taken for one person's."""

    exam: str | None
    pages: tuple[Page, ...]
    copy: str | None = None
    faults: tuple[Fault, ...] = ()

    @property
    def numbers(self) -> frozenset[int]:
        return frozenset(page.number for page in self.pages if page.number)

    @property
    def printed(self) -> list[Page]:
        """Without the blank and unknown pages that it has adopted."""
        return [page for page in self.pages if page.number and page.record.kind is not Kind.BLANK]

    @property
    def direction(self) -> int:
        """1 forwards, -1 backwards, and 0 in any other order. A spread counts by its lower page."""
        sides = groupby(self.printed, lambda page: page.position[:2])
        order = [min(page.number or 0 for page in pages) for _, pages in sides]
        return 1 if order == sorted(order) else -1 if order == sorted(order, reverse=True) else 0

    @property
    def joins_by_time(self) -> list[Page]:
        """The pages with which it runs on into a file that only its time puts there."""
        pairs = pairwise(self.printed)
        return [page for last, page in pairs if page.by_time and page.position.scan != last.position.scan]


class Status(StrEnum):
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    ERRONEOUS = "erroneous"


@dataclass(frozen=True)
class Test:
    """One person's paper, from one or more runs."""

    exam: str | None
    pages: tuple[Page, ...]  # all of them, by page number; unknown pages last
    used: tuple[Page, ...]  # the same, less those that a better scan has replaced
    faults: tuple[Fault, ...]
    copy: str | None = None
    candidate: str | None = None
    missing_pages: tuple[int, ...] = ()
    readings: Mapping[str, Reading] = field(default_factory=dict)  # with people's corrections
    corrections: Mapping[str, tuple[Reading, Decision]] = field(default_factory=dict)  # and what each replaced
    read_candidate: str | None = None  # what the machine is sure of
    typed_candidate: Decision | None = None
    accepted_missing: Decision | None = None

    @property
    def is_void(self) -> bool:
        """All its pages are discarded."""
        return not self.used

    @property
    def status(self) -> Status:
        if has_error(self.faults):
            return Status.ERRONEOUS
        return Status.INCOMPLETE if self.missing_pages else Status.COMPLETE


def has_error(faults: Iterable[Fault]) -> bool:
    return any(fault.severity is Severity.ERROR for fault in faults)
