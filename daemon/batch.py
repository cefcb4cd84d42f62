"""Grades files in one go, with no daemon, broker or database."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from daemon.cluster import Cluster
from daemon.finding import File, explain_parted, find_files
from daemon.forms.cache import prepared, user_cache
from daemon.order import is_same_feed
from daemon.reading import FrameReader, booklets_of, jobs, start_workers, unreadable_file
from daemon.workers import WorkerLostError, Workers
from pipeline.assembly import Page, cut, group
from pipeline.errors import ScanError
from pipeline.pack import Pack
from pipeline.results import Result, result_of
from pipeline.scans import open_scan

# So many workers start side by side, before it is known how many the pages will keep busy.
EARLY_WORKERS = 4


def grade(
    paths: Sequence[Path], packs: Sequence[Pack], workers: int = 1, progress: bool = False, cluster: str | None = None
) -> Iterator[Result]:
    """The results come at the end, since the last page can still change the first test."""
    forms = [prepared(pack, user_cache()) for pack in packs]
    booklets = booklets_of(forms)
    files = list(find_files(paths))
    with Cluster(cluster, workers, packs) if cluster else start_workers(workers, forms) as executor:
        if isinstance(executor, Workers):
            executor.fork(EARLY_WORKERS)
            for _ in range(min(workers, EARLY_WORKERS)):
                executor.submit(int)
        counts = [executor.submit(_count_frames, file.path.absolute()) for file in files]
        sizes = [_size_or_reason(count) for count in counts]
        pages = _read_all(
            files, sizes, executor, executor.width if isinstance(executor, Cluster) else workers, progress
        )
    stacks = filter(None, _stacks(files, sizes, pages))
    runs = [run for stack in stacks for run in cut(stack, booklets, resumes=stack[0].position.scan > 0)]
    tests = group(runs, booklets)
    explain_parted(files, tests)
    for test in tests:
        yield result_of(test, None if test.exam is None else booklets[test.exam].pack)


def _count_frames(path: Path) -> int:
    with open_scan(path) as scan:
        return len(scan)


def _size_or_reason(count: Future[int]) -> int | str:
    try:
        return count.result()
    except ScanError as error:
        return str(error)
    except WorkerLostError as loss:
        return f"the reader {loss}"


def _read_all(
    files: Sequence[File], sizes: Sequence[int | str], executor: Executor, workers: int, progress: bool
) -> dict[int, list[Page]]:
    frames = {scan: range(size) for scan, size in enumerate(sizes) if isinstance(size, int)}
    waiting = (
        job for scan in frames for job in jobs(scan, files[scan].name, files[scan].path.absolute(), frames[scan])
    )
    reader = FrameReader(executor)
    pages: dict[int, list[Page]] = defaultdict(list)
    with tqdm(total=sum(map(len, frames.values())), unit="page", disable=None if progress else True) as bar:
        while True:
            while len(reader.running) < 2 * workers and (job := next(waiting, None)):
                reader.submit(job)
            if not reader.running:
                return pages
            wait(reader.running, return_when=FIRST_COMPLETED)
            for page in reader.collect():
                pages[page.position.scan].append(page)
                bar.update(page.position.half == 0)


def _stacks(files: Sequence[File], sizes: Sequence[int | str], pages: dict[int, list[Page]]) -> Iterator[list[Page]]:
    """No test runs on across an unreadable file, which may hold its end and the start of the next."""
    stack: list[Page] = []
    for scan, (file, size) in enumerate(zip(files, sizes, strict=True)):
        if isinstance(size, str) or file.is_unordered or file.folder != files[scan - 1].folder:
            yield stack
            stack = []
        if isinstance(size, str):
            yield [unreadable_file(scan, file.name, size)]
        else:
            same_feed = is_same_feed(file.modified - files[scan - 1].modified, size)
            own = sorted(pages.get(scan, ()), key=lambda page: page.position)
            stack += (replace(page, same_feed=same_feed) for page in own)
    yield stack
