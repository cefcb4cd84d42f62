"""Runs the office as a service: the collector and its pages."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from daemon import running
from daemon.access import serving
from daemon.config import OfficeConfig
from daemon.health import Health
from daemon.office import importing
from daemon.office.collector import Collector
from daemon.office.pages import create_app
from daemon.office.store import OfficeFolder

log = logging.getLogger(__name__)


def run_office(load: Callable[[], OfficeConfig]) -> None:
    running.run(load, _office)


@contextmanager
def _office(config: OfficeConfig) -> Iterator[Collector]:
    folder, health = OfficeFolder(config.data.absolute()), Health()
    with folder.collecting() as db, closing(Collector(config, folder, db, health)) as collector:
        importing.bring_up_to_date(folder)
        log.info("The office's pages are at http://%s/", serving.start(create_app(config, health), config))
        yield collector
