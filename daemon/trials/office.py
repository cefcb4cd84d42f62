"""An office in a process of its own, and the TLS broker that `gradebox fleet init` sets up, both on loopback."""

import sys
from pathlib import Path

from daemon.disk import new_file
from daemon.office.broker import BrokerFolder
from daemon.office.fleet import Fleet, fleet
from daemon.office.store import OfficeFolder
from daemon.reports.sources import open_source
from daemon.trials.browser import Browser
from daemon.trials.rig import LOOPBACK, Broker, Program, free_port
from pipeline.results import Result


class FleetBroker(Broker):
    def __init__(self, office: Path) -> None:
        self.folder, port = BrokerFolder(OfficeFolder(office)), free_port()
        self.folder.set_up([LOOPBACK], port, bind=LOOPBACK)
        self._run_with(self.folder.config, port, "mqtts")

    def enrol(self, device: str, data: Path, centre: str | None = None) -> None:
        """Puts the enrolment into the box's data folder, as its technician would."""
        data.mkdir(parents=True, exist_ok=True)
        with new_file(data / "enrolment.toml") as file:
            self.folder.enrol("trial", device, centre, file)
        self.folder.reload()


class Office(Program):
    def __init__(self, data: Path, *options: str) -> None:
        self.folder, listen = OfficeFolder(data), f"{LOOPBACK}:{free_port()}"
        self.url = f"http://{listen}/"
        self.browser = Browser(self.url)
        command = [sys.executable, "-Pm", "daemon", "office", "--data", str(data), "--listen", listen, *options]
        super().__init__(command, data.with_name(f"{data.name}.log"))

    def fleet(self) -> Fleet:
        with self.folder.read() as db:
            return fleet(db)

    def results(self) -> list[Result]:
        with open_source(self.folder.root) as source:
            return [result for result, _ in source.marked()]

    def _is_up(self) -> bool:
        try:
            return bool(self.browser.fetch("healthz"))
        except OSError:
            return False
