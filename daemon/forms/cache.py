"""Prepares each form once, and keeps it for as long as its blank and the code stay the same."""

import hashlib
import logging
import os
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

import pipeline
from daemon.forms.file import is_whole, load, save
from daemon.workers import WorkerLostError, Workers
from pipeline.assembly import Booklet
from pipeline.errors import PackError
from pipeline.form import Form, check_key_words, prepare, prepare_pages
from pipeline.pack import Pack
from pipeline.readers.words import printed_words

log = logging.getLogger(__name__)

# A page takes about 4 MB, so this is room for thirty booklets. On a disk that is nearly full it is the share instead.
MOST_BYTES, MOST_SHARE_OF_FREE = 2 << 30, 0.1
# Tesseract takes seconds over each passage of a scanned blank, on a small box.
PATIENCE_SECONDS = 900


@dataclass(frozen=True)
class Prepared(Booklet):
    """An exam whose blank is known to be fit to read by."""

    file: Path | None  # None if the form could not be kept

    def for_worker(self) -> Self:
        return replace(self, pack=_bare(self.pack))

    def form(self) -> Form:
        if self.file:
            with suppress(OSError):  # it has made way for others since
                return load(self.file, self.pack)
        return prepare(self.pack)


def user_cache() -> Path:
    home = os.path.expanduser("~")  # noqa: PTH111  (Path.home fails for a user who has none)
    return Path(os.environ.get("XDG_CACHE_HOME") or f"{home}/.cache", "gradebox").absolute()


def prepared(pack: Pack, folder: Path) -> Prepared:
    """Works with a folder that is missing, unwritable or damaged too, only more slowly."""
    check_key_words(pack, printed_words)
    bare, file = _bare(pack), folder / f"{pack.version}-{_code_version()}"
    with suppress(OSError):
        _make_private(folder)
        if is_whole(file):
            file.touch()
            return Prepared(pack, load(file, bare).optional_pages, file)
    optional_pages, trouble = _in_a_worker(bare, file)
    if trouble:
        log.warning("The prepared form of %s is not kept in %s: %s.", pack.exam.id, folder, trouble)
    return Prepared(pack, optional_pages, None if trouble else file)


def _in_a_worker(pack: Pack, file: Path) -> tuple[frozenset[int], str | None]:
    """Preparing takes twice the memory that this process otherwise needs, and a decoder may crash on a blank."""
    with Workers(1, int, PATIENCE_SECONDS) as worker:
        with suppress(WorkerLostError):  # it may have been killed for reasons of its own
            return worker.submit(_prepare_and_keep, pack, file).result()
        try:
            return worker.submit(_prepare_and_keep, pack, file).result()
        except WorkerLostError as loss:
            raise PackError(f"{pack.exam.id}: blank: the reader {loss}") from loss


def _prepare_and_keep(pack: Pack, file: Path) -> tuple[frozenset[int], str | None]:
    try:
        _make_private(file.parent)
        save(pack, prepare_pages(pack), file)
        form = load(file, pack)
        _make_room(file.parent)
    except OSError as error:
        return prepare(pack).optional_pages, error.strerror or str(error)
    return form.optional_pages, None if file.exists() else "there is no room"


def _bare(pack: Pack) -> Pack:
    """Only what `version` stands for, and so all that a form may depend on."""
    return Pack(pack.exam, pack.blanks, pack.page_count, pack.version)


@cache
def _code_version() -> str:
    """Changes with the pipeline's code and models, with Python, and with the version of any library."""
    folders = Path(pipeline.__path__[0]), Path(__file__).parent
    own = sorted(path for folder in folders for kind in ("py", "json", "tflite") for path in folder.rglob(f"*.{kind}"))
    libraries = sorted(path.name for folder in sys.path for path in Path(folder).glob("*.dist-info"))
    digest = hashlib.sha256(repr([sys.version, libraries]).encode())
    for path in own:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _make_private(folder: Path) -> None:
    """A blank may be secret, and whoever can write a pickle can run code."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (stat := folder.stat()).st_uid != os.geteuid() or stat.st_mode & 0o077:
        raise OSError("the folder is open to other users")


def _make_room(folder: Path) -> None:
    """Deletes the files that were used longest ago. A worker that has one mapped keeps it."""
    stats = {path: path.stat() for path in folder.iterdir()}
    free = shutil.disk_usage(folder).free + sum(stat.st_size for stat in stats.values())
    room = min(MOST_BYTES, MOST_SHARE_OF_FREE * free)
    for path in sorted(stats, key=lambda path: -stats[path].st_mtime_ns):
        if (room := room - stats[path].st_size) < 0:
            path.unlink(missing_ok=True)
