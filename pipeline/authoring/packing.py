"""Turns an exam, its blank and its key into the files of a pack, and writes them without losing any."""

import csv
import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import GradeboxError
from pipeline.exam import Exam
from pipeline.pack.key import KEY_COLUMNS

BLANK_PDF, PRINT_PDF = "blank.pdf", "print.pdf"
PREVIEW_PDF, KEY_CSV, EARLIER = "preview.pdf", "key.csv", "earlier"

Files = Mapping[str, bytes]


class KeyRow(NamedTuple):
    field: str
    answer: str
    points: float
    penalty: str = ""
    tolerance: str = ""
    rule: str = ""


def pack_files(exam: Exam, blanks: Iterable[bytes], key: Iterable[KeyRow] = ()) -> dict[str, bytes]:
    files = {"exam.json": exam_json(exam), **dict(zip(exam.blank, blanks, strict=True))}
    if rows := list(key):
        files[KEY_CSV] = key_csv(rows)
    return files


def exam_json(exam: Exam) -> bytes:
    """One line to a field, so that the file can be read and compared."""
    settings = exam.model_dump(mode="json", exclude_none=True)
    settings = {"page_code": None, "candidate": None} | settings if not exam.page_codes else settings
    named = ({"id": field["id"], "type": field["type"]} | field for field in settings.pop("fields"))
    fields = ",\n".join(f"  {json.dumps(field, ensure_ascii=False)}" for field in named)
    keys = [key for key in Exam.model_fields if key in settings]
    head = "".join(f" {json.dumps(key)}: {json.dumps(settings[key], ensure_ascii=False)},\n" for key in keys)
    return f'{{\n{head} "fields": [\n{fields}\n ]\n}}\n'.encode()


def key_csv(rows: Iterable[KeyRow]) -> bytes:
    lines = [(row.field, row.answer, f"{row.points:.15g}", row.penalty, row.tolerance, row.rule) for row in rows]
    width = None if any(any(line[len(KEY_COLUMNS) :]) for line in lines) else len(KEY_COLUMNS)
    return csv_bytes(line[:width] for line in [KeyRow._fields, *lines])


def csv_bytes(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def refuse_existing(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise GradeboxError(f"{path} exists already; move it away or choose another name")


def write_file(path: Path, content: bytes) -> None:
    refuse_existing(path)
    try:
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise GradeboxError(f"{path}: cannot be written: {error.strerror}") from error


def write_folder(folder: Path, files: Files) -> None:
    """Writes a new folder, whole or not at all."""
    refuse_existing(folder)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".gradebox-") as scratch:
            draft = Path(scratch, "pack")
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            if folder.exists():  # it is empty, but someone's shell may be in it
                shutil.copytree(draft, folder, dirs_exist_ok=True)
            else:
                draft.rename(folder)
    except OSError as error:
        raise GradeboxError(f"{folder}: cannot be written: {error.strerror}") from error


def update_folder(folder: Path, files: Files) -> None:
    """Saves a pack over itself. What it replaces, or a key that it drops, is kept under earlier/1, earlier/2, ..."""
    if not (folder / "exam.json").exists():
        write_folder(folder, files)
        return
    names = {*files, KEY_CSV}
    names |= {name.replace(".csv", ".xlsx") for name in names}  # a table may have come as a workbook
    try:
        old = {path.name: path.read_bytes() for path in folder.iterdir() if path.name.lower() in names}
        if replaced := {name: old[name] for name in old.keys() - {PREVIEW_PDF} if files.get(name) != old[name]}:
            write_folder(next(path for n in count(1) if not (path := folder / EARLIER / str(n)).exists()), replaced)
        for name in old.keys() - files.keys():
            (folder / name).unlink()
        for name in sorted(files, key=lambda name: name == "exam.json"):  # last, once all that it names is there
            if files[name] != old.get(name):
                (folder / f".{name}.new").write_bytes(files[name])
                (folder / f".{name}.new").replace(folder / name)
    except OSError as error:
        raise GradeboxError(f"{folder}: cannot be written: {error.strerror}") from error


def zipped(files: Files) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so always the same
    return file.getvalue()
