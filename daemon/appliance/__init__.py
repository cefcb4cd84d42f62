"""What makes a machine a box: its enrolment, its name, and the scanner's way in. These are the package's places."""

from pathlib import Path

CONFIG = Path("/etc/gradebox/gradebox.toml")
DATA = Path("/var/lib/gradebox")
OFFICE_DATA = Path("/var/lib/gradebox-office")
SHARE = Path("/var/lib/gradebox-share")
