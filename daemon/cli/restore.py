from pathlib import Path
from typing import BinaryIO

import click

from daemon import appliance
from daemon.cli._shared import Place, data_option, say
from daemon.disk import as_owner


@click.command()
@data_option
@click.option("--replace", is_flag=True, help="Also if the folder is in use. What it holds is moved aside.")
@click.argument("file", metavar="BACKUP", type=click.File("rb"))
def command(data: Path, replace: bool, file: BinaryIO) -> None:
    """Bring a backup back. A box or an office that is running starts anew with it."""
    from daemon.appliance import system
    from daemon.keeping.restoring import restore

    with as_owner(data):
        manifest = restore(file, data, replace)
    if data == appliance.DATA and manifest.backup_of == "box":
        system.follow(Place(appliance.CONFIG, None).load())
    say(f"Restored the {manifest.backup_of} as it was at {manifest.made}.")
    if (data / "broker").exists():
        say("Run `gradebox fleet init` with the same hosts as before, and do as it says.")
