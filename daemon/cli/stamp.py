from pathlib import Path

import click

from daemon.cli._shared import FILE, FOLDER, copies_option, first_option, say_how_to_print


@click.command()
@click.argument("form", metavar="FORM.pdf", type=FILE)
@click.option("--id", "exam_id", required=True, metavar="ID", help="The exam's short name, such as BIO27.")
@click.option("--out", type=FOLDER, required=True, metavar="DIR", help="A new folder for blank.pdf and print.pdf.")
@copies_option
@first_option
@click.option("--no-serials", is_flag=True, help="Make one booklet that may be photocopied.")
@click.option("--shrink", is_flag=True, help="Scale the pages down to make room in the margins.")
def command(form: Path, exam_id: str, out: Path, copies: int, first: int, no_serials: bool, shrink: bool) -> None:
    """Add corner marks and page codes to a PDF."""
    from tqdm import tqdm

    from pipeline.authoring.packing import BLANK_PDF, PRINT_PDF, refuse_existing, write_folder
    from pipeline.authoring.stamp import stamp

    refuse_existing(out)
    serials = None if no_serials else range(first, first + copies)
    counted = tqdm(serials, unit="booklet", disable=None, delay=1) if serials else None
    write_folder(out, stamp(str(form), form.read_bytes(), exam_id, counted, shrink))
    say_how_to_print(out / PRINT_PDF, serials)
    click.echo(f"Make its pack with: gradebox zone {out / BLANK_PDF} --out PACK --edit")
