"""Finds the fonts of a booklet, and sets plain text in them."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Final, Literal
from xml.sax.saxutils import escape

import reportlab
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont
from reportlab.platypus import Paragraph

from pipeline.errors import PackError

BUNDLED = Path(reportlab.__file__).parent / "fonts"
# Every PDF reader and printer has these, for Western European text.
STANDARD = {"Helvetica": ("Helvetica", "Helvetica-Bold"), "Times": ("Times-Roman", "Times-Bold")}
# Chinese and Japanese have no spaces, so their lines may break anywhere.
UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
# Loose accents, and Hebrew to Khmer: their letters join or move. Elsewhere shaping would only add ligatures.
SHAPED = re.compile("[\u0300-\u036f\u0590-\u109f\u1780-\u17ff]")
RIGHT_TO_LEFT = ("R", "AL")
LEFT: Final = 0
CENTRE: Final = 1
RIGHT: Final = 2
Align = Literal[0, 1, 2]


@dataclass(frozen=True)
class Fonts:
    regular: str
    bold: str

    def paragraph(
        self, text: str, size: float, leading: float = 1.25, *, bold: bool = False, align: Align = LEFT
    ) -> Paragraph:
        """The text as it was typed: nothing in it is markup."""
        font = self.bold if bold else self.regular
        _check_coverage(text, font)
        style = ParagraphStyle("", fontName=font, fontSize=size, leading=size * leading, alignment=align)
        style.wordWrap = "CJK" if UNSPACED.search(text) else None
        style.shaping = int(bool(SHAPED.search(text)))
        if any(unicodedata.bidirectional(character) in RIGHT_TO_LEFT for character in text):
            return TwoWayParagraph(text.strip(), style)
        return Paragraph(_markup(text.strip()), style)


class TwoWayParagraph(Paragraph):
    """Text with words that run from right to left. Their order depends on where the lines break."""

    def __init__(self, text: str, style: ParagraphStyle) -> None:
        self._typed = text
        self._backwards = _runs_backwards(text, default=False)
        super().__init__(_markup(text), style)

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        lines = [" ".join(self._reordered(line)) for line in self._lines(width)]
        if self._backwards and len(lines) > 1 and self.style.alignment == LEFT:  # a caption stays by its option
            self.style.alignment = RIGHT
        super().__init__(_markup("\n".join(lines)), self.style)
        return super().wrap(width, height)

    def split(self, width: float, height: float) -> list[Paragraph]:  # type: ignore[override]
        lines, count = [" ".join(line) for line in self._lines(width)], int(height // self.style.leading)
        return [TwoWayParagraph("\n".join(part), self.style) for part in (lines[:count], lines[count:])]

    def _lines(self, width: float) -> Iterator[list[str]]:
        for typed in self._typed.splitlines():
            line: list[str] = []
            for word in typed.split():
                if (
                    line
                    and Paragraph(_markup(" ".join([*line, word])), self.style).wrap(width, 1e9)[1]
                    > 1.5 * self.style.leading
                ):
                    yield line
                    line = []
                line.append(word)
            yield line

    def _reordered(self, words: list[str]) -> list[str]:
        runs = groupby(words, key=lambda word: _runs_backwards(word, default=self._backwards))
        ordered = [list(run)[:: -1 if backwards else 1] for backwards, run in runs]
        return [word for run in ordered[:: -1 if self._backwards else 1] for word in run]


def _runs_backwards(text: str, default: bool) -> bool:
    kinds = (unicodedata.bidirectional(character) for character in text)
    return next((kind != "L" for kind in kinds if kind in (*RIGHT_TO_LEFT, "L")), default)


def _markup(text: str) -> str:
    return escape(text).replace("\n", "<br/>")


def load_fonts(font: str = "Vera", bold_font: str | None = None, folder: Path = Path()) -> Fonts:
    if font in STANDARD:
        return Fonts(*STANDARD[font])
    if font == "Vera":
        return Fonts(_register(BUNDLED / "Vera.ttf"), _register(BUNDLED / "VeraBd.ttf"))
    return Fonts(_register(folder / font), _register(folder / (bold_font or font)))


def _register(path: Path) -> str:
    try:
        name = "font" + hashlib.sha256(path.read_bytes()).hexdigest()[:12]
        if name not in pdfmetrics.getRegisteredFontNames():
            pdfmetrics.registerFont(TTFont(name, str(path)))
    except OSError as error:
        raise PackError(f"font: {path}: {error.strerror}; give Vera, Helvetica, Times or a .ttf file") from error
    except TTFError as error:
        raise PackError(f"font: {path}: it is not a TrueType font that may be embedded ({error})") from error
    return name


def _check_coverage(text: str, name: str) -> None:
    """A missing glyph would be printed as an empty box, with no complaint."""
    font = pdfmetrics.getFont(name)
    for character in "".join(text.split()):
        if not (ord(character) in font.face.charToGlyph if isinstance(font, TTFont) else _is_western(character)):
            raise PackError(f"the font has no {character!r} (U+{ord(character):04X}); choose a .ttf font that has it")


def _is_western(character: str) -> bool:
    return bool(character.encode("cp1252", "ignore"))
