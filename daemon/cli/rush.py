from pathlib import Path

import click

from daemon.cli._shared import EXISTING

_ROW = "{:>9}  {:<18} {:>9} {:>14}"


@click.command()
@click.option("--exam", type=EXISTING, metavar="PACK", help="Results are of its size.  [default: the sample exam]")
@click.option("--boxes", type=click.IntRange(1, 900), default=200, show_default=True)
@click.option("--results", type=click.IntRange(min=1), default=43_225, show_default=True)
@click.option("--times", type=click.IntRange(min=1), default=1, help="Time it again with so many times the results.")
def command(exam: Path | None, boxes: int, results: int, times: int) -> None:
    """Time an office while simulated boxes all send their results at once."""
    from daemon.trials.rush import Timing, rush

    def report(took: Timing) -> None:
        click.echo(_ROW.format(f"{took.results:,}", took.what, f"{took.seconds:.3f}", f"{took.office_cpu:.2f}"))

    click.echo(_ROW.format("results", "", "seconds", "office's CPU"))
    rush(exam, boxes, results, times, report)
