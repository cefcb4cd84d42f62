"""All that depends only on a pack's blank, worked out once."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.errors import PackError, ScanError
from pipeline.exam import Box, EssayField, Exam, Field, Sticker, UnderlineField
from pipeline.pack import Pack
from pipeline.pack.key import unknown_word
from pipeline.page_codes import parse_page_code
from pipeline.readers import Reader, readers_for
from pipeline.readers.words import Word, printed_words
from pipeline.scans import open_scan
from pipeline.vision.blank import Blank, Layout
from pipeline.vision.blankness import Blankness
from pipeline.vision.codes import zxing
from pipeline.vision.patch import Image, Points


@dataclass(frozen=True, eq=False)
class FormPage:
    exam: Exam
    number: int
    blank: Blank
    fields: tuple[Field, ...]
    readers: list[Reader]
    code: Points | None  # the corners of its page code, in mm
    sticker: Sticker | None
    printed_barcodes: frozenset[str]
    empty: bool

    def prints(self, code: str) -> bool:
        """Whether a code is the form's own, and so no sticker. A page code differs from copy to copy."""
        return code in self.printed_barcodes or (self.exam.has_copies and bool(parse_page_code(self.exam, code)))

    @cached_property
    def code_place(self) -> tuple[float, ...] | None:
        """The same for all pages whose code is in about the same place."""
        return None if self.code is None else (*self.blank.size, *(self.code.mean(axis=0) / 5).round().tolist())


@dataclass(frozen=True, eq=False)
class Form:
    pack: Pack
    pages: tuple[FormPage, ...]

    @property
    def optional_pages(self) -> frozenset[int]:
        """Those that the pack names, and those that no scan could tell from a blank back."""
        return frozenset(self.pack.exam.optional_pages) | {page.number for page in self.pages if page.empty}


def prepare(pack: Pack) -> Form:
    check_key_words(pack, printed_words)
    return Form(pack, tuple(prepare_pages(pack)))


def prepare_pages(pack: Pack) -> Iterator[FormPage]:
    return (_prepare_page(pack, number, grey) for number, grey in enumerate(_blank_pages(pack), 1))


def check_key_words(
    pack: Pack, words: Callable[[Pack, UnderlineField], Sequence[Word]], name: str | None = None
) -> None:
    for field_id, entry in (pack.key or {}).items():
        field = pack.exam.field_by_id[field_id]
        if isinstance(field, UnderlineField) and (
            why := unknown_word(entry, field, [word.name for word in words(pack, field)])
        ):
            raise PackError(f"{name or f'{pack.exam.id}: key.csv'}: row {entry.line}: {why}")


def code_box(corners: Points) -> Box:
    return Box(*corners.min(axis=0), *np.ptp(corners, axis=0))


def _blank_pages(pack: Pack) -> Iterator[Image]:
    for name, content in zip(pack.exam.blank, pack.blanks, strict=True):
        try:
            with open_scan(io.BytesIO(content)) as scan:
                yield from map(scan.page, range(len(scan)))
        except ScanError as error:
            raise PackError(f"{pack.exam.id}: blank: {name}: {error}") from error


def _prepare_page(pack: Pack, number: int, grey: Image) -> FormPage:
    exam = pack.exam
    fields = tuple(field for field in exam.fields if field.page == number)
    sticker = exam.sticker if exam.sticker and exam.sticker.page == number else None
    code = _find_code(exam, number, grey)
    varying = [code_box(code).grown(1)] if code is not None and exam.has_copies else []
    blank = Blank(grey, exam.page_size, _layout(fields, [*varying, sticker.box] if sticker else varying))
    if (fields or sticker) and not blank.can_be_aligned:
        raise PackError(f"{exam.id}: blank: page {number} has too little print to align a scan on; add corner marks")
    printed = frozenset(code.text for code in zxing(grey, sticker.symbology)) if sticker else frozenset()
    empty = not (fields or sticker) and Blankness(blank.as_scanned()).is_blank
    return FormPage(exam, number, blank, fields, readers_for(pack, blank, fields), code, sticker, printed, empty)


def _layout(fields: Sequence[Field], varying: Sequence[Box]) -> Layout:
    roomy = [field for field in fields if isinstance(field, EssayField | UnderlineField)]
    cells = [box for field in fields if field not in roomy for box in field.answer_boxes]
    return Layout(varying, cells, [field.box for field in roomy])


def _find_code(exam: Exam, number: int, grey: Image) -> Points | None:
    for code in zxing(grey) if exam.page_code or exam.page_codes else ():
        if parsed := parse_page_code(exam, code.text):
            if parsed.page != number:
                raise PackError(f"{exam.id}: blank: its page {number} bears the code of page {parsed.page}")
            corners: Points = code.corners * np.divide(exam.page_size, grey.shape[::-1])
            return corners
    return None
