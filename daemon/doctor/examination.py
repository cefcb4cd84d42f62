"""Runs every check in turn. One that fails outright is a finding too, and does not stop the others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cached_property, partial
from typing import TYPE_CHECKING, BinaryIO

from daemon.config import Config
from daemon.doctor import Finding, Tone, bad, good, machine, network, software, warning
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.store import Database, in_memory, open_to_read
from pipeline.errors import GradeboxError, ScanError
from pipeline.pack import Pack

if TYPE_CHECKING:
    from daemon.forms.cache import Prepared

Check = Callable[[], Iterable[Finding]]
NEED_LIBRARIES = ("model", "packs", "languages", "disk", "trial scan")


def examine(config: Config, trial_scan: BinaryIO | None = None) -> Iterator[tuple[str, Finding]]:
    """Gives each finding with its topic."""
    libraries = list(software.libraries())
    yield from (("libraries", finding) for finding in libraries)
    with closing(Patient(config)) as patient:
        checks = patient.checks() | ({"trial scan": partial(patient.trial, trial_scan)} if trial_scan else {})
        if any(finding.tone is Tone.BAD for finding in libraries):
            checks = {topic: check for topic, check in checks.items() if topic not in NEED_LIBRARIES}
        for topic, check in checks.items():
            yield from ((topic, finding) for finding in _outcome(check))


def _outcome(check: Check) -> Iterator[Finding]:
    try:
        yield from check()
    except (GradeboxError, OSError) as error:
        yield bad(f"{error}.", "Mend that, and run this again.")
    except Exception as error:  # a damaged library or model raises what it likes
        yield bad(f"{type(error).__name__}: {error}", software.REINSTALL)


class Patient:
    def __init__(self, config: Config) -> None:
        self._config, self._health = config, Health()
        self._folder = DataFolder(config.data.absolute(), config.reserve_mb << 20)

    def close(self) -> None:
        if "_db" in vars(self):
            self._db.close()

    def checks(self) -> dict[str, Check]:
        config, status = self._config, network.ask_daemon(self._config)
        return {
            "model": software.model,
            "folders": partial(machine.folders, config),
            "packs": self._check_packs,
            "languages": lambda: software.languages(self._packs.values()),
            "disk": lambda: machine.disk(self._folder, self._db, self._packs.values()),
            "clock": machine.clock,
            "daemon": partial(network.daemon, config, status),
            "broker": partial(network.broker, config, status),
            "certificate": partial(network.certificate, config),
            "share": partial(network.share, config),
        }

    def trial(self, file: BinaryIO) -> list[Finding]:
        from daemon.doctor import trial
        from pipeline.page import read_frame
        from pipeline.scans import open_scan

        forms = [each.form() for each in self._forms]
        try:
            with open_scan(file) as scan:
                frames = range(min(len(scan), trial.MOST_PAGES))
                records = [record for frame in frames for record in read_frame(scan.raster(frame), forms)]
                return trial.judge(scan, records, self._packs)
        except ScanError as error:
            return [trial.UNREADABLE._replace(text=f"It cannot be read: {error}.")]

    def _check_packs(self) -> Iterator[Finding]:
        if self._packs:
            yield good(f"Loaded: {', '.join(self._packs)}.")
        for alarm in self._health.alarms.values():
            yield bad(f"{alarm.title}. {alarm.detail}", "Mend or remove the pack, or have the office publish it anew.")
        if not self._packs:
            yield warning("No exam is loaded, so scans wait.", "Have the office release one, or load it under Exams.")

    @property
    def _packs(self) -> dict[str, Pack]:
        return {each.pack.exam.id: each.pack for each in self._forms}

    @cached_property
    def _forms(self) -> "list[Prepared]":
        """Just as the daemon would load them."""
        from daemon.packs import Packs

        try:
            return Packs(self._config, self._folder, self._health, self._db).forms
        except (GradeboxError, OSError) as error:
            self._health.alarm("faulty-pack", "The box cannot start", f"{error}.")
            return []

    @cached_property
    def _db(self) -> Database:
        """Before the first start there is none."""
        return open_to_read(self._folder.database) if self._folder.database.exists() else in_memory()
