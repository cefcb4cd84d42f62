"""The nouns of assembly."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from pipeline import fingerprint
from pipeline.pack import Pack
from pipeline.records import Fault, PageRecord, Reading, Severity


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


@dataclass(frozen=True)
class Page:
    position: Position
    file: str
    record: PageRecord
    number: int | None  # its page number in the booklet
    spread: bool = False
    model: str = ""  # the version of the models that read it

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
    readings: Mapping[str, Reading] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        if has_error(self.faults):
            return Status.ERRONEOUS
        return Status.INCOMPLETE if self.missing_pages else Status.COMPLETE


def has_error(faults: Iterable[Fault]) -> bool:
    return any(fault.severity is Severity.ERROR for fault in faults)
