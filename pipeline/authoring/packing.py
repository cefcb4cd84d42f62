"""Turns an exam, its blank and its key into the files of a pack, and writes them without losing any."""

import csv
import io
import json
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import GradeboxError
from pipeline.exam import Exam

BLANK_PDF = "blank.pdf"

Files = Mapping[str, bytes]


class KeyRow(NamedTuple):
    field: str
    answer: str
    points: float


def pack_files(exam: Exam, blanks: Iterable[bytes], key: Iterable[KeyRow] = ()) -> dict[str, bytes]:
    files = {"exam.json": exam_json(exam), **dict(zip(exam.blank, blanks, strict=True))}
    if rows := list(key):
        files["key.csv"] = csv_bytes([KeyRow._fields, *((row.field, row.answer, f"{row.points:g}") for row in rows)])
    return files


def exam_json(exam: Exam) -> bytes:
    """One line to a field, so that the file can be read and compared."""
    settings = exam.model_dump(mode="json", exclude_none=True)
    settings = {"page_code": None, "candidate": None} | settings if not exam.page_codes else settings
    fields = ",\n".join(f"  {json.dumps(field, ensure_ascii=False)}" for field in settings.pop("fields"))
    keys = [key for key in Exam.model_fields if key in settings]
    head = "".join(f" {json.dumps(key)}: {json.dumps(settings[key], ensure_ascii=False)},\n" for key in keys)
    return f'{{\n{head} "fields": [\n{fields}\n ]\n}}\n'.encode()


def csv_bytes(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def refuse_existing(path: Path) -> None:
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise GradeboxError(f"{path} exists already; move it away or choose another name")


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
