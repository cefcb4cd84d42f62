"""Whether the folders, the disk and the clock will do."""

import os
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from daemon.config import Config
from daemon.doctor import Finding, bad, good, warning
from daemon.folder import DataFolder
from daemon.store import Database, room
from pipeline.pack import Pack

# SQLite's write-ahead log does not work on these.
NETWORK_DISKS = ("cifs", "smb3", "nfs", "nfs4", "fuse.sshfs")
DAY_SECONDS = 86400
START = "Start the box: sudo systemctl start gradebox. If it does not start, `journalctl -u gradebox` says why."


def folders(config: Config) -> Iterator[Finding]:
    data, inbox = config.data.absolute(), config.inbox.absolute()
    faults = [*_data_faults(data), *_inbox_faults(inbox)] if data.is_dir() else [bad(f"There is no {data}.", START)]
    yield from faults or [good(f"{data} is private and writable, and scans can be taken from {inbox}.")]


def _data_faults(data: Path) -> Iterator[Finding]:
    if closed := [path for path in (data, *data.glob("*")) if not os.access(path, os.R_OK | os.W_OK)]:
        yield bad(f"The service cannot use {closed[0]}.", f"sudo chown -R --reference={data} {data}")
    if data.stat().st_mode & 0o007:
        yield warning(f"Other users of this machine can look into {data}.", f"sudo chmod 700 {data}")
    if _output("findmnt", "--noheadings", "--output", "FSTYPE", "--target", str(data)) in NETWORK_DISKS:
        yield bad(f"{data} is on a network disk, where the database is not safe.", "Move it to a local disk.")


def _inbox_faults(inbox: Path) -> Iterator[Finding]:
    try:
        next(inbox.iterdir(), None)
    except OSError as error:
        yield bad(f"The inbox {inbox}: {error.strerror}.", "If it is a share, check its PC and its mount.")
        return
    if not os.access(inbox, os.W_OK):
        yield warning(f"Scans cannot be removed from {inbox}.", "Let the service write there, or empty it by hand.")


def disk(folder: DataFolder, db: Database, packs: Collection[Pack]) -> Iterator[Finding]:
    booklets = room.booklets(db, folder, packs)
    text = f"{max(0, folder.room()) / 1e9:,.1f} GB free: room for about {booklets:,} more booklets."
    mend = "Archive and purge a finished exam, or move the data folder to a larger disk."
    yield good(text) if booklets >= room.FEW else (warning if booklets else bad)(text, mend)


def clock() -> Iterator[Finding]:
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    mend = "Connect the network, or run sudo date --utc --set 'YYYY-MM-DD HH:MM'. Only the history's times suffer."
    if time.time() < Path(__file__).stat().st_mtime - DAY_SECONDS:
        yield bad(f"It says {now}, which is before this software was made.", mend)
    elif _output("timedatectl", "show", "--value", "--property", "NTPSynchronized") == "yes":
        yield good(f"{now}, set from the network.")
    else:
        yield warning(f"It says {now}, and no time server has confirmed that.", f"Compare it with your watch. {mend}")


def _output(*command: str) -> str:
    with suppress(OSError):
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return ""
