"""Reads a CSV file as people and spreadsheets save it."""

import csv
import io
import unicodedata
from collections.abc import Sequence

from pipeline.errors import PackError

Row = tuple[int, dict[str, str]]  # the line number, and the cells by column

DELIMITERS = ",;\t"


def read_table(name: str, content: bytes, columns: Sequence[str]) -> list[Row]:
    """The rows under the first line that names all `columns`. Titles above it and empty rows are passed over."""
    try:
        text = unicodedata.normalize("NFC", content.decode("utf-8-sig"))
        tables = [_rows_under_header(name, text, delimiter, columns) for delimiter in DELIMITERS]
    except UnicodeDecodeError as error:
        raise PackError(f'{name}: the file is not UTF-8 text; save it as "CSV UTF-8"') from error
    except csv.Error as error:
        raise PackError(f"{name}: {error}") from error
    found = [table for table in tables if table is not None]
    if not found:
        raise PackError(f"{name}: no header row names the columns {', '.join(columns)}")
    return found[0]


def _rows_under_header(name: str, text: str, delimiter: str, columns: Sequence[str]) -> list[Row] | None:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    headers = ([cell.strip().lower() for cell in cells] for cells in reader)
    header = next((cells for cells in headers if set(columns) <= set(cells)), None)
    if header is None:
        return None
    rows = []
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise PackError(f"{name}: row {reader.line_num}: more cells than columns; quote a cell with {delimiter!r}")
        if any(cells):
            rows.append((reader.line_num, dict.fromkeys(columns, "") | dict(zip(header, cells, strict=False))))
    return rows
