import pytest

from daemon.appliance import identity
from tests.daemon.conftest import a, b, bench, broker, small_exam, small_pack  # noqa: F401
from tests.office.conftest import folder  # noqa: F401
from tests.office.desk import gradebox


@pytest.fixture
def enrol(folder, tmp_path):  # noqa: F811
    """Has an office with no broker running write an enrolment onto a stick, and gives the file."""

    def enrol(box, stick="stick", office=folder.root, anew=False):
        if not office.exists():
            gradebox("fleet", "init", "--data", office, "--host", "127.0.0.1")
        if anew:
            gradebox("fleet", "revoke", "--data", office, box)
        (tmp_path / stick).mkdir(exist_ok=True)
        gradebox("fleet", "enrol", "--data", office, box, "--out", file := tmp_path / stick / f"{box}.toml")
        return file

    return enrol


@pytest.fixture
def hardware(tmp_path, monkeypatch):
    """Gives the machine these network cards."""

    def fit(*addresses):
        monkeypatch.setattr(identity, "SYSFS", sysfs := tmp_path / "-".join(["sys", *addresses]))
        for address in addresses:
            (card := sysfs / "class/net" / address).joinpath("device").mkdir(parents=True, exist_ok=True)
            (card / "address").write_text(f"{address}\n")
            (card / "addr_assign_type").write_text("0\n")

    return fit
