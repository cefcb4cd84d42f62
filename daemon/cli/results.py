from pathlib import Path

import click

from daemon.cli._shared import FOLDER, jsonl_option, print_results


@click.command()
@click.option("--data", type=FOLDER, required=True, metavar="DIR", help="A box's data folder.")
@jsonl_option
def command(data: Path, jsonl: bool) -> None:
    """Print the current result of every test, also while the daemon runs."""
    from daemon.folder import DataFolder
    from daemon.store import open_to_read, tests

    with open_to_read(DataFolder(data).database) as db:
        print_results(tests.all_current(db), jsonl)
