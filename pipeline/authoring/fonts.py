"""Finds the fonts of a booklet, and sets plain text in them."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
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
LEFT, CENTRE, RIGHT = 0, 1, 2


@dataclass(frozen=True)
class Fonts:
    regular: str
    bold: str

    def paragraph(
        self, text: str, size: float, leading: float = 1.25, *, bold: bool = False, align: int = LEFT
    ) -> Paragraph:
        """The text as it was typed: nothing in it is markup."""
        font = self.bold if bold else self.regular
        _check_coverage(text, font)
        style = ParagraphStyle("", fontName=font, fontSize=size, leading=size * leading, alignment=align)
        style.wordWrap = "CJK" if UNSPACED.search(text) else None
        return Paragraph(escape(text.strip()).replace("\n", "<br/>"), style)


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
