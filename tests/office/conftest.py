from contextlib import ExitStack

import pytest

from daemon.office.store import OfficeFolder
from daemon.trials.crowd import SimulatedBox
from pipeline.pack import load_pack
from tests.daemon.conftest import bench, broker  # noqa: F401


@pytest.fixture
def folder(tmp_path):
    return OfficeFolder(tmp_path / "office")


@pytest.fixture(scope="session")
def pack(sample_exam):
    return load_pack(sample_exam)


@pytest.fixture
def simulated(tmp_path):
    with ExitStack() as links:

        def start(name, results=(), **settings):
            box = SimulatedBox(tmp_path / name, **settings)
            box.store(results)
            box.connect()
            links.callback(box.link.close)
            return box

        yield start
