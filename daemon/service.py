"""Runs the box as a service: the main loop and its web pages."""

import logging

from daemon import web
from daemon.access import serving
from daemon.box import Box
from daemon.config import Config
from daemon.stopping import Stopper

log = logging.getLogger(__name__)


def serve(config: Config) -> None:
    box = Box(config)
    stopper = Stopper(box.wake)
    with box:
        log.info("The status page is at http://%s/", serving.start(web.create_app(box), config.listen, box.folder.root))
        stopper.turn_until_stopped(box.turn)
