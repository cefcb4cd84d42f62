import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING

import click

from daemon.cli._shared import EXISTING, NEW_FILE

if TYPE_CHECKING:
    from pipeline.measure.tally import Outcome

_ROW = "  {:<10}{:>7}{:>10}{:>10}{:>9}{:>8}"


@click.command()
@click.option("--plot", type=NEW_FILE, help="Write a reliability plot to this SVG.")
@click.option("--peers", is_flag=True, help="Time marksense and AMC-detect on each set too.")
@click.option("--zoning", is_flag=True, help="Zone each set's blank, and compare that with its pack. Grade nothing.")
@click.option("--system", is_flag=True, help="Time two workers, the daemon and the start. It needs two idle cores.")
@click.option("--pages", type=click.IntRange(16, 5000), default=2000, show_default=True, help="The stack for --system.")
@click.option("--features", is_flag=True, help="Time other kinds of scan, and each command at two sizes.")
@click.argument("sets", type=EXISTING, nargs=-1)
def command(
    sets: tuple[Path, ...], plot: Path | None, peers: bool, zoning: bool, system: bool, pages: int, features: bool
) -> None:
    """Measure accuracy, time and memory on corpus sets, or accuracy on .npz files of handwriting."""
    from daemon.benchmark import features as all_features
    from daemon.benchmark import system as whole_system
    from daemon.benchmark.corpus import judge_zoning
    from daemon.trials.rig import workshop
    from pipeline.measure.reliability import reliability_svg

    if not (sets or system or features):
        raise click.UsageError("Give SETS, --system or --features.")
    with workshop() as folder:
        os.environ["XDG_CACHE_HOME"] = str(folder)  # no pack has been seen before, and none is left behind
        pooled = []
        for path in sets:
            if zoning:
                _print_figures([judge_zoning(path)])
            else:
                pooled += _measure_set(path, peers, Path(mkdtemp(dir=folder)))
        if pooled and len(sets) > 1:
            _print_table("together", pooled)
        if pooled and plot:
            plot.write_text(reliability_svg(pooled))
        if system:
            _print_figures(whole_system.measure(folder / "system", pages))
        if features:
            _print_figures(all_features.measure(folder / "features"))


def _measure_set(path: Path, peers: bool, scratch: Path) -> "list[Outcome]":
    from tqdm import tqdm

    from daemon.benchmark.corpus import measure
    from daemon.benchmark.peers import compare
    from pipeline.measure.handwriting import judge_handwriting

    if path.suffix == ".npz":
        _print_table(path.stem, outcomes := list(tqdm(judge_handwriting(path), unit="item", leave=False, disable=None)))
        return outcomes
    own = measure(path, scratch)
    ratio = f", {own.page_ms / own.decode_ms:.1f} times decoding ({own.decode_ms:.1f})" if own.decode_ms else ""
    cost = f"{own.page_ms:.1f} CPU ms a page{ratio}, {own.peak_mb:.0f} MB at most"
    _print_table(f"{path.name}: {own.pages} pages, {cost}", own.outcomes)
    if peers:
        _print_figures((f"  {peer}", text) for peer, text in compare(path, own, scratch))
    return own.outcomes


def _print_figures(figures: Iterable[tuple[str, str]]) -> None:
    for what, text in figures:
        click.echo(f"{what:<42}{text}".rstrip())


def _print_table(title: str, outcomes: "Sequence[Outcome]") -> None:
    from pipeline.measure.tally import by_kind

    click.echo(title)
    click.echo(_ROW.format("", "count", "right", "unaided", "review", "silent"))
    for kind, tally in by_kind(outcomes).items():
        shares = (f"{part / max(1, tally.count):.2%}" for part in (tally.right, tally.unaided, tally.review))
        click.echo(_ROW.format(kind, tally.count, *shares, tally.silent))
