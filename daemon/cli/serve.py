from pathlib import Path
from typing import Any

import click

from daemon.cli._shared import EXISTING, FOLDER, cluster_option, config_option, workers_option


@click.command()
@config_option
@click.option("--data", type=FOLDER, metavar="DIR", help="Where the box keeps everything.")
@click.option("--inbox", type=FOLDER, metavar="DIR", help="Where the scanner writes.  [default: DATA/inbox]")
@click.option("--exam", "exams", type=EXISTING, multiple=True, metavar="PACK", help="An exam pack.")
@click.option("--broker", metavar="mqtt[s]://HOST:PORT", help="Without one, the box works alone.")
@click.option("--device", metavar="NAME", help="The box's name in topics.  [default: the host's name]")
@click.option("--listen", metavar="HOST:PORT", help="For the status page.  [default: 127.0.0.1:8420]")
@workers_option
@cluster_option
def command(config: Path | None, **options: Any) -> None:
    """Run the daemon: grade what arrives in the inbox, and publish the results."""
    from daemon.config import load_config
    from daemon.service import serve

    serve(lambda: load_config(config, **options))
