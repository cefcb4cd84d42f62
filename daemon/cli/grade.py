import gc
import os
from pathlib import Path

import click

from daemon.cli._shared import EXISTING, cluster_option, jsonl_option, print_results, workers_option


@click.command()
@click.option("--exam", "exams", type=EXISTING, multiple=True, required=True, metavar="PACK", help="An exam pack.")
@jsonl_option
@workers_option
@cluster_option
@click.argument("scans", type=EXISTING, nargs=-1, required=True)
def command(
    exams: tuple[Path, ...], jsonl: bool, workers: int | None, cluster: str | None, scans: tuple[Path, ...]
) -> None:
    """Grade scans, or folders of them, as one stream of pages."""
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"  # the workers have the cores
    gc.disable()  # the libraries stay for good, so looking for garbage among them is a sixth of the start, for nothing
    from daemon.batch import grade
    from daemon.workers import default_count
    from pipeline.pack import load_packs

    gc.freeze()
    gc.enable()
    print_results(grade(scans, load_packs(exams), workers or default_count(), progress=True, cluster=cluster), jsonl)
