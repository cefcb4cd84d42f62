"""Runs the box as a service: the main loop and its web pages."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from daemon import running, web
from daemon.access import serving
from daemon.box import Box
from daemon.config import Config

log = logging.getLogger(__name__)


def serve(load: Callable[[], Config]) -> None:
    running.run(load, _box)


@contextmanager
def _box(config: Config) -> Iterator[Box]:
    with Box(config) as box:
        log.info("The status page is at http://%s/", serving.start(web.create_app(box), config))
        yield box
