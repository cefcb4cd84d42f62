"""Has the machine follow its enrolment: its name, its announcement and its share. This needs root and the package."""

import logging
import socket
import subprocess
from importlib.resources import files
from pathlib import Path

from daemon.appliance import DATA, SHARE, share
from daemon.appliance.enrolment import host_name
from daemon.config import Config
from daemon.disk import as_owner

log = logging.getLogger(__name__)

ANNOUNCEMENT = Path("/etc/avahi/services/gradebox.service")
SHARE_UNIT = "gradebox-share.service"


def follow(config: Config, gently: bool = False) -> None:
    """It can be done any number of times. `gently` leaves a share that runs alone, since a scan may be on its way."""
    if config.certificate:
        _announce(config)
    if has_share(config) and config.share_password:
        with as_owner(DATA):
            config.inbox.mkdir(exist_ok=True)
            config.inbox.chmod(0o770)  # the share's user is in the group
        share.set_up(SHARE, config.inbox, config.share_password.get_secret_value())
        _systemctl("stop", "smbd.service")  # Debian's own would hold the port
        _systemctl("start" if gently else "restart", SHARE_UNIT)
    elif share.config_of(SHARE).exists():  # or a scanner would fill a folder that nobody watches
        share.config_of(SHARE).unlink()
        _systemctl("stop", SHARE_UNIT)


def has_share(config: Config) -> bool:
    return config.share_password is not None and config.inbox == DATA / "inbox"


def addresses() -> list[str]:
    """Many scanners cannot look up a name that ends in .local, and few speak IPv6."""
    found = subprocess.run(["hostname", "--all-ip-addresses"], capture_output=True, text=True).stdout.split()
    return [address for address in found if ":" not in address]


def _announce(config: Config) -> None:
    text = (files(__package__) / "avahi.service").read_text()
    ANNOUNCEMENT.write_text(text.format(http=config.listen.port, https=config.listen.secure.port))
    ANNOUNCEMENT.chmod(0o644)
    if socket.gethostname() != host_name(config.device):
        _run("hostnamectl", "set-hostname", host_name(config.device))
        _systemctl("try-restart", "avahi-daemon.service")


def _systemctl(verb: str, unit: str) -> None:
    _run("systemctl", "--no-block", verb, unit)  # the unit may be ordered after the one that runs this


def _run(*command: str) -> None:
    """In an image that is being prepared no systemd runs, and the first start does it all again."""
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        log.warning("`%s` failed: %s", " ".join(command), done.stderr.strip())
