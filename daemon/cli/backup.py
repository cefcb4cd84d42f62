from pathlib import Path

import click

from daemon.cli._shared import NEW_FILE, data_option, say
from daemon.disk import new_file


@click.command()
@data_option
@click.argument("out", type=NEW_FILE)
def command(data: Path, out: Path) -> None:
    """Write all that a box or an office holds to OUT, a zip, also while it runs."""
    from daemon.keeping import backup, bundle

    with new_file(out) as file:
        bundle.save(backup.back_up(data), file)
    say(f"Wrote {out}, {out.stat().st_size / 1e6:,.1f} MB. It holds passwords and candidates' papers: keep it safe.")
