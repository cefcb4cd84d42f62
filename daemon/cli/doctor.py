import logging
from typing import BinaryIO

import click

from daemon.cli._shared import Place, place_options, say
from daemon.disk import become_owner

MARKS = {"good": "ok", "warning": "note", "bad": "FAULT"}


@click.command()
@place_options
@click.argument("scan", type=click.File("rb"), required=False)
def command(place: Place, scan: BinaryIO | None) -> None:
    """Check the box, and say how to mend what is wrong. Exits with 1 if anything is.

    With a trial SCAN of one filled-in booklet, also say whether the scanner's settings will do.
    """
    from daemon.doctor.examination import examine

    logging.getLogger("daemon").setLevel(logging.CRITICAL)  # what it would log is among the findings
    config, faults = place.load(), 0
    become_owner(config.data)
    for topic, finding in examine(config, scan):
        say(f"{MARKS[finding.tone]:<6}{topic:<13}{finding.text}")
        if finding.mend:
            say(f"{'':<19}-> {finding.mend}")
        faults += finding.tone == "bad"
    click.get_current_context().exit(1 if faults else 0)
