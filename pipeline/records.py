"""What reading one page yields. Records are small, immutable and stored as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

Value = tuple[str, ...] | str | None


class Severity(StrEnum):
    NOTICE = "notice"  # changes no status
    WARNING = "warning"  # the test is incomplete
    ERROR = "error"  # the test is erroneous


@dataclass(frozen=True)
class Fault:
    code: str
    severity: Severity
    message: str  # a sentence that a technician can act on


class Stroke(StrEnum):
    """How a choice was marked."""

    FILL = "fill"
    CROSS = "cross"


@dataclass(frozen=True)
class Reading:
    value: Value
    confidence: float
    reason: str | None = None  # why a person must look
    stroke: Stroke | None = None
    rivals: tuple[tuple[str, float], ...] = ()  # other readings of handwriting, with their chances
    blank: bool = False  # an essay in whose box nothing is written

    @property
    def review(self) -> bool:
        return self.reason is not None


@dataclass(frozen=True)
class Placement:
    """Where the blank lies on a scan: a homography from mm to pixels, after a smooth shift in mm."""

    homography: tuple[float, ...]
    bends: tuple[tuple[float, float, float, float], ...] = ()  # x, y and the weights of the shift around there


class Kind(StrEnum):
    FORM = "form"  # a page of a loaded exam
    BLANK = "blank"  # surely empty, such as the back of a one-sided form
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class PageRecord:
    kind: Kind
    exam: str | None = None
    page: int | None = None
    copy: str | None = None  # the booklet's serial, if the page code has one and was read
    turn: int = 0  # quarter turns anticlockwise that bring the scan upright
    placement: Placement | None = None  # None when the page does not fit its blank
    fit: float = 0.0  # the share of the blank's landmarks found in place
    sticker: Reading | None = None  # only on the page that carries the candidate's sticker
    readings: Mapping[str, Reading] = field(default_factory=dict)
    fingerprint: str = ""  # the shapes of the added ink; see pipeline.fingerprint
    faults: tuple[Fault, ...] = ()
