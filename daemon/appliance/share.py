"""Sets up a Samba server that shares the inbox, and nothing else, with whoever knows the share's password."""

import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

from daemon import disk
from daemon.appliance import DATA, SHARE
from pipeline.errors import GradeboxError, MissingLibraryError

NAME, USER = "scans", "scanner"


def config_of(folder: Path) -> Path:
    return folder / "smb.conf"


def set_up(folder: Path, inbox: Path, password: str) -> None:
    """smbd is to run as the folder's owner. One that runs already takes the new password at once."""
    if (pdbedit := shutil.which("pdbedit")) is None:
        raise MissingLibraryError("Samba", "samba")
    text = (files(__package__) / "smb.conf").read_text().replace(str(SHARE), str(folder))
    owner, config = folder.owner(), config_of(folder)
    with disk.as_owner(folder):
        disk.write_private(folder / "users.map", f"{owner} = {USER}\n".encode())
        disk.write_private(config, text.replace(str(DATA / "inbox"), str(inbox)).encode())
    command = [pdbedit, "--configfile", str(config), "--create", "--password-from-stdin", "--user", owner]
    command.append("--option=interfaces=127.0.0.1/8")  # or it fails where it can see no network
    typed = f"{password}\n{password}\n"
    done = subprocess.run(command, input=typed, user=owner, capture_output=True, text=True, cwd=folder)
    if done.returncode:
        raise GradeboxError(f"Samba did not take the share's password: {done.stderr.strip()}")
