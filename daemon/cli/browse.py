import click

from daemon.cli._shared import judge


@click.command()
@click.option("--tests", type=click.IntRange(min=100), default=50_000, show_default=True, help="Tests to store first.")
@click.option(
    "--rounds", type=click.IntRange(min=1), default=9, show_default=True, help="Times each page is asked for."
)
def command(tests: int, rounds: int) -> None:
    """Time each of a box's pages, with many tests stored and the daemon grading."""
    from daemon.trials.browse import LIMIT_MS, browse

    timings = browse(tests, rounds)
    click.echo(f"{'ms':<28}{'median':>8}{'longest':>9}")
    for page, median, longest in timings:
        click.echo(f"{page:<28}{median:>8.0f}{longest:>9.0f}")
    slow = [f"{timing.page} takes {timing.median_ms:.0f} ms" for timing in timings if timing.is_slow]
    judge(slow, f"With {tests:,} tests stored, each page's median is under {LIMIT_MS} ms.")
