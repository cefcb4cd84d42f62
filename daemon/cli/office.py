from pathlib import Path
from typing import Any

import click

from daemon.cli._shared import FOLDER, config_option


@click.command()
@config_option
@click.option("--data", type=FOLDER, metavar="DIR", help="Where the office keeps everything.")
@click.option("--broker", metavar="mqtt[s]://HOST:PORT", help="[default: the one that `gradebox fleet init` set up]")
@click.option("--listen", metavar="HOST:PORT", help="For the pages.  [default: 127.0.0.1:8430]")
def command(config: Path | None, **options: Any) -> None:
    """Run the central office: collect every box's results, and show the fleet."""
    from daemon.config import load_office_config
    from daemon.office.service import run_office

    run_office(lambda: load_office_config(config, **options))
