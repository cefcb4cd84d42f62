from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from daemon.appliance import OFFICE_DATA
from daemon.cli._shared import EXISTING, FILE, NEW_FILE, folder_option, say, user
from daemon.disk import as_owner, new_file
from pipeline.errors import ConfigError

if TYPE_CHECKING:
    from daemon.office.broker import BrokerFolder
    from daemon.office.store import OfficeFolder
    from daemon.store import Database

data_option = folder_option(OFFICE_DATA, "The office's folder.")
to_option = click.option("--to", multiple=True, metavar="BOX", help="Only to this box. '*' is every box.")
_ROW = "{:<20} {:<10} {:>8} {:>8} {:>7} {:>7}  {}"


@click.group()
def command() -> None:
    """Manage an office's boxes and exams, also while it runs."""


def _office(data: Path) -> "OfficeFolder":
    from daemon.office.store import OfficeFolder

    return OfficeFolder(data)


@contextmanager
def _changed(data: Path, may_be_new: bool = False) -> Iterator["Database"]:
    with as_owner(data), _office(data).change(may_be_new) as db:
        yield db


def _broker(data: Path) -> "BrokerFolder":
    from daemon.office.broker import BrokerFolder

    return BrokerFolder(_office(data))


def _reload(broker: "BrokerFolder") -> None:
    if not broker.reload():
        say("No running broker was told. If one runs, this holds only once it gets SIGHUP or is restarted.")


@command.command()
@data_option
@click.option("--host", "hosts", multiple=True, required=True, help="The name or address by which boxes reach it.")
@click.option("--port", type=click.IntRange(1, 65535), default=8883, show_default=True)
@click.option("--bind", metavar="ADDRESS", help="Listen only there.  [default: everywhere]")
def init(data: Path, hosts: tuple[str, ...], port: int, bind: str | None) -> None:
    """Set up Mosquitto with TLS and access rules."""
    broker = _broker(data)
    with as_owner(data):
        broker.set_up(hosts, port, bind)
    say("Start the broker and the office, or restart them:")
    if data == OFFICE_DATA:
        say("  sudo systemctl enable gradebox-office && sudo systemctl restart gradebox-broker gradebox-office")
    else:
        say(f"  mosquitto -c {broker.config}")
        say(f"  gradebox office --data {data}")


@command.command()
@data_option
@click.option("--centre", help="The box's scan centre, as the roster names it.")
@click.option("--address", "addresses", multiple=True, help="A fixed IP address, for its page's certificate.")
@click.option("--out", type=NEW_FILE, help="[default: BOX.toml]")
@click.argument("box")
def enrol(data: Path, centre: str | None, addresses: tuple[str, ...], out: Path | None, box: str) -> None:
    """Give a box a credential, and write the file that its technician needs."""
    from daemon.office.broker import check_box

    broker, out = _broker(data), out or Path(f"{box}.toml")
    check_box(box, centre, addresses)
    with new_file(out) as file, as_owner(data):
        broker.enrol(user(), box, centre, file, addresses)
    say(f"Wrote {out}. It is a secret, for one box. The technician puts it on a USB stick and plugs that in.")
    _reload(broker)


@command.command()
@data_option
@click.argument("box")
def revoke(data: Path, box: str) -> None:
    """Shut a box out. What it has sent stays."""
    broker = _broker(data)
    with as_owner(data):
        broker.revoke(user(), box)
    say(f"Revoked {box}.")
    _reload(broker)


@command.command()
@data_option
def status(data: Path) -> None:
    """List the boxes. Exits with 1 unless the office is known to hold every test of each."""
    from daemon.office.fleet import fleet

    with _office(data).read() as db:
        found = fleet(db)
    say(_ROW.format("box", "contact", "its own", "held", "unsent", "reviews", "results"))
    for box in found.boxes:
        figures = ("-" if figure is None else figure for figure in (box.own, box.held, box.unsent, box.open_reviews))
        say(_ROW.format(box.device, box.contact, *figures, box.agreement))
    for exam in found.exams:
        against = f", {exam.missing} missing, {exam.unexpected} unexpected" if exam.roster is not None else ""
        say(f"{exam.id or '(no exam)'}: {exam.tests} tests, {exam.duplicates} duplicates{against}")
    say(found.verdict.headline)
    click.get_current_context().exit(0 if found.holds_all else 1)


@command.command()
@data_option
@to_option
@click.option("--stand-in", type=FILE, multiple=True, help="The blank without its question text. It goes out at once.")
@click.argument("pack", type=EXISTING)
def publish(data: Path, to: tuple[str, ...], stand_in: tuple[Path, ...], pack: Path) -> None:
    """Give the office an exam. Its blank and its key stay there until they are released."""
    from daemon.office.store import exams
    from pipeline.pack import load_pack

    loaded, blanks = load_pack(pack), [path.read_bytes() for path in stand_in]
    with _changed(data, may_be_new=True) as db:
        exams.publish(db, user(), loaded, blanks, to)
        say(f"{loaded.exam.id}: {exams.describe(db, loaded.exam.id)}")


@command.command()
@data_option
@to_option
@click.option("--blank", is_flag=True, help="The blank, with the question text.")
@click.option("--key", is_flag=True, help="The key and the grade bands.")
@click.argument("exam")
def release(data: Path, to: tuple[str, ...], blank: bool, key: bool, exam: str) -> None:
    """Let an exam's secrets go to its boxes."""
    from daemon.office.store import exams

    with _changed(data) as db:
        exams.release(db, user(), exam, exams.Released(blank, key), to)
        say(f"{exam}: {exams.describe(db, exam)}")


@command.command()
@data_option
@click.option("--key", type=FILE)
@click.option("--grades", type=FILE)
@click.option("--roster", type=FILE)
@click.argument("exam")
def amend(data: Path, exam: str, **tables: Path | None) -> None:
    """Replace an exam's key, grade bands or roster with a CSV or xlsx file."""
    from daemon.office.store import exams

    contents = {name: path.read_bytes() for name, path in tables.items() if path}
    with _changed(data) as db:
        exams.amend(db, user(), exam, contents)
        say(f"{exam}: {exams.describe(db, exam)}")


@command.command()
@data_option
@click.argument("names", metavar="[BOX]...", nargs=-1)
def resend(data: Path, names: tuple[str, ...]) -> None:
    """Ask boxes, by default all, for every result again."""
    from daemon.office import settling
    from daemon.office.store import boxes

    with _changed(data) as db:
        settling.ask_for_all(db, user(), list(names) or boxes.names(db))
    say("Each box is asked as soon as it is online. `gradebox fleet status` shows how far they are.")


@command.command()
@data_option
@click.option("--keep", "spare", metavar="BOX", help="Keep this box's rescans of the other's tests.")
@click.option("--all", "exam", metavar="EXAM", help="Set aside all the box's tests of this exam.")
@click.option("--undo", is_flag=True, help="Bring back all that was set aside of the box.")
@click.argument("box")
def settle(data: Path, spare: str | None, exam: str | None, undo: bool, box: str) -> None:
    """Set aside the tests of a BOX whose stack was scanned again."""
    from daemon.office import settling

    if [spare is not None, exam is not None, undo].count(True) != 1:
        raise ConfigError("give one of --keep, --all and --undo")
    with _changed(data) as db:
        if spare is not None:
            settled, left = settling.prefer(db, user(), spare, box)
            say(f"Settled {settled} candidates. {left} have tests that differ; compare those on the office's page.")
        elif exam is not None:
            say(f"Set aside {settling.set_box_aside(db, user(), box, exam)} tests.")
        else:
            say(f"Brought back {settling.bring_back(db, user(), box)} tests.")


@command.command("import")
@data_option
@click.option("--trust", metavar="KEY", help="Believe a box that is not enrolled, by the key that it shows.")
@click.argument("file", metavar="ARCHIVE", type=click.File("rb"))
def import_(data: Path, trust: str | None, file: BinaryIO) -> None:
    """Check a box's archive of an exam, and take its results and scans."""
    from daemon.office.importing import import_archive

    with as_owner(data):
        row = import_archive(_office(data), file, user(), trust)
    say(f"The office holds {row['exam']} from {row['device']}, with its scans. Tests: {row['tests']:,}.")
    say(f"A box that is online learns that by itself. Tell one that is not the code {row['code']}")
