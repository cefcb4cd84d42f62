from pathlib import Path

import click

from daemon.cli._shared import NEW_FILE, data_option, exam_id_option
from pipeline.errors import ConfigError, GradeboxError


@click.command()
@data_option
@exam_id_option
@click.option("--per", type=click.Choice(["candidate", "answer"]), default="candidate", help="What one row is.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@click.argument("out", type=NEW_FILE)
def command(data: Path, exam: str | None, per: str, force: bool, out: Path) -> None:
    """Write an exam's results to OUT, a .csv or .xlsx file."""
    from tqdm import tqdm

    from daemon.disk import new_file
    from daemon.reports.sources import open_source
    from pipeline.reports.sheets import WRITERS

    if (form := out.suffix[1:].lower()) not in WRITERS:
        raise ConfigError(f"{out}: the name must end in .csv or .xlsx")
    if out.exists() and not force:
        raise GradeboxError(f"{out} exists already; choose another name, or give --force")
    with open_source(data) as source:
        exam = source.chosen(exam)
        count = source.exams()[exam]
        with new_file(out, replacing=force) as file:
            tests = tqdm(source.marked(exam), total=count, unit="test", disable=None)
            source.export(exam, iter(tests), per, form, file)
    click.echo(f"Wrote {count:,} tests of {exam} to {out}.", err=True)
