from pathlib import Path

import click

from daemon.cli._shared import FOLDER


@click.command()
@click.argument("form", metavar="FORM.pdf", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--id", "exam_id", required=True, metavar="ID", help="The exam's short name, such as BIO27.")
@click.option("--out", type=FOLDER, required=True, metavar="DIR", help="A new folder for blank.pdf and print.pdf.")
@click.option("--copies", type=click.IntRange(1, 9999), default=30, show_default=True, help="Booklets to print.")
@click.option("--first", type=click.IntRange(1, 999_999), default=1, show_default=True, help="The first serial.")
@click.option("--no-serials", is_flag=True, help="Make one booklet that may be photocopied.")
@click.option("--shrink", is_flag=True, help="Scale the pages down to make room in the margins.")
def command(form: Path, exam_id: str, out: Path, copies: int, first: int, no_serials: bool, shrink: bool) -> None:
    """Add corner marks and page codes to a PDF."""
    from tqdm import tqdm

    from pipeline.authoring.packing import BLANK_PDF, PRINT_PDF, refuse_existing, write_folder
    from pipeline.authoring.stamp import stamp

    refuse_existing(out)
    serials = None if no_serials else tqdm(range(first, first + copies), unit="booklet", disable=None, delay=1)
    write_folder(out, stamp(str(form), form.read_bytes(), exam_id, serials, shrink))
    if no_serials:
        click.echo(f"Print as many copies of {out / PRINT_PDF} as you need.")
    else:
        click.echo(
            f"Print {out / PRINT_PDF} once, and do not photocopy it: it holds booklets {first} to {first + copies - 1}."
        )
    click.echo(f"Make its pack with: gradebox zone {out / BLANK_PDF} --out PACK --edit")
