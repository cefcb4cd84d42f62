"""Options and output that several commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from daemon import logs
from pipeline.errors import GradeboxError

EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

data_option = click.option("--data", type=FOLDER, required=True, metavar="DIR", help="A box's or an office's folder.")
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
        click.echo(row.rstrip())


def say_how_to_print(pdf: Path, serials: range | None) -> None:
    if serials:
        click.echo(f"Print {pdf} once, and do not photocopy it: it holds booklets {serials[0]} to {serials[-1]}.")
    else:
        click.echo(f"Print as many copies of {pdf} as you need.")


def say(line: str) -> None:
    """What boxes and candidates have written must not steer the terminal."""
    click.echo(logs.visible(line))


def judge(faults: Sequence[str], all_well: str) -> None:
    """Ends a trial."""
    click.echo("\n".join(faults) or all_well)
    if faults:
        raise GradeboxError("the trial failed")
