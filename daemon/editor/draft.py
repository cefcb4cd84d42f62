"""A blank that is open in the editor. The zones and the key live in the browser, which sends them when it asks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.checks import Problem, key_problems, unanswered, validate, zone_problems
from pipeline.authoring.packing import KeyRow, key_csv, pack_files
from pipeline.authoring.zoning import page_words
from pipeline.errors import PackError
from pipeline.exam import Box, Exam, UnderlineField
from pipeline.exhibits.pictures import png
from pipeline.pack import Pack, load_pack
from pipeline.pack.key import KeyEntry, parse_key
from pipeline.page_codes import parse_page_code
from pipeline.readers.words import Word
from pipeline.vision.codes import zxing
from pipeline.vision.patch import Image

Json = dict[str, Any]

# Sharp on a large screen, where a page is about 1,400 pixels wide.
PICTURE_PX_PER_MM = 7
# Shrunk to this, a hairline is still darker than PRINTED.
PROBE_PX_PER_MM, PRINTED = 4, 225
NAMES_SHOWN = 8


@dataclass
class Draft:
    blank: BlankForm
    roster: frozenset[str] | None = None
    opened: Json | None = None  # the exam and key of the pack that it came from
    rules: Mapping[str, KeyRow] = field(default_factory=dict)  # key rows with columns that the editor does not show
    tables: Mapping[str, bytes] = field(default_factory=dict)  # the roster and the grade bands, as they came
    pages_zoned: int = 0
    _probes: dict[int, Image] = field(default_factory=dict)

    @classmethod
    def of_pack(cls, path: Path) -> Self:
        return cls.of(load_pack(path))

    @classmethod
    def of(cls, pack: Pack) -> Self:
        blank = BlankForm.of(pack)
        rows = [_key_row(name, entry) for name, entry in (pack.key or {}).items()]
        key = [{"field": row.field, "answer": row.answer, "points": row.points} for row in rows]
        rules = {row.field: row for row in rows if row.penalty or row.tolerance or row.rule}
        tables = {name: pack.files[name] for name in ("roster.csv", "grades.csv") if name in pack.files}
        return cls(blank, pack.roster, {"exam": pack.exam.model_dump(mode="json"), "key": key}, rules, tables)

    @cached_property
    def name(self) -> str:
        return hashlib.sha256(b"".join(self.blank.files) + repr(self.blank.size).encode()).hexdigest()[:24]

    def describe(self) -> Json:
        return {"draft": self.name, "pages": len(self.blank.pages), "size": self.blank.size, **(self.opened or {})}

    def picture(self, page: int) -> bytes:
        return png(self.blank.grey(page, PICTURE_PX_PER_MM))

    def words(self, page: int, box: Box, language: str) -> list[Word]:
        return _words(self.blank, page, box, language)

    def check(self, work: Json) -> tuple[Exam | None, list[Problem]]:
        """The exam, unless a problem blocks it."""
        exam = validate(work["exam"] | {"format": 1, "blank": self.blank.names, "page_size": self.blank.size})
        if not isinstance(exam, Exam):
            return None, exam
        if max((zone.page for zone in exam.zones().values()), default=1) > len(self.blank.pages):
            return None, [Problem(None, "There are zones on pages that this blank does not have.", blocking=True)]

        def words_of(field: UnderlineField) -> list[Word]:
            return self.words(field.page, field.box, exam.language)

        rows = self._rows(work)
        problems = [*key_problems(exam, rows, words_of), *zone_problems(exam, words_of, self._is_printed)]
        if exam.page_code and self._codes and not any(parse_page_code(exam, text) for text in self._codes):
            problems.append(Problem(None, f"The exam's id and page code do not give the printed {self._codes[0]!r}."))
        if rows and (names := unanswered(exam, rows)):
            listed = ", ".join(names[:NAMES_SHOWN]) + (" and more" if len(names) > NAMES_SHOWN else "")
            problems.append(Problem(names[0], f"The key has no answer for {listed}."))
        return None if any(problem.blocking for problem in problems) else exam, problems

    def pack(self, work: Json) -> Pack:
        exam, problems = self.check(work)
        if exam is None:
            raise PackError(next(problem.message for problem in problems if problem.blocking))
        key = parse_key(key_csv(rows), exam) if (rows := self._rows(work)) else None
        return Pack(exam, self.blank.files, len(self.blank.pages), version="", key=key, roster=self.roster)

    def files(self, work: Json) -> dict[str, bytes]:
        return pack_files(self.pack(work).exam, self.blank.files, self._rows(work))

    def _rows(self, work: Json) -> list[KeyRow]:
        present = {field["id"] for field in work["exam"]["fields"]}
        rows = {name: row for name, row in self.rules.items() if name in present and not row.answer}
        for row in work["key"]:
            name = str(row["field"])
            before = self.rules.get(name, KeyRow(name, "", 0))
            rows[name] = before._replace(answer=str(row["answer"]), points=float(row["points"]))
        return list(rows.values())

    @cached_property
    def _codes(self) -> list[str]:
        return [code.text for code in zxing(self.blank.grey(1, PICTURE_PX_PER_MM))]

    def _is_printed(self, page: int, box: Box) -> bool:
        if page not in self._probes:
            self._probes[page] = self.blank.grey(page, PROBE_PX_PER_MM)
        x, y, width, height = (max(0, round(side * PROBE_PX_PER_MM)) for side in box)
        return bool((self._probes[page][y : y + height, x : x + width] < PRINTED).any())


@lru_cache(maxsize=256)  # OCR takes a second, and every edit is checked
def _words(blank: BlankForm, page: int, box: Box, language: str) -> list[Word]:
    return page_words(blank, page, box, language)


def _key_row(name: str, entry: KeyEntry) -> KeyRow:
    def text(answer: object) -> str:
        return " ".join(sorted(answer)) if isinstance(answer, frozenset) else str(answer)

    tolerance = f"{entry.tolerance:f}{'%' * entry.in_percent}" if entry.tolerance else ""
    penalty = f"{entry.penalty:f}" if entry.penalty else ""
    answer = "|".join(sorted(map(text, entry.answers)))
    return KeyRow(name, answer, float(entry.points), penalty, tolerance, entry.rule or "")
