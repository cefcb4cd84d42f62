"""Takes an enrolment from a USB stick or a boot partition, on a box that has no screen to ask on."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from daemon import disk
from daemon.access import Accounts
from daemon.appliance import identity
from daemon.appliance.enrolment import Enrolment
from daemon.folder import DataFolder
from pipeline.errors import ConfigError

log = logging.getLogger(__name__)

NOTE = "gradebox-says.txt"
LARGEST_FILE = 1 << 16


def search(medium: Path, folder: DataFolder, remove: bool = False) -> None:
    """Leaves a note of the outcome beside the file. `remove` is for a medium that stays in the box."""
    files = list(_likely_files(medium))
    if not files:
        return
    try:
        offered = {file: Enrolment.read(file) for file in files}
        with disk.as_owner(folder.root):
            chosen, outcome = _consider(list(offered.values()), folder)
    except ConfigError as error:
        offered, chosen, outcome = {}, None, f"Nothing was changed: {error}."
    log.log(logging.INFO if chosen else logging.WARNING, "%s: %s", medium, outcome)
    with suppress(OSError):  # it may be write-protected
        (medium / NOTE).write_text(f"{outcome}\n", encoding="utf-8")
        for file in (file for file, each in offered.items() if remove and each == chosen):
            file.write_bytes(bytes(file.stat().st_size))  # or an image of the disk would still hold its passwords
            disk.sync(file)
            file.unlink()


def _likely_files(medium: Path) -> Iterator[Path]:
    """Whatever a browser or an editor has made of the name, and of the encoding."""
    for file in sorted(medium.glob("[!.]*")):
        is_near = ".toml" in file.name.lower() and file.is_file() and file.stat().st_size <= LARGEST_FILE
        if is_near and b"gradebox" in file.read_bytes().replace(b"\0", b""):
            yield file


def _consider(offered: Sequence[Enrolment], folder: DataFolder) -> tuple[Enrolment, str]:
    known = identity.recall(folder)
    current = Enrolment.read(folder.enrolment) if folder.enrolment.exists() else None
    if current:
        offered = _successors(current, offered, may_rename=known.is_copy or known.has_twin)
    elif Accounts(folder.root).all():
        raise ConfigError("this box is in use without an enrolment, so it takes one only by `sudo gradebox setup FILE`")
    if len(devices := {each.device for each in offered}) > 1:
        raise ConfigError(f"there are enrolments for {' and '.join(sorted(devices))}; leave only this box's")
    chosen = max(offered, key=lambda each: each.serial)
    if current and chosen.serial == current.serial and not known.is_copy:
        return chosen, f"This box is enrolled as {chosen.device} already."
    chosen.adopt(folder)
    return chosen, f"This box is now {chosen.device}. The top of the enrolment file says how to go on."


def _successors(current: Enrolment, offered: Sequence[Enrolment], may_rename: bool) -> list[Enrolment]:
    """A stick is within anyone's reach, so it can neither take a box over nor bring an old code back."""
    if not (own_office := [each for each in offered if each.authority == current.authority]):
        raise ConfigError(f"{current.device} belongs to another office or none; use `sudo gradebox setup FILE`")
    if not (own := [each for each in own_office if may_rename or each.device == current.device]):
        raise ConfigError(f"this box is {current.device}, and the enrolment is for {own_office[0].device}")
    if not (later := [each for each in own if each.device != current.device or each.serial >= current.serial]):
        raise ConfigError(f"{current.device} has a later enrolment than this one")
    return later
