from itertools import pairwise

import click

from daemon.cli._shared import judge, workers_option

_ROW = "{:>8} {:>9} {:>16} {:>16} {:>10} {:>10}"


@click.command()
@click.option("--pages", type=click.IntRange(min=2000), default=20_000, show_default=True, help="Pages to grade.")
@workers_option
def command(pages: int, workers: int | None) -> None:
    """Check that memory and speed stay flat through a long backlog."""
    from daemon.trials.soak import cpu_ms_per_page, soak
    from daemon.workers import default_count

    outcome = soak(pages, workers or default_count())
    click.echo(_ROW.format("pages", "pages/s", "daemon ms/page", "workers ms/page", "daemon MB", "worker MB"))
    for before, after in pairwise(outcome.samples):
        speed = (after.pages - before.pages) / (after.seconds - before.seconds)
        figures = (speed, *cpu_ms_per_page(before, after), after.daemon_mb, after.worker_mb)
        click.echo(_ROW.format(after.pages, *(f"{figure:.1f}" for figure in figures)))
    click.echo(f"Tests that wait for a person: {outcome.held}.")
    judge(outcome.faults, "Every booklet was published as one test, and memory and CPU time stayed flat.")
