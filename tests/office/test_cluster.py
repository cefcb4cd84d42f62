"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from daemon import cluster
from daemon.trials.rig import free_port, wait_for
from daemon.trials.stacks import tiff
from pipeline.errors import GradeboxError
from tests.office.desk import gradebox


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path_factory.mktemp("dask"))}
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **settings) as local, Client(local) as client:
        yield client


def test_grade_loses_no_page_when_a_worker_is_killed_midway(dask, sample_exam, booklet, tmp_path):
    for person in (1, 2, 3):
        (tmp_path / f"{person}.tif").write_bytes(tiff(booklet(person).pages * 2))
    grade = partial(gradebox, "grade", "--exam", sample_exam, "--jsonl", tmp_path)
    pids = dask.run(os.getpid)
    with ThreadPoolExecutor(1) as background:
        graded = background.submit(grade, "--cluster", dask.scheduler.address)
        scheduler = dask.cluster.scheduler

        def busy():
            tasks = [task for task in list(scheduler.tasks.values()) if task.key.startswith("gradebox_read")]
            return graded.done() or next((task.processing_on.address for task in tasks if task.processing_on), None)

        os.kill(pids[wait_for("a worker at a page", busy)], signal.SIGKILL)
        results = [json.loads(line) for line in graded.result().splitlines() if line.startswith("{")]
    assert [(each["candidate"], each["status"], len(each["pages"])) for each in results] == [
        (booklet(person).candidate, "complete", 8) for person in (1, 2, 3)
    ]
    assert results == [json.loads(line) for line in grade("--workers", 1).splitlines()]


def test_serve_keeps_scans_while_the_cluster_is_away_and_grades_on_it(dask, bench, booklet, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    bench.drop("1.tif", booklet(1).pages)
    bench.start(cluster=f"tcp://127.0.0.1:{free_port()}").until(lambda: bench.box.health.alarms)
    assert ("cannot be reached" in bench.box.health.alarms["reading-failed"].detail, bench.results) == (True, [])
    monkeypatch.undo()
    (graded,) = bench.start(cluster=dask.scheduler.address).settle()
    assert (graded["candidate"], graded["status"]) == (booklet(1).candidate, "complete")


def test_a_scan_that_the_cluster_cannot_see_is_no_fault_of_the_scan(dask, tmp_path):
    with (
        cluster.Cluster(dask.scheduler.address, 1, []) as executor,
        pytest.raises(GradeboxError, match="shared storage"),
    ):
        executor.submit(Path.read_bytes, tmp_path / "elsewhere.tif").result()
