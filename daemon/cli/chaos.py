import click

from daemon.cli._shared import judge


@click.command()
@click.option("--kills", type=click.IntRange(min=1), default=200, show_default=True, help="Times to kill the daemon.")
@click.option("--tests", type=click.IntRange(min=2), default=60, show_default=True, help="Booklets to scan.")
@click.option("--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Of scans, writers and kills.")
def command(kills: int, tests: int, seed: int) -> None:
    """Check that kill -9 at random moments changes no result."""
    from daemon.trials.chaos import chaos

    outcome = chaos(kills, tests, seed)
    click.echo(
        f"Seed {seed}: {kills} kills, {outcome.pages} pages, {outcome.tests} tests, {outcome.revisions} revisions."
    )
    judge(outcome.faults, "The results, the MQTT messages and the TIFFs are those of an undisturbed run.")
