"""From an exam's description to all its files: the pack, the key and the booklets to print."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pipeline.authoring.checks import key_problems, unanswered
from pipeline.authoring.description import Description, load_description
from pipeline.authoring.furniture import print_copies
from pipeline.authoring.packing import PRINT_PDF, Files, pack_files, write_folder
from pipeline.authoring.typeset import typeset
from pipeline.errors import PackError
from pipeline.exam import Exam
from pipeline.limits import MAX_PACK_PAGES
from pipeline.pack import Pack
from pipeline.readers.words import words_of


@dataclass(frozen=True)
class Composed:
    exam: Exam
    page_count: int
    files: Files
    unanswered: tuple[str, ...]  # the fields that the key leaves out


def write_exam(folder: Path, description: Description) -> Path:
    """Only the pack, with nothing to print."""
    booklet = typeset(description)
    write_folder(folder, pack_files(booklet.exam, [booklet.blank], booklet.key))
    return folder


def compose(path: Path, serials: Iterable[int]) -> Composed:
    description = load_description(path)
    try:
        booklet = typeset(description, path.parent)
    except PackError as error:
        raise PackError(f"{path}: {error}") from error
    exam = booklet.exam
    page_count = max(field.page for field in exam.fields)
    if page_count > MAX_PACK_PAGES:
        raise PackError(f"{path}: it makes {page_count} pages, and the limit is {MAX_PACK_PAGES}")
    pack = Pack(exam, (booklet.blank,), page_count, version="")
    for problem in key_problems(exam, booklet.key, lambda field: words_of(pack, field)):
        raise PackError(f"{path}: answer: {problem.message}")
    files = pack_files(exam, [booklet.blank], booklet.key)
    files[PRINT_PDF] = print_copies(booklet.blank, exam.id, booklet.code, serials) if exam.has_copies else booklet.blank
    return Composed(exam, page_count, files, tuple(unanswered(exam, booklet.key)))
