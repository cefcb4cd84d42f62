from pathlib import Path

import click

from daemon.cli._shared import FOLDER, data_option, exam_id_option, say
from pipeline.errors import GradeboxError

_ROW = "{:<12} {:>10} {:>14}  {}"


@click.command()
@data_option
@exam_id_option
@click.option("--plots", "folder", type=FOLDER, metavar="DIR", help="Write scores.svg and items.svg there.")
def command(data: Path, exam: str | None, folder: Path | None) -> None:
    """Show an exam's scores and how each field did, or a survey's tallies."""
    from tqdm import tqdm

    from daemon.reports.sources import open_source
    from pipeline.reports.analysis import analyse
    from pipeline.reports.plots import plots

    with open_source(data) as source:
        exam = source.chosen(exam)
        marked = tqdm(source.marked(exam), total=source.exams()[exam], unit="test", leave=False, disable=None)
        found = analyse(marked, source.rubric(exam))
    say(f"{exam}: {found.tests:,} complete tests, {found.provisional:,} provisional; {found.left_out:,} left out.")
    if found.scores:
        spread = f"mean {found.mean:.2f}, median {found.median:g}, standard deviation {found.deviation:.2f}"
        say(f"Scores: {spread}. Reliability: {_figure(found.reliability)}.")
    say(_ROW.format("field", "difficulty", "discrimination", "answers (* is keyed)"))
    for item in found.items:
        tally = ", ".join(f"{each.text or '(none)'}{'*' * each.is_keyed} {each.people}" for each in item.choices)
        say(_ROW.format(item.field, _figure(item.difficulty), _figure(item.discrimination), tally))
    for item in found.items:
        if item.doubt:
            say(f"Check the key of {item.field}. {item.doubt}")
    if folder:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, svg in plots(found).items():
                (folder / f"{name}.svg").write_text(svg, encoding="utf-8")
        except OSError as error:
            raise GradeboxError(f"{folder}: cannot be written: {error.strerror}") from error


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
