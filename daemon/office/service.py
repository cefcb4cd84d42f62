"""Runs the office as a service: the collector and its pages."""

import logging
from contextlib import closing

from daemon.access import serving
from daemon.config import OfficeConfig
from daemon.health import Health
from daemon.office.collector import Collector
from daemon.office.pages import create_app
from daemon.office.store import OfficeFolder
from daemon.stopping import Stopper

log = logging.getLogger(__name__)


def run_office(config: OfficeConfig) -> None:
    folder, health = OfficeFolder(config.data.absolute()), Health()
    with folder.collecting() as db, closing(Collector(config, folder, db, health)) as collector:
        stopper = Stopper(collector.wake)
        address = serving.start(create_app(folder, health), config.listen, folder.root)
        log.info("The office's pages are at http://%s/", address)
        stopper.turn_until_stopped(collector.turn)
