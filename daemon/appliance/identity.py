"""Notices when two boxes have one identity, because a disk was cloned or an enrolment was used twice."""

import secrets
from contextlib import suppress
from pathlib import Path

import pydantic

from daemon import disk
from daemon.folder import DataFolder

SYSFS = Path("/sys")
FILE = "machine.json"
COPIED = (
    "This box is a copy of another",
    "Its disk was enrolled in other hardware, so it stays off the broker. Grading goes on, and results are safe here. "
    "If it replaces that machine, plug in the same enrolment file again. If not, give it one of its own.",
)
TWIN = (
    "Another box has this box's name",
    "The office hears two machines under it, and they throw each other off. Results are safe here. "
    "Ask the office for a new enrolment file for each.",
)


class Identity(pydantic.BaseModel):
    installation: str = pydantic.Field(default_factory=lambda: secrets.token_hex(8))
    hardware: frozenset[str] = pydantic.Field(default_factory=lambda: hardware())
    has_twin: bool = False  # as the office last said

    @property
    def is_copy(self) -> bool:
        """One new network card does not make a new machine."""
        return bool(self.hardware and (now := hardware()) and self.hardware.isdisjoint(now))


def hardware() -> frozenset[str]:
    """A Raspberry Pi's serial, and the addresses that the network cards were made with."""
    found = set()
    with suppress(OSError):
        found.add((SYSFS / "firmware/devicetree/base/serial-number").read_text().rstrip("\0"))
    for card in SYSFS.glob("class/net/*"):
        with suppress(OSError):
            if (card / "device").exists() and (card / "addr_assign_type").read_text().strip() == "0":
                found.add((card / "address").read_text().strip())
    return frozenset(found)


def recall(folder: DataFolder) -> Identity:
    try:
        known = Identity.model_validate_json((folder.root / FILE).read_bytes())
    except (FileNotFoundError, pydantic.ValidationError):
        return renew(folder)
    if known.is_copy or hardware() <= known.hardware:
        return known
    return _store(folder, known.model_copy(update={"hardware": known.hardware | hardware()}))


def renew(folder: DataFolder) -> Identity:
    return _store(folder, Identity())


def note_twin(folder: DataFolder, has_twin: bool) -> None:
    if (known := recall(folder)).has_twin != has_twin:
        _store(folder, known.model_copy(update={"has_twin": has_twin}))


def _store(folder: DataFolder, known: Identity) -> Identity:
    with suppress(OSError):  # a box must start on a full disk too
        disk.write_private(folder.root / FILE, known.model_dump_json().encode())
    return known
