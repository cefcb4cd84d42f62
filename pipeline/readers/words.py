"""The printed words of an underline field: from the PDF's text layer, else by Tesseract."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache

import cv2
import pypdfium2

from pipeline.errors import MissingLibraryError, PackError
from pipeline.exam import Box, UnderlineField
from pipeline.pack import Pack
from pipeline.scans import open_scan
from pipeline.vision.patch import Image

OCR_PX_PER_MM = 12
# From the first letter or digit to the last, with any accents that follow it.
WORD = re.compile(r"[^\W_](?:\S*[^\W_])?[\u0300-\u036f]*")
# PDFium puts these for a hyphen at the end of a line, and no line break after them.
LINE_END_HYPHENS = "\x02\ufffe"


@dataclass(frozen=True)
class Word:
    name: str  # as in a result: "the#2"
    box: Box


def words_of(pack: Pack, field: UnderlineField) -> list[Word]:
    content, frame = _blank_page(pack, field.page)
    size = pack.exam.page_size
    found = _within(field.box, _text_layer(content, frame, size)) if b"%PDF-" in content[:1024] else []
    found = found or _within(field.box, _recognised(content, frame, size, field.box, pack.exam.language))
    seen: Counter[str] = Counter()
    words = []
    for word in _in_reading_order(found):
        seen[word.name] += 1
        words.append(word if seen[word.name] == 1 else Word(f"{word.name}#{seen[word.name]}", word.box))
    return words


def printed_words(pack: Pack, field: UnderlineField) -> list[Word]:
    """Only those that are certain, which Tesseract's are not."""
    content, frame = _blank_page(pack, field.page)
    is_text = b"%PDF-" in content[:1024] and _within(field.box, _text_layer(content, frame, pack.exam.page_size))
    return words_of(pack, field) if is_text else []


def _blank_page(pack: Pack, page: int) -> tuple[bytes, int]:
    for content in pack.blanks:
        with open_scan(io.BytesIO(content)) as scan:
            if page <= len(scan):
                return content, page - 1
            page -= len(scan)
    raise IndexError(page)


def _within(box: Box, words: Iterable[Word]) -> list[Word]:
    return [word for word in words if box.holds(word.box.centre)]


def _in_reading_order(words: list[Word]) -> list[Word]:
    lines: list[list[Word]] = []
    for word in words:
        # Each word is compared with its nearest neighbour, so that a skewed line stays one line.
        line = next((line for line in reversed(lines) if _level(line[-1].box, word.box)), None)
        if line is None:
            lines.append([word])
        else:
            line.append(word)
    lines.sort(key=lambda line: line[0].box.centre[1])
    return [word for line in lines for word in line]


def _level(one: Box, other: Box) -> bool:
    return min(one.y + one.height, other.y + other.height) - max(one.y, other.y) > min(one.height, other.height) / 2


@lru_cache(maxsize=1)
def _text_layer(content: bytes, frame: int, size: tuple[float, float]) -> list[Word]:
    words = []
    with closing(pypdfium2.PdfDocument(content)) as document:
        page = document[frame]
        layer, fineness = page.get_textpage(), 100
        converter = pypdfium2.PdfPosConv(page, (0, 0, round(size[0] * fineness), round(size[1] * fineness), 0))
        codes = (pypdfium2.raw.FPDFText_GetUnicode(layer, index) for index in range(layer.count_chars()))
        text = re.sub(f"[{LINE_END_HYPHENS}]", " ", "".join(map(chr, codes)))
        for match in WORD.finditer(text):
            edges = [layer.get_charbox(index) for index in range(*match.span())]
            x, y = zip(*(converter.to_bitmap(*edge[at : at + 2]) for edge in edges for at in (0, 2)), strict=True)
            if max(x) > min(x) and max(y) > min(y):
                box = (min(x), min(y), max(x) - min(x), max(y) - min(y))
                words.append(Word(match[0], Box(*(value / fineness for value in box))))
    return words


def _recognised(content: bytes, frame: int, size: tuple[float, float], box: Box, language: str) -> Iterator[Word]:
    with open_scan(io.BytesIO(content)) as scan:
        pixels = round(size[0] * OCR_PX_PER_MM), round(size[1] * OCR_PX_PER_MM)
        page = cv2.resize(scan.page(frame), pixels, interpolation=cv2.INTER_CUBIC)
    left, top, width, height = (round(mm * OCR_PX_PER_MM) for mm in box)
    table = _tesseract(page[top : top + height, left : left + width], language)
    for text, x, y, across, down in zip(
        *(table[key] for key in ("text", "left", "top", "width", "height")), strict=True
    ):
        if match := WORD.search(str(text)):
            # Tesseract boxes a word with its punctuation, which is about half as wide as a letter.
            before, after = match.start() / 2, (len(str(text)) - match.end()) / 2
            letter = across / (before + len(match[0]) + after)
            found = (left + x + before * letter, top + y, len(match[0]) * letter, down)
            yield Word(match[0], Box(*(value / OCR_PX_PER_MM for value in found)))


def _tesseract(grey: Image, language: str) -> dict[str, list[int]]:
    import pytesseract  # slow to import, and most packs never need it

    try:
        if missing := sorted(set(language.split("+")) - set(pytesseract.get_languages())):
            package = f"tesseract-ocr-{missing[0].lower().replace('_', '-')}"
            raise MissingLibraryError(f"Tesseract's language {missing[0]!r}", package)
        padded = cv2.copyMakeBorder(grey, 0, 20, 0, 20, cv2.BORDER_CONSTANT, value=255)
        return dict(pytesseract.image_to_data(padded, language, "--psm 6", output_type=pytesseract.Output.DICT))
    except pytesseract.TesseractNotFoundError as error:
        raise MissingLibraryError("Tesseract", "tesseract-ocr") from error
    except pytesseract.TesseractError as error:
        raise PackError(f"blank: Tesseract could not read its words: {error.message}") from error
