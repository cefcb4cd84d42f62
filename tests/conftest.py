import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from daemon.trials.stacks import Mishap, scanned
from pipeline.pack import load_pack
from pipeline.simulator.sample import write_sample_pack

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=20_000)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """Real scans that may not be shipped with the project, in a folder beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("there is no ../shared")
    return folder


@pytest.fixture(scope="session")
def sample_exam(tmp_path_factory):
    return write_sample_pack(tmp_path_factory.mktemp("sample-exam"))


@pytest.fixture(scope="session")
def booklet(sample_exam):
    """Gives the scanned pages of the sample exam as filled in by the person of this number."""
    pack = load_pack(sample_exam)
    return cache(lambda person, mishap=Mishap.NONE: scanned(pack, person, mishap))


# Closed after each module, since Playwright allows a thread only one driver at a time.
@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert path, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()
