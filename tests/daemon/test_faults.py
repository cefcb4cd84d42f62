"""What goes wrong with the box itself."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tifffile

from daemon import reading, workers
from daemon.box import Box
from daemon.intake import copying
from daemon.stages import filing
from daemon.trials.chaos import chaos
from pipeline.errors import DataError, ScanError
from pipeline.scans.writing import encode_page
from tests.daemon.bench import faults, outline, whole

POISON = encode_page(np.zeros((99, 99), np.uint8), 200)


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def exhaust_memory():
    np.ones(2 * workers.MEMORY_BYTES, np.uint8)


def set_up_frail(forms, failure):
    """Runs in a real worker, whose reader then fails on one page and whose decoder fails on one file."""
    reading.load_forms(forms)
    read_frame, open_scan = reading.read_frame, copying.open_scan
    reading.read_frame = lambda image, forms: failure() if image.shape == (99, 99) else read_frame(image, forms)
    copying.open_scan = lambda file: failure() if os.pread(file.fileno(), 6, 0) == b"poison" else open_scan(file)


def frail(failure):
    return lambda count, forms, seconds: workers.Workers(count, partial(set_up_frail, tuple(forms), failure), seconds)


@pytest.mark.parametrize("failure", [crash, exhaust_memory])
def test_one_bad_page_kills_neither_the_batch_nor_the_box(bench, a, b, failure):
    bench.start(frail(failure)).drop("scan.tif", [*a.pages, POISON, *b.pages])
    results = bench.settle()
    assert outline(results) == [*whole(a), (None, "erroneous", 1), *whole(b)]
    assert faults(results[1]) == ["worker-lost"]
    assert {crash: "crashed (SIGKILL)", exhaust_memory: "ran out of memory"}[failure] in bench.page


def test_one_bad_file_that_crashes_the_decoder_is_listed_and_kept(bench, a):
    bench.start(frail(crash))
    bench.drop("scan_1.tif", b"poison"), bench.drop("scan_2.tif", a.pages)
    assert sorted(map(faults, bench.settle())) == [[], ["unreadable-file"]]
    assert bench.filed()[1].read_bytes() == b"poison"


def test_a_tiff_that_cannot_be_written_is_reported_without_its_candidate(bench, a, monkeypatch, caplog):
    monkeypatch.setattr(filing, "write_tiff", mock.Mock(side_effect=ScanError("it is damaged")))
    bench.start().drop("scan.tif", a.pages)
    assert (outline(bench.settle()), bench.events) == (whole(a), ["not-filed"])
    assert "it is damaged" in caplog.text and a.candidate not in caplog.text


def test_worker_that_hangs_is_replaced():
    with workers.Workers(1, int, hang_seconds=2) as pool:
        with pytest.raises(workers.WorkerLostError, match="hung for 2 s"):
            pool.submit(time.sleep, 3600).result()
        assert pool.submit(abs, -3).result() == 3


FORKED = """
import os, sys
from daemon.workers import Workers

sys.is_the_parents = True
with Workers(1, int) as pool:
    pool.fork(1)
    is_a_copy = lambda: pool.submit(eval, "hasattr(__import__('sys'), 'is_the_parents')").result()
    print(is_a_copy(), pool.submit(os._exit, 9).exception(), is_a_copy())
"""


def test_forked_worker_that_crashes_is_replaced_by_a_fresh_one():
    said = subprocess.check_output([sys.executable, "-c", FORKED], text=True, timeout=60)
    assert said == "True crashed (exit code 9) False\n"


def test_no_worker_is_forked_from_a_process_whose_library_has_threads():
    threaded = "import cv2, numpy; cv2.setNumThreads(2); cv2.resize(numpy.ones((999, 999)), (2000, 2000))"
    said = subprocess.check_output([sys.executable, "-c", threaded + FORKED], text=True, timeout=60)
    assert said == "False crashed (exit code 9) False\n"


def in_turn(then=float):
    """Runs in a worker, and says from when to when it had the turn."""
    workers.take_turn()
    began = time.monotonic()
    time.sleep(0.5)
    then()
    return began, time.monotonic()


def test_workers_take_turns_and_a_crash_frees_the_turn():
    with workers.Workers(2, int) as pool:
        crashed, *jobs = pool.submit(in_turn, crash), *(pool.submit(in_turn) for _ in range(3))
        moments = [moment for span in sorted(job.result(timeout=60) for job in jobs) for moment in span]
        assert moments == sorted(moments) and isinstance(crashed.exception(), workers.WorkerLostError)


def test_only_a_large_page_waits_for_a_turn(bench, a, monkeypatch):
    turns = []
    monkeypatch.setattr(reading, "take_turn", lambda: turns.append(True))
    bench.start().drop("scan_1.tif", a.pages)
    assert bench.settle() and not turns
    bench.drop("scan_2.tif", [encode_page(np.full((7016, 4961), 255, np.uint8), 600)])
    assert bench.settle() and turns


def test_worker_that_cannot_start_blames_no_page(bench, a):
    bench.start(lambda count, _forms, seconds: workers.Workers(count, partial(os._exit, 9), seconds))
    bench.drop("scan.tif", a.pages)
    bench.until(lambda: bench.alarms == ["The box is held up"])
    assert (bench.results, "exit code 9" in bench.page) == ([], True)
    assert outline(bench.start().settle()) == whole(a)


def test_huge_page_is_refused_at_once(bench, a):
    rows = (bytes(16) for _ in range(1))
    tifffile.imwrite(
        bench.inbox / "huge.tif", rows, shape=(20_000, 20_000), dtype="uint8", compression="zlib", rowsperstrip=20_000
    )
    (refused,) = bench.start().settle()
    assert "more than 85 million pixels" in refused["faults"][0]["message"]


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass


def test_disk_full_leaves_the_scan_in_the_inbox_and_recovers(bench, a, b, mounted):
    with mounted(bench.data, 24):
        bench.start(remove_after_seconds=0.1).drop("scan_1.tif", a.pages)
        bench.until(lambda: bench.results and not any(bench.inbox.iterdir()))
        bench.settle()
        assert "The disk is full" not in bench.page
        fill(bench.data)
        path = bench.drop("scan_2.tif", b.pages)
        bench.until(lambda: "The disk is full" in bench.alarms)
        bench.turn_for(0.5)
        assert (path.exists(), outline(bench.results), "The disk is full" in bench.page) == (True, whole(a), True)
        (bench.data / "filler").unlink()
        bench.until(lambda: len(bench.filed()) == 2 and not bench.alarms)
        assert outline(bench.results) == whole(a, b)
        bench.stop()


def test_nearly_full_disk_is_not_filled_further(bench, a, monkeypatch):
    usage = shutil.disk_usage(bench.inbox)._replace(total=1 << 40, free=1 << 20)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage)
        bench.start().drop("scan.tif", a.pages)
        bench.until(lambda: bench.alarms == ["The disk is full"])
        assert not any(bench.data.glob("scans/*/*"))
    assert (outline(bench.settle()), bench.alarms) == (whole(a), [])


def test_database_full_in_mid_work_loses_nothing(bench, a, b):
    bench.start().drop("scan.tif", a.pages + b.pages)
    bench.until(bench.has_copied_all)
    bench.db.execute("pragma max_page_count = 1")  # no more than it has
    bench.until(lambda: "The disk is full" in bench.alarms)
    bench.db.execute("pragma max_page_count = 1000000")
    assert outline(bench.settle()) == whole(a, b)


@pytest.mark.parametrize("step", [-86400, 86400])
def test_clock_that_steps_changes_nothing(bench, a, monkeypatch, step):
    bench.start().drop("scan_1.tif", a.pages[:2])
    bench.settle()
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + step)
    temporary = bench.drop("scan_2.part", a.pages[2:])
    os.utime(temporary, (time.time(),) * 2)
    temporary.rename(bench.inbox / "scan_2.tif")
    assert outline(bench.settle()) == whole(a)
    assert len(list(bench.inbox.iterdir())) == 2
    assert f"The clock jumped by {step:+} s" in bench.page


def test_second_daemon_on_the_same_data_is_refused(bench, a):
    bench.start()
    with pytest.raises(DataError, match="in use by another gradebox"), Box(bench.box.config):
        pass
    bench.drop("scan.tif", a.pages)
    assert outline(bench.settle()) == whole(a)
    assert "A second gradebox was started" in bench.page


def test_power_cut_finds_the_copy_on_disk_before_the_database_names_it(bench, a, monkeypatch):
    bench.start()
    order, fsync = [], os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda file: order.append(str(Path(f"/proc/self/fd/{file}").readlink())) or fsync(file)
    )
    bench.db.conn.set_trace_callback(lambda sql: "sha256 = '" in sql and sql.startswith("update") and order.append(sql))
    bench.drop("scan.tif", a.pages)
    bench.settle()
    before_commit = order[: next(index for index, step in enumerate(order) if step.startswith("update"))]
    (copy,) = bench.data.glob("scans/*/*")
    assert before_commit[0].startswith(f"{bench.data}/tmp/")
    assert before_commit[-2:] == [str(copy.parent.parent), str(copy.parent)]
    assert bench.db.execute("pragma synchronous").fetchone() == (2,)


def test_kill_9_at_random_moments():
    outcome = chaos(kills=6, tests=6, seed=1)
    assert (outcome.faults, outcome.tests) == ([], 6)
