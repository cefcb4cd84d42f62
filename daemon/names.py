"""What a file's name says: whether it is a scan, and how it is sorted and shown."""

import os
import re
from enum import Enum, auto
from pathlib import PurePath

SCAN_SUFFIXES = {".tif", ".tiff", ".pdf", ".jpg", ".jpeg", ".png"}
# What desktops, file servers and sync tools leave behind, in lower case.
LITTER = {
    *("thumbs.db", "desktop.ini", ".ds_store", ".localized", ".directory", "__macosx", "@eadir", "#recycle"),
    *("$recycle.bin", "system volume information", "lost+found", ".stfolder", ".stversions", ".appledouble"),
    *(".trashes", ".fseventsd", ".spotlight-v100", ".temporaryitems", ".recycle", ".snapshot"),
}
LITTER_PREFIXES = ("._", ".trash-")
TEMPORARY_PREFIXES = (".", "~")

_NUMBER = re.compile(r"([0-9]+)")


class Nature(Enum):
    SCAN = auto()
    LITTER = auto()
    OTHER = auto()  # a temporary name, or no kind of scan


def nature(name: str) -> Nature:
    name = name.lower()
    if name in LITTER or name.startswith(LITTER_PREFIXES):
        return Nature.LITTER
    is_scan = PurePath(name).suffix in SCAN_SUFFIXES and not name.startswith(TEMPORARY_PREFIXES)
    return Nature.SCAN if is_scan else Nature.OTHER


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10, and scan.tif before scan_2.tif."""
    parts = _NUMBER.split(PurePath(name).stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def printable(path: str | PurePath) -> str:
    """A name need not be valid text, but JSON and SQLite must."""
    return os.fsencode(path).decode(errors="backslashreplace")


def safe(text: str) -> str:
    """Any text, as part of a file's name."""
    return re.sub(r"[^\w-]", "-", text)[:100]
