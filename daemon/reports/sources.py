"""Where results come from: a box's database or an office's, at one moment."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

from pydantic_core import from_json

from daemon.folder import DataFolder
from daemon.office.store import OfficeFolder, exams
from daemon.store import Database, open_to_read
from daemon.store.tests import WITHDRAWN
from pipeline.errors import ConfigError
from pipeline.reports import rows
from pipeline.reports.marking import RUBRIC_FILES, Marked, Rubric, hold_back
from pipeline.reports.sheets import WRITERS
from pipeline.results import Result

DUPLICATE = {
    "code": "duplicate-in-fleet",
    "severity": "warning",
    "message": "The office holds another test of this candidate. Choose one there.",
}


class Source(ABC):
    def __init__(self, db: Database) -> None:
        self._db = db
        self.rubric = cache(lambda exam: Rubric.of(self._files(exam)))

    @abstractmethod
    def exams(self) -> dict[str, int]:
        """Those that have results, and how many."""

    @abstractmethod
    def marked(self, exam: str | None = None) -> Iterator[Marked]:
        """Of one exam by candidate, or of all in the order in which they came."""

    @abstractmethod
    def _files(self, exam: str) -> dict[str, bytes]: ...

    def chosen(self, exam: str | None) -> str:
        """The exam that is named, or the only one."""
        known = self.exams()
        if exam in known or (exam is None and len(known) == 1):
            return exam or next(iter(known))
        raise ConfigError(f"name one of the exams that have results: {', '.join(known) or 'there is none yet'}")

    def export(self, exam: str, marked: Iterator[Marked], per: str, form: str, file: BinaryIO) -> None:
        if per == "answer":
            WRITERS[form](rows.per_answer(marked), file)
            return
        rubric = self.rubric(exam)
        seen = (name for result, _ in self.marked(exam) for name in result["answers"])
        fields = list(rubric.exam.field_by_id if rubric.exam else dict.fromkeys(seen))
        WRITERS[form](rows.per_candidate(marked, rubric, fields), file)


def _which(exam: str | None) -> str:
    return "order by serial" if exam is None else "and exam = :exam order by candidate"


class _Box(Source):
    def exams(self) -> dict[str, int]:
        return dict(self._db.execute("select exam, count(*) from tests where exam is not null group by exam"))

    def marked(self, exam: str | None = None) -> Iterator[Marked]:
        query = f"select body from tests join results on results.id = result where status != :gone {_which(exam)}"
        for (body,) in self._db.execute(query, {"gone": WITHDRAWN, "exam": exam}):
            # Without an exam no points are wanted, and the stored score is the box's own.
            yield Marked(from_json(body), {}) if exam is None else self.rubric(exam).mark(from_json(body))

    def _files(self, exam: str) -> dict[str, bytes]:
        query = f"select name, content from exam_files where exam = ? and name in {RUBRIC_FILES}"
        return dict(self._db.execute(query, [exam]))


class OfficeSource(Source):
    def exams(self) -> dict[str, int]:
        query = "select exam, sum(tests) from tallies where exam != '' and not aside group by exam having sum(tests)"
        return dict(self._db.execute(query))

    def marked(self, exam: str | None = None) -> Iterator[Marked]:
        return self._marked(f"status != :gone and not aside {_which(exam)}", {"gone": WITHDRAWN, "exam": exam})

    def one(self, serial: int) -> Result:
        """Also if it is withdrawn or set aside."""
        return next(self._marked("serial = :serial", {"serial": serial})).result

    def _marked(self, which: str, values: dict[str, object]) -> Iterator[Marked]:
        keys = dict(self._db.execute("select id, key_version from exams"))
        twice = set(self._db.execute("select exam, candidate from candidates where tests > 1"))
        query = f"""
            select tests.device, exam, candidate, conflict, body from tests join revisions on revisions.id = current
            where {which}"""
        for device, own, candidate, conflict, body in self._db.execute(query, values):
            result = from_json(body)
            result["device"] = device
            if (own, candidate) in twice:
                hold_back(result, DUPLICATE)
            if conflict:
                hold_back(result, {"code": "restored-box", "severity": "warning", "message": conflict})
            if keys.get(own):
                result.setdefault("versions", {})["key"] = keys[own]
            yield self.rubric(own).mark(result)

    def _files(self, exam: str) -> dict[str, bytes]:
        return exams.files(self._db, exam, RUBRIC_FILES)


@contextmanager
def open_source(data: Path) -> Iterator[Source]:
    office = OfficeFolder(data)
    is_office = office.database.exists()
    with office.read() if is_office else open_to_read(DataFolder(data).database) as db, db.atomic():
        yield OfficeSource(db) if is_office else _Box(db)
