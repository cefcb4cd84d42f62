from pathlib import Path

import click

from daemon.cli._shared import FILE, NEW_FILE


@click.command()
@click.argument("roster", metavar="ROSTER.csv", type=FILE)
@click.option("--out", type=NEW_FILE, required=True, metavar="LABELS.pdf", help="A new file.")
@click.option("--sheet", default="L7160", show_default=True, help="L7160, L7159, L7651, 3474 (A4) or 5160 (Letter).")
@click.option(
    "--skip", type=click.IntRange(min=0), default=0, metavar="N", help="Labels already used on the first sheet."
)
@click.option("--no-names", is_flag=True, help="Leave the names out, for blind marking.")
@click.option("--font", default="Vera", metavar="FILE.ttf", help="For names in other scripts than Latin.")
def command(roster: Path, out: Path, sheet: str, skip: int, no_names: bool, font: str) -> None:
    """Print a barcode sticker for each candidate."""
    from tqdm import tqdm

    from pipeline.authoring.fonts import load_fonts
    from pipeline.authoring.labels import SHEETS, print_labels, read_roster
    from pipeline.authoring.packing import refuse_existing, write_file

    if (layout := SHEETS.get(sheet.upper())) is None:
        raise click.BadParameter(f"choose one of {', '.join(SHEETS)}", param_hint="--sheet")
    refuse_existing(out)
    people = read_roster(str(roster), roster.read_bytes())
    if no_names:
        people = [person._replace(name="") for person in people]
    with tqdm(total=len(people), unit="sticker", disable=None, delay=1) as bar:
        write_file(out, print_labels(people, layout, load_fonts(font), skip, bar.update))
    click.echo(f"{out}: stickers: {len(people)}, each read back. Print at actual size, not scaled to fit.")
    if len({len(person.candidate) for person in people}) > 1 and all(person.candidate.isdigit() for person in people):
        click.echo("warning: the numbers differ in length; a spreadsheet may have dropped leading zeros.", err=True)
