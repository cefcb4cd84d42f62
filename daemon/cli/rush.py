from pathlib import Path

import click

from daemon.cli._shared import EXISTING

_ROW = "{:>9} {:>11} {:>11} {:>14} {:>20} {:>17}"


@click.command()
@click.option("--exam", type=EXISTING, metavar="PACK", help="Results are of its size.  [default: the sample exam]")
@click.option("--boxes", type=click.IntRange(1, 900), default=200, show_default=True)
@click.option("--results", type=click.IntRange(min=1), default=43_225, show_default=True, help="In each wave.")
@click.option("--waves", type=click.IntRange(min=1), default=1, show_default=True)
def command(exam: Path | None, boxes: int, results: int, waves: int) -> None:
    """Time an office while simulated boxes all send their results at once."""
    from daemon.trials.rush import Timings, rush

    def report(took: Timings) -> None:
        seconds = (f"{took.delivery:.1f}", f"{1000 * took.page:.0f}", f"{took.per_candidate:.1f}")
        per_answer = "-" if took.per_answer is None else f"{took.per_answer:.1f}"
        click.echo(_ROW.format(f"{took.results:,}", f"{took.result_bytes:,}", *seconds, per_answer))

    click.echo(
        _ROW.format("held", "bytes each", "a wave, s", "fleet page, ms", "CSV per candidate, s", "CSV per answer, s")
    )
    rush(exam, boxes, results, waves, report)
