from pathlib import Path

import click

from daemon.cli._shared import FILE, FOLDER, copies_option, first_option, say_how_to_print


@click.command()
@click.argument("source", metavar="EXAM.toml", type=FILE)
@click.option("--out", type=FOLDER, metavar="PACK", help="A new folder.  [default: EXAM, beside the file]")
@copies_option
@first_option
def command(source: Path, out: Path | None, copies: int, first: int) -> None:
    """Typeset an exam: its pack, its key, and booklets to print."""
    from tqdm import tqdm

    from pipeline.authoring.compose import compose
    from pipeline.authoring.packing import PRINT_PDF, refuse_existing, write_folder

    out = out or source.with_suffix("")
    refuse_existing(out)
    serials = range(first, first + copies)
    composed = compose(source, tqdm(serials, unit="booklet", disable=None, delay=1))
    write_folder(out, composed.files)
    click.echo(f"{out}: {composed.exam.id}, pages: {composed.page_count}, fields: {len(composed.exam.fields)}.")
    say_how_to_print(out / PRINT_PDF, serials if composed.exam.has_copies else None)
    if composed.unanswered:
        click.echo(f"warning: these fields have no answer, and earn nothing: {' '.join(composed.unanswered)}", err=True)
