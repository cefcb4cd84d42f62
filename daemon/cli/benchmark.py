from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daemon.cli._shared import EXISTING

if TYPE_CHECKING:
    from pipeline.measure.tally import Outcome

_ROW = "  {:<10}{:>7}{:>10}{:>10}{:>9}{:>8}"


@click.command()
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Write a reliability plot to this SVG.")
@click.argument("sets", type=EXISTING, nargs=-1, required=True)
def command(sets: tuple[Path, ...], plot: Path | None) -> None:
    """Measure accuracy, CPU time and memory on corpus sets, or accuracy on .npz files of handwriting."""
    from tqdm import tqdm

    from daemon.benchmark import measure
    from pipeline.measure.handwriting import judge_handwriting
    from pipeline.measure.reliability import reliability_svg

    pooled: list[Outcome] = []
    for path in sets:
        if path.suffix == ".npz":
            outcomes, title = list(tqdm(judge_handwriting(path), unit="item", leave=False, disable=None)), path.stem
        else:
            cost = measure(path)
            decoding = f" (decoding alone: {cost.decode_ms:.1f})" if cost.decode_ms else ""
            outcomes = cost.outcomes
            title = (
                f"{path.name}: {cost.pages} pages, {cost.page_ms:.1f} CPU ms a page{decoding}, "
                f"{cost.start_seconds:.1f} s to start, {cost.peak_mb:.0f} MB at most"
            )
        _print_table(title, outcomes)
        pooled += outcomes
    if len(sets) > 1:
        _print_table("together", pooled)
    if plot:
        plot.write_text(reliability_svg(pooled))


def _print_table(title: str, outcomes: "Sequence[Outcome]") -> None:
    from pipeline.measure.tally import by_kind

    click.echo(title)
    click.echo(_ROW.format("", "count", "right", "unaided", "review", "silent"))
    for kind, tally in by_kind(outcomes).items():
        shares = (f"{part / max(1, tally.count):.2%}" for part in (tally.right, tally.unaided, tally.review))
        click.echo(_ROW.format(kind, tally.count, *shares, tally.silent))
