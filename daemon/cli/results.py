from pathlib import Path

import click

from daemon.cli._shared import data_option, jsonl_option, print_results


@click.command()
@data_option
@jsonl_option
def command(data: Path, jsonl: bool) -> None:
    """Print the current result of every test of a box or an office, also while it runs."""
    from daemon.reports.sources import open_source

    with open_source(data) as source:
        print_results((result for result, _ in source.marked()), jsonl)
