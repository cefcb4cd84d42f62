"""A test as a PDF for an appeal: its score, every answer, its history, and each page with the readings drawn on."""

import io
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Frame, Paragraph

from pipeline.authoring.fonts import load_fonts
from pipeline.authoring.sheet import Jpeg, new_canvas
from pipeline.exhibits.annotation import Judged, Note, Outcome, figure, spelt
from pipeline.exhibits.pictures import jpeg
from pipeline.pack import Pack
from pipeline.pack.key import most_points
from pipeline.results import Result
from pipeline.vision.patch import Image

# It has Cyrillic, Greek and all Latin letters. The bundled font has only Western ones.
WIDE_FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
COLOURS = {Outcome.RIGHT: "#17693a", Outcome.WRONG: "#ad1f1f", Outcome.WAITS: "#855200", Outcome.PARTLY: "#855200"}
NEUTRAL = "#1f4e8c"
TAG_POINTS = 8

Sheet = tuple[str, Image, Sequence[Note]]  # a caption, the page laid over its blank, and its notes


def appeal_pdf(
    result: Result, pack: Pack, judged: Sequence[Judged], history: Sequence[str], sheets: Iterable[Sheet]
) -> bytes:
    file = io.BytesIO()
    canvas = new_canvas(file, A4, f"{result['exam']} {result['candidate'] or ''}", dated=True)
    story: list[Any] = [_line(f"{pack.exam.title or pack.exam.id}: {result['candidate'] or 'no candidate'}", 16)]
    story += [_line(text) for text in _summary(result, pack)]
    story += [_line("Answers", 12), *(_line(_described(each)) for each in judged)]
    story += [_line("History", 12), *map(_line, history)] if history else []
    while story:
        frame = Frame(18 * mm, 15 * mm, A4[0] - 36 * mm, A4[1] - 30 * mm)
        frame.addFromList(story, canvas)
        if story and (parts := frame.split(story[0], canvas)):  # or one that is longer than a page would never fit
            story[:1] = parts
            frame.addFromList(story, canvas)
        canvas.showPage()
    for sheet in sheets:
        _draw(canvas, pack.exam.page_size, *sheet)
    canvas.save()
    return file.getvalue()


def _summary(result: Result, pack: Pack) -> list[str]:
    score = "none" if result["score"] is None else f"{figure(result['score'])} of {figure(most_points(pack.key or {}))}"
    grade = f", grade {result['grade']}" if "grade" in result else ""
    return [
        f"Score: {score}{grade}. {'Final' if result['final'] else 'Provisional'}; the test is {result['status']}.",
        f"Exam {result['exam']}, test {result['id']}, revision {result['revision']}, key {result['versions']['key']}.",
        *(fault["message"] for fault in result["faults"]),
    ]


def _described(each: Judged) -> str:
    answer = each.answer
    text = f"{each.field.id}: " + ", ".join(filter(None, (each.value, each.outcome, each.points))) + "."
    if "machine_value" in answer:
        text += f" Settled by {answer['by']} at {answer['at']}; the machine read {spelt(answer['machine_value'])}."
    elif "by" in answer:
        text += f" Marked by {answer['by']} at {answer['at']}. {answer['comment']}"
    return text


def _draw(canvas: Canvas, size: tuple[float, float], caption: str, picture: Image, notes: Sequence[Note]) -> None:
    width, height = size
    canvas.setPageSize((width * mm, height * mm))
    canvas.drawImage(Jpeg(jpeg(picture)), 0, 0, width * mm, height * mm, preserveAspectRatio=True)
    canvas.setFont(_font(), TAG_POINTS)
    canvas.drawString(4 * mm, 3 * mm, _printable(caption))
    for note in notes:
        colour = HexColor(COLOURS.get(note.judged.outcome, NEUTRAL))
        canvas.setStrokeColor(colour)
        for x, y, across, down in note.rings:
            canvas.roundRect(x * mm, (height - y - down) * mm, across * mm, down * mm, mm)
        x, y, across, down = note.tag
        canvas.setFillColor(colour)
        canvas.roundRect(x * mm, (height - y - down) * mm, across * mm, down * mm, mm, stroke=0, fill=1)
        canvas.setFillColor("white")
        canvas.drawCentredString((x + across / 2) * mm, (height - y - 0.72 * down) * mm, _printable(note.text))
    canvas.showPage()


def _line(text: str, size: float = 9) -> Paragraph:
    style = ParagraphStyle("", fontName=_font(), fontSize=size, leading=1.4 * size, spaceBefore=2 * (size - 9))
    return Paragraph(escape(_printable(text)), style)


def _printable(text: str) -> str:
    """A letter that the font lacks is given by its number, since an empty box would say nothing."""
    font = pdfmetrics.getFont(_font())
    known = font.face.charToGlyph if isinstance(font, TTFont) else {}
    return "".join(each if each.isspace() or ord(each) in known else f"[U+{ord(each):04X}]" for each in text)


@cache
def _font() -> str:
    return load_fonts(str(WIDE_FONT) if WIDE_FONT.exists() else "Vera").regular
