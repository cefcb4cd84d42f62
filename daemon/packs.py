"""The exams that the daemon grades: those it was given, and those in the data folder's exams/. All are watched."""

import time
from contextlib import suppress
from pathlib import Path

from daemon.config import Config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.names import TEMPORARY_PREFIXES, Nature, nature, printable
from daemon.sync.parcels import PREFIX as FROM_OFFICE
from pipeline.errors import GradeboxError
from pipeline.form import Form, prepare
from pipeline.pack import load_pack, refuse_namesake

_Stamp = frozenset[tuple[Path, int, int]]


class Packs:
    def __init__(self, config: Config, folder: DataFolder, health: Health) -> None:
        """A faulty pack among those given stops the start. Later, a faulty one leaves its last good state loaded."""
        self._config, self._folder, self._health = config, folder, health
        self._seen = self._loaded = self._stamp()
        self._looked_at = time.monotonic()
        self._forms: dict[Path, Form] = {}
        for path in config.exams:
            self._forms[path] = self._form(path, self._forms)
        self._load()

    @property
    def forms(self) -> list[Form]:
        return list({form.pack.exam.id: form for form in self._forms.values()}.values())

    def refresh(self) -> bool:
        """Loads the packs again once they have changed and then been still for one look. Says whether it did."""
        if time.monotonic() - self._looked_at < self._config.poll_seconds:
            return False
        before, self._seen, self._looked_at = self._seen, self._stamp(), time.monotonic()
        if self._seen != before or self._seen == self._loaded:
            return False
        old = [form.pack for form in self.forms]
        self._loaded = self._seen
        self._load()
        return [form.pack for form in self.forms] != old

    def _load(self) -> None:
        forms: dict[Path, Form] = {}
        faults = []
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

    def _form(self, path: Path, others: dict[Path, Form]) -> Form:
        pack = load_pack(path)
        for place, form in others.items():  # the office's pack of an exam wins over the box's own
            if place.name.startswith(FROM_OFFICE) and form.pack.exam.id == pack.exam.id:
                return form
        refuse_namesake(path, pack, (other.pack for other in others.values()))
        return next((form for form in self._forms.values() if form.pack == pack), None) or prepare(pack)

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
