"""Writes a table as CSV or xlsx, row by row. Text stays text: it is never a formula, and loses no leading zero."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

import xlsxwriter

from pipeline.reports.rows import Row

# A spreadsheet that opens a CSV file takes a cell for a formula by its first character. A number is harmless.
# Where the decimal sign is a comma, it also starts a cell after each semicolon.
_FORMULA = re.compile(r"(?:\A|(?<=;))(?=\s*[=@]|\s*[-+](?!\d*\.?\d+\Z)|[\t\r])")
# In text that is already CSV: whatever might be such a cell.
_SUSPECT = re.compile(r"[=@+\t]|-(?<![^\s,;\"]-)|\r(?<=[;\"]\r)")
BLOCK_ROWS = 200
SHEET_ROWS = 1_048_576


def write_csv(rows: Iterator[Row], file: BinaryIO) -> None:
    file.write("\N{ZERO WIDTH NO-BREAK SPACE}".encode())  # by which Excel knows UTF-8
    while block := list(islice(rows, BLOCK_ROWS)):
        text = _as_csv(block)
        if _SUSPECT.search("," + text):  # looking at each cell costs more than all the rest
            text = _as_csv([[_FORMULA.sub("'", cell) if type(cell) is str else cell for cell in row] for row in block])
        file.write(text.encode())


def _as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def write_xlsx(rows: Iterator[Row], file: BinaryIO) -> None:
    """A table that is too long for one sheet goes on in the next."""
    header = next(rows)
    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        bold, as_text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        while (first := list(islice(rows, 1))) or not book.worksheets():
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(header) - 1, 12)
            for number, row in enumerate(chain([header], first, islice(rows, SHEET_ROWS - 2))):
                for column, cell in enumerate(row):
                    if isinstance(cell, str) and cell:
                        sheet.write_string(number, column, cell, as_text if number else bold)
                    elif isinstance(cell, int | float):
                        sheet.write_number(number, column, cell)


WRITERS = {"csv": write_csv, "xlsx": write_xlsx}
