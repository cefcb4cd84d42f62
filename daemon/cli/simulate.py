from pathlib import Path

import click

from daemon.cli._shared import FOLDER
from pipeline.errors import GradeboxError


@click.command()
@click.option("--tests", type=click.IntRange(min=1), default=20, show_default=True)
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Sets the layout and the answers."
)
@click.option(
    "--severity", type=click.FloatRange(0, 5), default=0.5, show_default=True, help="0 is clean, 1 a bad day."
)
@click.argument("out", type=FOLDER)
def command(out: Path, tests: int, seed: int, severity: float) -> None:
    """Write a corpus set of simulated tests on a fresh form, for `benchmark`."""
    from tqdm import tqdm

    from pipeline.simulator.corpus import write_corpus

    if out.exists() and any(out.iterdir()):
        raise GradeboxError(f"{out} is not empty")
    for _ in tqdm(write_corpus(out, tests=tests, seed=seed, severity=severity), total=tests, unit="test", disable=None):
        pass
