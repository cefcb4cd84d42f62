"""Plots how often readings are right against how sure they were."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import log10

from reportlab.graphics import renderSVG
from reportlab.graphics.shapes import Circle, Drawing, Group, Line, Rect, String
from reportlab.lib import colors

from pipeline.measure.tally import TESTS, Outcome

EDGES = (0, 0.6, 0.8, 0.9, 0.97, 0.99, 0.999, 1.01)
TICKS = (0.3, 0.5, 0.8, 0.9, 0.99, 0.999, 0.9999)
FEWEST_READINGS = 5
PANEL, GAP = 190, 52
INK, GRID = colors.HexColor("#1f5fa8"), colors.HexColor("#dddddd")


def reliability_svg(outcomes: Sequence[Outcome]) -> str:
    kinds = sorted({outcome.kind for outcome in outcomes} - {TESTS})
    drawing = Drawing(len(kinds) * (PANEL + GAP) + 16, PANEL + 72)
    paper = Rect(0, 0, drawing.width, drawing.height)
    paper.fillColor, paper.strokeColor = colors.white, None
    drawing.add(paper)
    for index, kind in enumerate(kinds):
        panel = _panel(kind, [each for each in outcomes if each.kind == kind and each.clear])
        panel.translate(GAP + index * (PANEL + GAP), 42)
        drawing.add(panel)
    return str(renderSVG.drawToString(drawing))


def bins(outcomes: Sequence[Outcome]) -> Iterator[tuple[float, float, int]]:
    """The mean confidence, the share right and the number of readings in each band of confidence."""
    for low, high in pairwise(EDGES):
        band = [(each.confidence, each.right) for each in outcomes if each.confidence and low <= each.confidence < high]
        if len(band) >= FEWEST_READINGS:
            yield sum(sure for sure, _ in band) / len(band), sum(right for _, right in band) / len(band), len(band)


def _panel(title: str, outcomes: Sequence[Outcome]) -> Group:
    panel = Group(_text(PANEL / 2, PANEL + 14, title, 12), _text(PANEL / 2, -30, "confidence (%)", 9))
    upright = Group(_text(0, 0, "right (%)", 9), transform=(0, 1, -1, 0, -34, PANEL / 2))
    panel.add(upright)
    for tick in TICKS:
        at, label = _place(tick), f"{100 * tick:g}"
        panel.add(Group(Line(at, 0, at, PANEL, strokeColor=GRID), Line(0, at, PANEL, at, strokeColor=GRID)))
        panel.add(Group(_text(at, -13, label, 8), _text(-15, at - 3, label, 8)))
    panel.add(Line(0, 0, PANEL, PANEL, strokeColor=colors.grey, strokeDashArray=[3, 3]))
    points = [(_place(sure), _place(right), count) for sure, right, count in bins(outcomes)]
    for start, end in pairwise(points):
        panel.add(Line(*start[:2], *end[:2], strokeColor=INK))
    for x, y, count in points:
        panel.add(Group(Circle(x, y, 3, fillColor=INK, strokeColor=None), _text(x + 4, y - 12, str(count), 7)))
    return panel


def _place(share: float) -> float:
    """Log odds, so that 99% and 99.9% lie apart."""
    low, at, high = (log10(each / (1 - each)) for each in (TICKS[0], min(max(share, TICKS[0]), TICKS[-1]), TICKS[-1]))
    return PANEL * (at - low) / (high - low)


def _text(x: float, y: float, text: str, size: float) -> String:
    return String(x, y, text, fontName="Helvetica", fontSize=size, textAnchor="middle")
