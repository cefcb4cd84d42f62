import socket
from pathlib import Path

import click

from daemon.cli._shared import FILE, FOLDER, Place, place_options, say
from pipeline.errors import ConfigError


@click.command()
@place_options
@click.option("--name", help="Enrol a box that has no office anew, under this name.  [default: the host's name]")
@click.option("--search", type=FOLDER, multiple=True, metavar="DIR", help="Only look there, as for a USB stick.")
@click.option("--remove", is_flag=True, help="With --search: remove the file that was taken.")
@click.argument("file", type=FILE, required=False)
def command(place: Place, name: str | None, search: tuple[Path, ...], remove: bool, file: Path | None) -> None:
    """Enrol this box, share its inbox, and print what to type into the browser and the scanner.

    FILE is the office's enrolment. A box that has none makes its own.
    """
    from daemon import disk
    from daemon.access import Accounts
    from daemon.appliance import media, system
    from daemon.appliance.enrolment import Enrolment, instructions

    if [bool(name), bool(search), bool(file)].count(True) > 1:
        raise ConfigError("give only one of --name, --search and FILE")
    folder = place.folder()
    for medium in search:
        media.search(medium, folder, remove)
    given = Enrolment.read(file) if file else None
    with disk.as_owner(folder.root):
        if given:
            given.adopt(folder)
        elif name or not (search or folder.enrolment.exists()):
            _enrol_alone(place, name)
        config = place.load()
        unspent = bool(config.admin_code and Accounts(folder.root).is_unspent(config.admin_code.get_secret_value()))
    if place.is_installed:
        system.follow(config, gently=bool(search))
    if not search:
        Enrolment.read(folder.enrolment)  # one that was written by hand may lack what is printed
        for line in instructions(config, system.addresses(), unspent):
            say(line)
        if not (place.is_installed and system.has_share(config)):
            say(f"The share was not set up, since the inbox is {config.inbox} and not the package's.")


def _enrol_alone(place: Place, name: str | None) -> None:
    from daemon.access import certificates
    from daemon.appliance.enrolment import Enrolment
    from daemon.config import read_toml

    folder = place.folder()
    if folder.enrolment.exists() and "broker" in read_toml(folder.enrolment):
        raise ConfigError("this box has an office; ask there for a new enrolment file")
    Enrolment.issue(name or socket.gethostname(), certificates.page_authority()).adopt(folder)
