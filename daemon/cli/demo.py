import sys
from functools import partial

import click

from daemon.cli._shared import print_results


@click.command()
@click.option("--tests", type=click.IntRange(1, 10_000), default=12, show_default=True, help="Booklets to scan.")
@click.option("--stay/--no-stay", default=None, help="Keep the pages up until Ctrl-C.  [default: in a terminal]")
def command(tests: int, stay: bool | None) -> None:
    """Show a box and an office at work, on a sample exam and simulated scans."""
    from daemon.trials.demo import demo

    demo(tests, sys.stdout.isatty() if stay is None else stay, click.echo, partial(print_results, jsonl=False))
