"""The analysis as SVG. It draws in the colour of the text around it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape

from pipeline.reports.analysis import Analysis

WIDTH, HEIGHT = 440, 280
LEFT, RIGHT, TOP, BOTTOM = 58, 424, 14, 234
MOST_BARS = 40
BLUE, RED = "#3d7dca", "#d9463e"


@dataclass(frozen=True)
class _Axis:
    title: str
    low: float
    high: float
    start: float  # on the picture
    end: float

    def at(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    def ticks(self, least_step: float = 0) -> list[float]:
        step = max(least_step, _round_step((self.high - self.low) / 6))
        return [n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)]


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def score_distribution(analysis: Analysis) -> str:
    low, high = min(0, *analysis.scores), max(analysis.most or 1, *analysis.scores)
    step = _round_step((high - low or 1) / MOST_BARS)
    if all(float(score).is_integer() for score in analysis.scores):
        step = max(1, step)
    bars: Counter[int] = Counter()
    for score, count in analysis.scores.items():
        bars[math.floor(score / step + 1e-9)] += count
    x = _Axis("score", math.floor(low / step) * step, high + step, LEFT, RIGHT)
    y = _Axis("tests", 0, max(bars.values()) * 1.05, BOTTOM, TOP)
    shapes = (
        f'<path d="M{x.at((bar + 0.06) * step)} {BOTTOM}V{y.at(count)}H{x.at((bar + 0.94) * step)}V{BOTTOM}" '
        f'fill="{BLUE}"><title>From {bar * step:g}: {count:,}</title></path>'
        for bar, count in sorted(bars.items())
    )
    return _plot("How many tests have each score", x, y, shapes, least_step=1)


def item_map(analysis: Analysis) -> str:
    """A field whose key is in doubt is a named diamond."""
    items = [item for item in analysis.items if item.difficulty is not None]
    lowest = min([-0.2, *((item.discrimination or 0) - 0.1 for item in items)])
    x, y = _Axis("share of the points earned", 0, 1, LEFT, RIGHT), _Axis("discrimination", lowest, 1, BOTTOM, TOP)

    def shapes() -> Iterator[str]:
        for item in items:
            across, up = x.at(item.difficulty or 0), y.at(item.discrimination or 0)
            name = escape(item.field)
            if item.doubt:
                yield f'<path d="M{across} {up - 7}l7 7l-7 7l-7 -7z" fill="{RED}"/>'
                yield f'<text x="{across + 10}" y="{up + 4}" font-weight="bold">{name}</text>'
            else:
                yield f'<circle cx="{across}" cy="{up}" r="4.5" fill="{BLUE}"><title>{name}</title></circle>'

    return _plot("Each field's discrimination against its difficulty", x, y, shapes())


def _plot(title: str, x: _Axis, y: _Axis, shapes: Iterable[str], least_step: float = 0) -> str:
    grid = [
        f'<path d="M{LEFT} {y.at(tick)}H{RIGHT}" stroke="currentColor" opacity="{0.15 if tick else 0.6}"/>'
        f'<text x="{LEFT - 6}" y="{y.at(tick) + 4}" text-anchor="end">{tick:,g}</text>'
        for tick in y.ticks(least_step)
    ]
    grid += [f'<text x="{x.at(tick)}" y="{BOTTOM + 18}" text-anchor="middle">{tick:g}</text>' for tick in x.ticks()]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}" '
        f'font-family="sans-serif" font-size="12" fill="currentColor">{"".join(grid)}{"".join(shapes)}'
        f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 8}" text-anchor="middle">{x.title}</text>'
        f'<text transform="translate(12 {(TOP + BOTTOM) / 2}) rotate(-90)" text-anchor="middle">{y.title}</text></svg>'
    )


def plots(analysis: Analysis) -> dict[str, str]:
    """Those that there are data for, by name."""
    drawn = {"scores": score_distribution(analysis)} if analysis.scores else {}
    return drawn | ({"items": item_map(analysis)} if analysis.scores and analysis.most else {})
