"""The scanner's way in, with a real smbd on loopback."""

import shutil
import socket
import subprocess

import pytest

from daemon.appliance import share
from daemon.trials.rig import LOOPBACK, Program, free_port
from daemon.trials.stacks import tiff
from tests.daemon.bench import outline, whole

SECRET = "k7m2p9q4r8s3t6"
SCANNER = f"--user={share.USER}%{SECRET}"


class Smbd(Program):
    def __init__(self, folder):
        self.port, program = free_port(), shutil.which("smbd", path="/usr/sbin")
        places = [f"--configfile={share.config_of(folder)}", f"--log-basename={folder}", f"--port={self.port}"]
        only_here = [f"--option=interfaces={LOOPBACK}", "--option=bind interfaces only=yes"]
        super().__init__([program, "--foreground", "--no-process-group", *places, *only_here], folder / "out")

    def client(self, orders, *options, name=share.NAME):
        command = ["smbclient", f"//{LOOPBACK}/{name}", f"--port={self.port}", f"--command={orders}", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def _is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0


@pytest.fixture
def smbd(tmp_path_factory, bench):
    folder = tmp_path_factory.mktemp("s")  # its sockets' paths must be short
    share.set_up(folder, bench.inbox, "an earlier password")
    with Smbd(folder) as smbd:
        share.set_up(folder, bench.inbox, SECRET)
        yield smbd


def test_a_scan_that_is_sent_to_the_share_is_graded(smbd, bench, tmp_path, a):
    bench.start()
    (tmp_path / "scan.tif").write_bytes(tiff(a.pages))
    assert smbd.client(f'mkdir "room 1"; put {tmp_path}/scan.tif "room 1/1.tif"', SCANNER)[0] == 0
    assert outline(bench.settle()) == whole(a)
    assert [path.stat().st_mode & 0o777 for path in bench.inbox.rglob("*")] == [0o770, 0o660]


def test_nobody_else_gets_in_and_the_scanner_no_further(smbd, bench, tmp_path):
    strangers = ["--user=%", "--no-pass", "--user=guest%", f"--user={share.USER}%an earlier password"]
    for stranger in strangers:
        code, said = smbd.client(f"put {__file__} 1.tif", stranger)
        assert code and ("NT_STATUS_ACCESS_DENIED" in said or "NT_STATUS_LOGON_FAILURE" in said), stranger
    assert list(bench.inbox.iterdir()) == []
    (tmp_path / "private").write_text("not for the scanner")
    (bench.inbox / "link").symlink_to(tmp_path / "private")
    for orders in ("get link -", "get ../private -"):
        assert "NT_STATUS_" in smbd.client(orders, SCANNER)[1]
    assert "BAD_NETWORK_NAME" in smbd.client("ls", SCANNER, name=share.USER)[1]
