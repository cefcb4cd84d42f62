"""The exams that the daemon grades: those it was given, and those in the data folder's exams/. All are watched."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from daemon.config import Config
from daemon.folder import DataFolder
from daemon.forms.cache import Prepared, prepared
from daemon.health import Health
from daemon.names import TEMPORARY_PREFIXES, Nature, nature, printable
from daemon.store import Database, amendments
from daemon.sync.parcels import PREFIX as FROM_OFFICE
from pipeline.errors import GradeboxError, PackError
from pipeline.form import check_key_words
from pipeline.pack import Pack, load_pack, parse_pack, refuse_namesake
from pipeline.readers.words import printed_words

LAPSED = "lapsed-amendment"
OWN_USED = "The pack is used as it came. Undo the change on the exam's page, or make it again."

_Stamp = frozenset[tuple[Path, int, int]]


class Packs:
    def __init__(self, config: Config, folder: DataFolder, health: Health, db: Database) -> None:
        """A faulty pack among those given stops the start. Later, a faulty one leaves its last good state loaded."""
        self._config, self._folder, self._health, self._db = config, folder, health, db
        self._amended = amendments.standing(db)
        self._own: dict[str, Pack] = {}  # by exam: the pack as it lies on the disk
        self._seen = self._loaded = self._stamp()
        self._looked_at = time.monotonic()
        self._forms: dict[Path, Prepared] = {}
        for path in config.exams:
            self._forms[path] = self._form(path, self._forms)
        self._load()

    @property
    def forms(self) -> list[Prepared]:
        return list({form.pack.exam.id: form for form in self._forms.values()}.values())

    def own_files(self, exam: str) -> Mapping[str, bytes] | None:
        """Of a loaded exam, without what admins have put in their place."""
        return self._own[exam].files if any(form.pack.exam.id == exam for form in self.forms) else None

    def refresh(self) -> bool:
        """Loads the packs again if they have changed or been amended. Says whether that made a difference."""
        before, self._amended = self._amended, amendments.standing(self._db)
        if self._amended == before and not self._has_changed():
            return False
        old = [form.pack for form in self.forms]
        self._load()
        return [form.pack for form in self.forms] != old

    def _has_changed(self) -> bool:
        """And has then been still for one look."""
        if time.monotonic() - self._looked_at < self._config.poll_seconds:
            return False
        before, self._seen, self._looked_at = self._seen, self._stamp(), time.monotonic()
        if self._seen != before or self._seen == self._loaded:
            return False
        self._loaded = self._seen
        return True

    def _load(self) -> None:
        forms: dict[Path, Prepared] = {}
        faults = []
        self._health.clear(LAPSED)
        for path in sorted(self._paths(), key=lambda path: not path.name.startswith(FROM_OFFICE)):
            try:
                forms[path] = self._form(path, forms)
            except GradeboxError as error:
                faults.append(printable(str(error)))
                forms |= {path: self._forms[path]} if path in self._forms else {}
        self._forms = forms
        self._health.clear("faulty-pack")
        if faults:
            self._health.alarm("faulty-pack", "An exam pack is faulty", " ".join(f"{fault}." for fault in faults))

    def _form(self, path: Path, others: dict[Path, Prepared]) -> Prepared:
        pack = load_pack(path)
        for place, form in others.items():  # the office's pack of an exam wins over the box's own
            if place.name.startswith(FROM_OFFICE) and form.pack.exam.id == pack.exam.id:
                return form
        refuse_namesake(path, pack, (self._own[other.pack.exam.id] for other in others.values()))
        self._own[pack.exam.id] = pack
        if (files := amendments.applied(self._db, pack.exam.id, pack.files)) != pack.files:
            try:
                return self._prepared(parse_pack(files))
            except PackError as error:
                self._health.alarm(
                    LAPSED, "A change to an exam no longer fits it", f"{pack.exam.id}: {error}. {OWN_USED}"
                )
        return self._prepared(pack)

    def _prepared(self, pack: Pack) -> Prepared:
        """A new key or roster leaves all that was worked out from the blank as it is."""
        known = next((form for form in self._forms.values() if form.pack.version == pack.version), None)
        if known is None:
            return prepared(pack, self._folder.cache)
        check_key_words(pack, printed_words)
        return replace(known, pack=pack)

    def _paths(self) -> list[Path]:
        dropped = [
            path
            for path in sorted(self._folder.exams.glob("*"))
            if nature(path.name) is not Nature.LITTER and not path.name.startswith(TEMPORARY_PREFIXES)
        ]
        return [*self._config.exams, *dropped]

    def _stamp(self) -> _Stamp:
        stamps = set()
        for pack in self._paths():
            with suppress(OSError):
                for path in [pack, *pack.glob("*")]:
                    stat = path.stat()
                    stamps.add((path, stat.st_size, stat.st_ctime_ns))
        return frozenset(stamps)
