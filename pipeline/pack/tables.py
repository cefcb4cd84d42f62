"""Reads a CSV or xlsx file as people and spreadsheets save it."""

import csv
import difflib
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from pipeline.errors import PackError
from pipeline.limits import MAX_PACK_BYTES

Row = tuple[int, dict[str, str]]  # the line number, and the cells by column

DELIMITERS = ",;\t"
XLSX, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
ROUNDED = re.compile(r"[-+]?\d[.,]?\d*E[-+]\d+", re.IGNORECASE)
# "penalties" is 0.75 like "penalty", and "remark" or "result" at most 0.6 like any column.
MISSPELT = 0.72


def read_table(name: str, content: bytes, columns: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names all `columns`. Titles above it and empty rows are passed over."""
    try:
        text = unicodedata.normalize("NFC", as_csv(name, content, columns).decode("utf-8-sig"))
        lines = io.StringIO(text, newline=None).readlines()
        for delimiter in DELIMITERS:
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            if header := _header(reader, columns):
                _check_header(header, columns, optional, f"{name}: row {reader.line_num}")
                return list(_rows(name, lines, reader.line_num, delimiter, header))
    except UnicodeDecodeError as error:
        raise PackError(f'{name}: the file is not UTF-8 text; save it as "CSV UTF-8" or xlsx') from error
    except csv.Error as error:
        raise PackError(f"{name}: {error}") from error
    raise _no_header(name, columns)


def as_csv(name: str, content: bytes, columns: Sequence[str]) -> bytes:
    """Of a workbook, the one sheet that has the columns, row for row. Any other file stays as it is."""
    if content.startswith(XLS):
        raise PackError(f"{name}: it is an old Excel file, or has a password; save it as xlsx without one")
    if not content.startswith(XLSX):
        return content
    sheets = {title: rows for title, rows in _sheets(name, content).items() if _header(rows, columns)}
    if not sheets:
        raise _no_header(name, columns)
    if len(sheets) > 1:
        raise PackError(f"{name}: the sheets {' and '.join(map(repr, sheets))} all have these columns; keep one")
    text = io.StringIO()
    csv.writer(text).writerows(*sheets.values())
    return text.getvalue().encode()


def parse_number(text: str, what: str) -> Decimal:
    text = text.replace("\N{MINUS SIGN}", "-").strip()
    if GROUPED.fullmatch(text):
        raise ValueError(
            f"{what}: {text!r} can be read two ways; write {text.replace(',', '.')} or leave the comma out"
        )
    if ROUNDED.fullmatch(text):
        raise ValueError(f"{what}: a spreadsheet may have rounded {text!r}; write it out in a column formatted as text")
    if not NUMBER.fullmatch(text):
        raise ValueError(f"{what}: {text!r} is not a number")
    return Decimal(text.replace(",", "."))


def _no_header(name: str, columns: Sequence[str]) -> PackError:
    return PackError(f"{name}: no header row names the columns {', '.join(columns)}")


def _header(rows: Iterable[list[str]], columns: Sequence[str]) -> list[str] | None:
    headers = ([cell.strip().lower() for cell in cells] for cells in rows)
    return next((cells for cells in headers if set(columns) <= set(cells)), None)


def _check_header(header: list[str], columns: Sequence[str], optional: Sequence[str], where: str) -> None:
    others = [cell for cell in header if cell not in (*columns, *optional)]
    for column in (*columns, *optional):
        if header.count(column) > 1:
            raise PackError(f"{where}: the column {column!r} occurs twice")
        if column not in header and (alike := difflib.get_close_matches(column, others, cutoff=MISSPELT)):
            raise PackError(f"{where}: the column {alike[0]!r} would be ignored; call it {column!r}")


def _rows(name: str, lines: list[str], start: int, delimiter: str, header: list[str]) -> Iterator[Row]:
    reader, end = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), start
    for cells in reader:
        first, end = end + 1, start + reader.line_num
        if first < end:  # a quotation mark that is left open swallows the rows below
            try:
                list(csv.reader(lines[first - 1 : end], reader.dialect, strict=True))
            except csv.Error as error:
                raise PackError(f"{name}: row {first}: a quotation mark is not closed") from error
        cells = [" ".join(cell.split()) for cell in cells]
        if any(cells[len(header) :]):
            raise PackError(f"{name}: row {first}: more cells than columns; quote a cell with {delimiter!r}")
        if any(cells):
            yield first, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))


def _sheets(name: str, content: bytes) -> dict[str, list[list[str]]]:
    import openpyxl  # slow to import, and most packs have no workbook

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in archive.infolist()) > MAX_PACK_BYTES:
                raise ValueError("it is too large")
            sheets = openpyxl.load_workbook(io.BytesIO(content), data_only=True).worksheets
        return {
            sheet.title: [[_shown(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
            for sheet in sheets
            if sheet.sheet_state == "visible"
        }
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise PackError(f"{name}: it cannot be read as xlsx ({error}); save it as xlsx or CSV") from error


def _shown(value: object, number_format: str) -> str:
    """Keeps the two things that a number's format can mean: leading zeros, and per cent."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else " ".join(str(value).splitlines())
    number = Decimal(f"{value:.15g}")  # a spreadsheet's own precision
    if number_format.endswith("%"):
        return f"{(100 * number).normalize():f}%"
    return f"{number:f}".zfill(len(number_format) if set(number_format) == {"0"} else 0)
