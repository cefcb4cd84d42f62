"""Options and output that several commands share."""

import getpass
import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from daemon import appliance, logs
from daemon.folder import DataFolder
from pipeline.errors import DataError, GradeboxError

if TYPE_CHECKING:
    from daemon.config import Config

Command = Callable[..., None]

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def folder_option(installed: Path, text: str) -> Callable[[Command], Command]:
    """Where the package is installed, its folder is the default."""
    default: dict[str, Any] = {"default": installed, "show_default": True} if installed.exists() else {"required": True}
    return click.option("--data", type=FOLDER, metavar="DIR", help=text, **default)


data_option = folder_option(appliance.DATA, "A box's or an office's folder.")
config_option = click.option(
    "--config", type=FILE, metavar="FILE", help="A TOML file of settings. Options override it."
)
exam_id_option = click.option("--exam", metavar="ID", help="Needed only if there are several.")
jsonl_option = click.option("--jsonl", is_flag=True, help="Print one JSON object per test, not a table.")
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Worker processes.  [default: one per core]"
)
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler, whose workers then read the pages."
)
copies_option = click.option(
    "--copies", type=click.IntRange(1, 9999), default=30, show_default=True, help="Booklets to print."
)
first_option = click.option(
    "--first", type=click.IntRange(1, 999_999), default=1, show_default=True, help="The first serial."
)

_ROW = "{:<12} {:<14} {:<11} {:>7} {:>7}  {}"


@dataclass(frozen=True)
class Place:
    """Which box a command is for. With no option given, it is the one that the package has installed."""

    file: Path | None
    data: Path | None

    @property
    def is_installed(self) -> bool:
        return self.file == appliance.CONFIG and self.data is None

    def load(self) -> "Config":
        from daemon.config import load_config

        return load_config(self.file, data=self.data)

    def folder(self) -> DataFolder:
        """It is known even if the enrolment in it is faulty."""
        from daemon.config import data_folder

        return DataFolder(data_folder(self.file, data=self.data).absolute())


def place_options(command: Command) -> Command:
    @config_option
    @click.option("--data", type=FOLDER, metavar="DIR", help="The box's folder.  [default: the installed box's]")
    @wraps(command)
    def placed(config: Path | None, data: Path | None, **options: Any) -> None:
        if not (config or data) and appliance.CONFIG.exists():
            config = appliance.CONFIG
        place = Place(config, data)
        if place.is_installed and os.geteuid() != 0:
            raise DataError("the box's files are private to its service; run this with sudo")
        command(place, **options)

    return placed


def print_results(results: Iterable[dict[str, Any]], jsonl: bool) -> None:
    for index, result in enumerate(results):
        if jsonl:
            click.echo(json.dumps(result))
            continue
        if index == 0:
            click.echo(_ROW.format("exam", "candidate", "status", "score", "reviews", "what to do"))
        score = "-" if result["score"] is None else f"{result['score']:g}"
        reviews = sum(answer["review"] for answer in result["answers"].values())
        advice = next((fault["message"] for fault in result.get("faults", ()) if fault["severity"] != "notice"), "")
        row = _ROW.format(result["exam"] or "-", result["candidate"] or "-", result["status"], score, reviews, advice)
        say(row.rstrip())


def say_how_to_print(pdf: Path, serials: range | None) -> None:
    if serials:
        click.echo(f"Print {pdf} once, and do not photocopy it: it holds booklets {serials[0]} to {serials[-1]}.")
    else:
        click.echo(f"Print as many copies of {pdf} as you need.")


def user() -> str:
    return f"{os.environ.get('SUDO_USER') or getpass.getuser()} (command line)"


def say(line: str) -> None:
    """What boxes and candidates have written must not steer the terminal."""
    click.echo(logs.visible(line))


def judge(faults: Sequence[str], all_well: str) -> None:
    """Ends a trial."""
    click.echo("\n".join(faults) or all_well)
    if faults:
        raise GradeboxError("the trial failed")
