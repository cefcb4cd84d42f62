"""Grade bands: the least score for each grade."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from pipeline.errors import PackError
from pipeline.pack.tables import parse_number, read_table

GRADE_COLUMNS = ("grade", "from")


class Band(NamedTuple):
    grade: str
    least: Decimal
    in_percent: bool


def parse_bands(content: bytes, name: str = "grades.csv") -> tuple[Band, ...]:
    """The best grade first."""
    bands: list[Band] = []
    for line, row in read_table(name, content, GRADE_COLUMNS):
        try:
            band = Band(row["grade"], parse_number(row["from"].removesuffix("%"), "from"), row["from"].endswith("%"))
            if not band.grade:
                raise ValueError("the grade has no name")
            if any(band.least and other.least and other.in_percent != band.in_percent for other in bands):
                raise ValueError("give every band in points, or every band in per cent")
            if any(other.least == band.least for other in bands):
                raise ValueError(f"an earlier grade also starts from {row['from']}")
        except ValueError as error:
            raise PackError(f"{name}: row {line}: {error}") from error
        bands.append(band)
    if not bands:
        raise PackError(f"{name}: it lists no grade")
    return tuple(sorted(bands, key=lambda band: -band.least))


def grade_of(bands: Sequence[Band], score: Decimal, most: Decimal) -> str:
    """The lowest grade also takes what lies below it."""
    reached = (band for band in bands if score >= (band.least * most / 100 if band.in_percent else band.least))
    return next(reached, bands[-1]).grade
