from pathlib import Path

import click

from daemon.cli._shared import FOLDER


@click.command()
@click.argument("source", metavar="EXAM.toml", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", type=FOLDER, metavar="PACK", help="A new folder.  [default: EXAM, beside the file]")
@click.option("--copies", type=click.IntRange(1, 9999), default=30, show_default=True, help="Booklets to print.")
@click.option("--first", type=click.IntRange(1, 999_999), default=1, show_default=True, help="The first serial.")
def command(source: Path, out: Path | None, copies: int, first: int) -> None:
    """Typeset an exam: its pack, its key, and booklets to print."""
    from tqdm import tqdm

    from pipeline.authoring.compose import compose
    from pipeline.authoring.packing import PRINT_PDF, refuse_existing, write_folder

    out = out or source.with_suffix("")
    refuse_existing(out)
    composed = compose(source, tqdm(range(first, first + copies), unit="booklet", disable=None, delay=1))
    write_folder(out, composed.files)
    click.echo(f"{out}: {composed.exam.id}, pages: {composed.page_count}, fields: {len(composed.exam.fields)}.")
    if composed.exam.has_copies:
        click.echo(
            f"Print {out / PRINT_PDF} once, and do not photocopy it: it holds booklets {first} to {first + copies - 1}."
        )
    else:
        click.echo(f"Print as many copies of {out / PRINT_PDF} as you need.")
    if composed.unanswered:
        click.echo(f"warning: these fields have no answer, and earn nothing: {' '.join(composed.unanswered)}", err=True)
