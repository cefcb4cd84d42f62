"""The fleet at a glance. It reads running totals only, so it takes as long for any number of results."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from daemon.office.store import candidates, rejects
from daemon.store import Database
from daemon.sync.messages import Closing, Counts, Status
from daemon.sync.reporting import HEARTBEAT_SECONDS
from daemon.sync.seals import written

# A broker that was killed tells nobody that its boxes are gone.
SILENT_SECONDS = 3 * HEARTBEAT_SECONDS
ALL_HELD, AS_MANY = "all held", "counts agree"


class Verdict(NamedTuple):
    tone: str
    headline: str
    advice: str


@dataclass
class BoxView:
    device: str
    centre: str | None
    contact: str  # online, offline, never seen or revoked
    seen: str | None
    status: Status | None
    counts: Counts | None
    sealed: bool  # its seal and the office's are the same
    asked: bool
    twins: bool
    tallies: Counter[str] = field(default_factory=Counter)  # by status: what the office holds of what the box has
    exams: set[str] = field(default_factory=set)  # in which it has tests
    forgotten: int = 0
    aside: int = 0

    @property
    def own(self) -> int | None:
        return self.counts.complete + self.counts.incomplete + self.counts.erroneous if self.counts else None

    @property
    def held(self) -> int:
        return self.tallies.total()

    @property
    def unsent(self) -> int | None:
        return self.counts.outbox if self.counts else None

    @property
    def open_reviews(self) -> int | None:
        return self.counts.open_reviews if self.counts else None

    @property
    def is_grading(self) -> bool:
        return bool(self.status and any(self.status.backlog.values()))

    @property
    def agreement(self) -> str:
        if self.counts is None:
            return "no word yet"
        if self.twins and self.contact != "revoked":
            return "two boxes"
        if self.asked and self.contact != "revoked":
            return "asked for all"
        if self.sealed:
            return ALL_HELD
        if self.counts.seal is None and self.own == self.held:
            return AS_MANY
        return "still sending" if self.unsent else "differs"

    @property
    def agrees(self) -> bool:
        return self.agreement in (ALL_HELD, AS_MANY)

    def closing(self, exam: str) -> Closing | None:
        return self.counts.closed.get(exam) if self.counts else None


@dataclass
class ExamView:
    id: str  # "" for pages of no exam
    title: str = ""
    published: bool = False
    roster: int | None = None
    tallies: Counter[str] = field(default_factory=Counter)
    standings: dict[str, int] = field(default_factory=dict)
    centres: dict[str, list[BoxView]] = field(default_factory=dict)  # that have the exam or tests of it

    @property
    def tests(self) -> int:
        return self.tallies.total()

    @property
    def duplicates(self) -> int:
        return self.standings.get("duplicate", 0)

    @property
    def missing(self) -> int:
        return self.standings.get("missing", 0)

    @property
    def unexpected(self) -> int:
        return 0 if self.roster is None else sum(self.standings.get(kind, 0) for kind in candidates.UNEXPECTED)

    @property
    def closed(self) -> list[str]:
        """A centre has closed when all its boxes have."""
        return [centre for centre, boxes in self.centres.items() if all(box.closing(self.id) for box in boxes)]


@dataclass(frozen=True)
class Fleet:
    boxes: list[BoxView]
    exams: list[ExamView]
    conflicts: int
    rejects: int
    overrides: list[dict[str, Any]]

    @property
    def active(self) -> list[BoxView]:
        return [box for box in self.boxes if box.contact != "revoked"]

    @property
    def duplicates(self) -> int:
        return sum(exam.duplicates for exam in self.exams)

    @property
    def holds_all(self) -> bool:
        return bool(self.active) and all(box.agrees and not box.is_grading for box in self.active)

    @property
    def verdict(self) -> Verdict:
        if not self.active:
            return Verdict("warning", "No box yet", "A box shows here once it is enrolled, or has connected.")
        if twins := [box.device for box in self.active if box.twins]:
            advice = "One may hide the other's results. Revoke the name, and enrol each machine anew."
            return Verdict("bad", f"Two boxes have the name {', '.join(twins)}", advice)
        if doubts := self.duplicates + self.conflicts:
            return Verdict(
                "warning", f"Cases to settle: {doubts:,}", "Their results are provisional until someone decides."
            )
        if not self.holds_all:
            behind = sum(not box.agrees or box.is_grading for box in self.active)
            advice = "They are grading or sending, or have not been heard from."
            return Verdict("busy", f"Waiting for {behind:,} of {len(self.active):,} boxes", advice)
        if missing := sum(exam.missing for exam in self.exams):
            return Verdict(
                "warning", f"No test yet for {missing:,} on the roster", "The office holds all that the boxes have."
            )
        away = sum(box.contact != "online" for box in self.active)
        advice = (
            f"Offline: {away:,}, and for those it holds as of when they were last seen." if away else "All are online."
        )
        return Verdict("good", "The office holds every test from every box", advice)


def fleet(db: Database) -> Fleet:
    boxes = {row["device"]: _box(row) for row in db.query("select * from boxes order by centre, device")}
    exams = {
        exam: ExamView(exam, title, True, n) for exam, title, n in db.execute("select id, title, roster from exams")
    }
    for device, exam, status, aside, forgotten, tests in db.execute("select * from tallies where tests"):
        box = boxes[device]
        box.forgotten, box.aside = box.forgotten + tests * forgotten, box.aside + tests * aside
        box.tallies[status] += tests * (not forgotten)
        if not aside:
            box.exams.add(exam)
            exams.setdefault(exam, ExamView(exam)).tallies[status] += tests
    standings = candidates.totals(db)
    spelling = {candidates.folded(box.centre): box.centre for box in boxes.values()}
    for exam in exams.values():
        exam.standings, exam.centres = standings.get(exam.id, {}), defaultdict(list)
        for box in boxes.values():
            if box.contact != "revoked" and (exam.id in box.exams or (box.status and exam.id in box.status.exams)):
                exam.centres[spelling[candidates.folded(box.centre)] or box.device].append(box)
    overrides = """
        select device, by, sum(count * (kind = 'answer')) as answers, sum(count * (kind = 'id')) as ids,
            sum(count * (kind = 'typed')) as typed
        from override_tallies where count group by device, by order by answers + ids desc, typed desc"""
    conflicts = db.execute("select count(*) from tests where conflict is not null").fetchone()[0]
    ordered = [exams[exam] for exam in sorted(exams, key=lambda exam: (not exam, exam))]
    return Fleet(list(boxes.values()), ordered, conflicts, rejects.count(db), list(db.query(overrides)))


def _box(row: dict[str, Any]) -> BoxView:
    status = row["status"] and Status.model_validate_json(row["status"])
    counts = row["counts"] and Counts.model_validate_json(row["counts"])
    sealed = bool(counts) and counts.seal == written(row["seal"])
    asked, twins = bool(row["round"]), bool(row["twins"])
    return BoxView(row["device"], row["centre"], _contact(row), row["seen"], status, counts, sealed, asked, twins)


def _contact(row: dict[str, Any]) -> str:
    if row["revoked"]:
        return "revoked"
    if row["seen"] is None:
        return "offline" if row["counts"] else "never seen"
    silence = datetime.now(UTC) - datetime.fromisoformat(row["seen"])
    return "online" if row["online"] and silence.total_seconds() < SILENT_SECONDS else "offline"
