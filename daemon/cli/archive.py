from pathlib import Path

import click

from daemon.cli._shared import NEW_FILE, Place, exam_id_option, place_options, say
from daemon.disk import as_owner, new_file


@click.command()
@place_options
@exam_id_option
@click.argument("out", type=NEW_FILE)
def command(place: Place, exam: str | None, out: Path) -> None:
    """Write an exam's results, history and scans to OUT, a signed zip for the office. The box may be running."""
    from daemon.keeping import archive, bundle, signing
    from daemon.reports.sources import open_source

    config = place.load()
    with open_source(config.data) as source:
        exam = exam or source.chosen(None)
    with new_file(out) as file, as_owner(config.data):
        bundle.save(archive.archive(config, exam), file)
        key = signing.fingerprint(signing.public_key(signing.key_of(config)))
    say(f"Wrote {out}, {out.stat().st_size / 1e6:,.1f} MB, signed by {config.device} with the key {key}.")
    say("The office takes it with `gradebox fleet import`.")
