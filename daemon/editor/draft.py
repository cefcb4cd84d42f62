"""A blank that is open in the editor. The zones and the key live in the browser, which sends them when it asks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, cached_property, lru_cache, partial
from typing import Any, Self

from pydantic import TypeAdapter

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.checks import Problem, key_problems, unanswered, validate, zone_problems
from pipeline.authoring.packing import KeyRow, key_csv, pack_files
from pipeline.authoring.zoning import page_words
from pipeline.errors import PackError
from pipeline.exam import Box, Exam, UnderlineField
from pipeline.exhibits.pictures import png
from pipeline.pack import Pack
from pipeline.pack.key import Answer, KeyEntry, parse_key
from pipeline.pack.roster import parse_roster
from pipeline.page_codes import parse_page_code
from pipeline.readers.words import Word
from pipeline.vision.codes import zxing

Json = dict[str, Any]

# Sharp on a large screen, where a page is about 1,400 pixels wide.
PICTURE_PX_PER_MM = 7
# Shrunk to this, a hairline is still darker than PRINTED.
PROBE_PX_PER_MM, PRINTED = 4, 225
NAMES_SHOWN = 8
KEY_ROWS = TypeAdapter(list[KeyRow])


@dataclass
class Draft:
    blank: BlankForm
    opened: Json | None = None  # the exam and key of the pack that it came from
    tables: Mapping[str, bytes] = field(default_factory=dict)  # the roster and the grade bands, as they came
    is_uploaded: bool = False  # so its tables are not yet where it is saved
    pages_zoned: int = 0

    def __post_init__(self) -> None:
        # Every edit is checked, and OCR takes a second.
        self.words = lru_cache(maxsize=256)(partial(page_words, self.blank))
        self._probe = cache(partial(self.blank.grey, px_per_mm=PROBE_PX_PER_MM))

    @classmethod
    def of(cls, pack: Pack, is_uploaded: bool = False) -> Self:
        key = [_key_row(name, entry)._asdict() for name, entry in (pack.key or {}).items()]
        tables = {name: pack.files[name] for name in ("roster.csv", "grades.csv") if name in pack.files}
        return cls(BlankForm.of(pack), {"exam": pack.exam.model_dump(mode="json"), "key": key}, tables, is_uploaded)

    @cached_property
    def name(self) -> str:
        """The same after a restart, so that a page that is still open can go on."""
        parts = (*self.blank.files, *self.tables.values(), repr((self.blank.size, self.is_uploaded)).encode())
        return hashlib.sha256(b"".join(parts)).hexdigest()[:24]

    def describe(self) -> Json:
        return {"draft": self.name, "pages": len(self.blank.pages), "size": self.blank.size, **(self.opened or {})}

    def picture(self, page: int) -> bytes:
        return png(self.blank.grey(page, PICTURE_PX_PER_MM))

    def check(self, work: Json) -> tuple[Exam | None, list[Problem]]:
        """The exam, unless a problem blocks it."""
        exam = validate(work["exam"] | {"format": 1, "blank": self.blank.names, "page_size": self.blank.size})
        if not isinstance(exam, Exam):
            return None, exam
        if max((zone.page for zone in exam.zones().values()), default=1) > len(self.blank.pages):
            return None, [Problem(None, "There are zones on pages that this blank does not have.", blocking=True)]

        def words_of(field: UnderlineField) -> list[Word]:
            return self.words(field.page, field.box, exam.language)

        rows = _rows(work)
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
        key = parse_key(key_csv(rows), exam) if (rows := _rows(work)) else None
        roster = frozenset(parse_roster(self.tables["roster.csv"])) if "roster.csv" in self.tables else None
        return Pack(exam, self.blank.files, len(self.blank.pages), version="", key=key, roster=roster)

    def files(self, work: Json) -> dict[str, bytes]:
        return pack_files(self.pack(work).exam, self.blank.files, _rows(work))

    @cached_property
    def _codes(self) -> list[str]:
        return [code.text for code in zxing(self.blank.grey(1, PICTURE_PX_PER_MM))]

    def _is_printed(self, page: int, box: Box) -> bool:
        x, y, width, height = (max(0, round(side * PROBE_PX_PER_MM)) for side in box)
        return bool((self._probe(page)[y : y + height, x : x + width] < PRINTED).any())


def _rows(work: Json) -> list[KeyRow]:
    return KEY_ROWS.validate_python(work["key"])


def _key_row(name: str, entry: KeyEntry) -> KeyRow:
    def text(answer: Answer) -> str:
        if isinstance(answer, Decimal):
            return f"{answer:f}"
        return answer if isinstance(answer, str) else " ".join(sorted(answer))

    tolerance = f"{entry.tolerance:f}{'%' * entry.in_percent}" if entry.tolerance else ""
    penalty = f"{entry.penalty:f}" if entry.penalty else ""
    answer = "|".join(sorted(map(text, entry.answers)))
    return KeyRow(name, answer, float(entry.points), penalty, tolerance, entry.rule or "")
