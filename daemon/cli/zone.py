from pathlib import Path

import click

from daemon.cli._shared import FILE, FOLDER

SIZE = click.Tuple([float, float])


@click.command()
@click.argument("blanks", metavar="[BLANK]...", type=FILE, nargs=-1)
@click.option("--out", type=FOLDER, metavar="PACK", help="A new folder; with --edit and no BLANK, a pack to change.")
@click.option("--id", "name", metavar="ID", help="The exam's id, if no page code gives it.  [default: PACK's name]")
@click.option("--language", default="eng", show_default=True, help="Tesseract's name for it, such as srp+eng.")
@click.option("--marking", type=click.Choice(["fill", "cross"]), help="How options are chosen.  [default: guessed]")
@click.option("--page-size", type=SIZE, metavar="W H", help="In mm, for a picture of an unusual sheet.")
@click.option("--edit", is_flag=True, help="Open the editor in a browser.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The editor's port.  [default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the editor's address.")
def command(
    blanks: tuple[Path, ...],
    out: Path | None,
    name: str | None,
    language: str,
    marking: str | None,
    page_size: tuple[float, float] | None,
    edit: bool,
    port: int,
    no_browser: bool,
) -> None:
    """Find the fields of a blank form and write its pack, or edit one."""
    if not (blanks or edit) or (blanks and not out):
        raise click.UsageError("Give BLANK and --out PACK, or --edit.")
    if blanks and out:
        _zone(blanks, out, name or out.resolve().name, language, marking, page_size)
    if edit:
        _edit(out, port, no_browser)


def _zone(
    blanks: tuple[Path, ...], out: Path, name: str, language: str, marking: str | None, size: tuple[float, float] | None
) -> None:
    from collections import Counter

    from tqdm import tqdm

    from pipeline.authoring.blanks import BlankForm
    from pipeline.authoring.packing import PREVIEW_PDF, pack_files, refuse_existing, write_folder
    from pipeline.authoring.preview import preview_pdf
    from pipeline.authoring.zoning import zone

    refuse_existing(out)
    blank = BlankForm.read(((str(path), path.read_bytes()) for path in blanks), size)
    with tqdm(total=len(blank.pages), unit="page", disable=None) as bar:
        found = zone(blank, name, language=language, marking=marking, progress=lambda page: bar.update())
    write_folder(out, pack_files(found.exam, blank.files) | {PREVIEW_PDF: preview_pdf(blank, found.exam)})
    counts = ", ".join(f"{count} {kind}" for kind, count in Counter(field.type for field in found.exam.fields).items())
    click.echo(f"{out}: {found.exam.id}, pages: {len(blank.pages)}, fields: {counts or 'none'}.")
    for note in found.notes:
        click.echo(f"- {note}")
    click.echo(f"Check {out / PREVIEW_PDF}. Correct it, and enter the key, with: gradebox zone --edit --out {out}")


def _edit(out: Path | None, port: int, no_browser: bool) -> None:
    import logging
    import threading
    import webbrowser

    from daemon.editor.alone import HOST, create_server
    from pipeline.authoring.packing import refuse_existing

    if out and not (out / "exam.json").exists():
        refuse_existing(out)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(out, port)
    address = f"http://{HOST}:{server.getsockname()[1]}/"
    click.echo(f"The editor is at {address} until you press Ctrl+C.")
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # some browsers never return
    server.run()
