import click

from daemon.cli._shared import Place, place_options, say, user
from daemon.disk import as_owner
from daemon.folder import is_in_use
from pipeline.errors import DataError


@click.command()
@place_options
@click.option("--code", "typed", multiple=True, help="The office's confirmation, if the box is not online.")
@click.argument("exams", metavar="EXAM...", nargs=-1, required=True)
def command(place: Place, typed: tuple[str, ...], exams: tuple[str, ...]) -> None:
    """Delete a closed exam's results and scans from the box, if the office has confirmed their archive."""
    from daemon.keeping import purging
    from daemon.store import files, open_to_read, open_to_write

    config, folder = place.load(), place.folder()
    with as_owner(folder.root):
        open_to_read(folder.database).close()
        if is_in_use(folder.root):
            raise DataError("the box is running; purge on the exam's page, or stop it first")
        with folder.locked(), open_to_write(folder.database) as db:
            for code in typed:
                with db.atomic():
                    purging.confirm(db, exams, code)
            with db.atomic():
                purging.purge(db, config.inbox, user(), exams)
            files.sweep(db, folder.root)
    say(f"Purged {', '.join(exams)}. Its pack stays.")
