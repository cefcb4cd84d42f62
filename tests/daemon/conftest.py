import subprocess
from contextlib import contextmanager

import pytest

from daemon.trials.rig import Broker
from pipeline.pack import load_pack
from tests.daemon import room
from tests.daemon.bench import Bench


@pytest.fixture
def bench(tmp_path, sample_exam):
    bench = Bench(tmp_path, sample_exam)
    yield bench
    bench.stop()


@pytest.fixture
def a(booklet):
    return booklet(1)


@pytest.fixture
def b(booklet):
    return booklet(2)


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


@pytest.fixture
def mounted():
    """Mounts a small disk in memory on a folder of the test's."""

    @contextmanager
    def mount(folder, megabytes):
        folder.mkdir(exist_ok=True)
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("only root may mount a disk")
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)

    return mount


@pytest.fixture(scope="session")
def small_exam(tmp_path_factory):
    return room.write_exam(tmp_path_factory.mktemp("small-exam"))


@pytest.fixture(scope="session")
def small_pack(small_exam):
    return load_pack(small_exam)
