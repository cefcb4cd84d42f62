"""A virtual machine on a copy of the disk that `boot` has made."""

import base64
import os
import socket
import subprocess
import time
from contextlib import suppress

from daemon.trials.rig import free_port, wait_for

# Emulation works everywhere, and takes twenty times as long as "kvm".
ACCELERATOR = os.environ.get("ACCELERATOR", "tcg")
PATIENCE_SECONDS, POLL_SECONDS = 1800, 15
# How a guest reaches this machine's loopback.
HOST = "10.0.2.2"


def fat_image(path, *files):
    path.unlink(missing_ok=True)
    subprocess.run(["mkfs.vfat", "-C", path, "16384"], check=True, capture_output=True)
    for file in files:
        subprocess.run(["mcopy", "-i", path, file, "::"], check=True)
    return path


class Machine:
    def __init__(self, work, name, *ports):
        """`ports` are the guest's, and `self.ports` says where each is reached."""
        self._work, self._folder = work, work / name
        self._folder.mkdir()
        self.ports = {port: free_port() for port in ports}
        self.boot_partition = fat_image(self._folder / "firmware")
        subprocess.run(["cp", "--sparse=always", work / "disk", self._folder / "disk"], check=True)

    def start(self, card):
        forwards = "".join(f",hostfwd=tcp:127.0.0.1:{outer}-:{inner}" for inner, outer in self.ports.items())
        options = f"""
            -machine q35 -accel {ACCELERATOR} -cpu Nehalem -smp 2 -m 2048 -nodefaults -display none -serial file:console
            -kernel {self._work}/kernel -initrd {self._work}/initrd -monitor unix:monitor,server,nowait
            -drive file=disk,format=raw,if=virtio,cache=unsafe -drive file=firmware,format=raw,if=virtio
            -nic user,model=virtio-net-pci,mac=52:54:00:00:00:{card:02}{forwards} -device qemu-xhci
            -device virtio-serial -chardev socket,id=c,path=shell,server=on,wait=off
            -device virtserialport,chardev=c,name=trial"""
        command = ["qemu-system-x86_64", *options.split(), "-append", "root=/dev/vda rw console=ttyS0"]
        self._process = subprocess.Popen(command, cwd=self._folder, stdin=subprocess.DEVNULL)
        self._shell, self._monitor = self._connect("shell"), self._connect("monitor")
        self.run("systemctl is-system-running --wait || true")

    def run(self, script, may_fail=False):
        self._shell.write(base64.b64encode(script.encode()) + b"\n")
        self._shell.flush()
        code, _, encoded = self._shell.readline().partition(b" ")
        output = base64.b64decode(encoded).decode().strip()
        assert may_fail or code == b"0", f"{script[:300]}\nended with {code.decode()}:\n{output}"
        return output

    def wait(self, what, script):
        """It asks seldom, since under emulation the asking would take the time that it waits for."""
        question = f"if {script}; then echo; echo yes; fi"
        wait_for(what, lambda: self.run(question).endswith("yes") or time.sleep(POLL_SECONDS), PATIENCE_SECONDS)

    def put(self, name, content):
        self.run(f"base64 --decode >{name} <<END\n{base64.b64encode(content).decode()}\nEND")

    def get(self, name):
        return base64.b64decode(self.run(f"base64 {name}"))

    def plug_in(self, image):
        self._tell(f"drive_add 0 if=none,id=stick,format=raw,file={image}")
        self._tell("device_add usb-storage,id=stick,drive=stick")

    def unplug(self):
        self._tell("device_del stick")

    def power_off(self):
        self.run("systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1 systemctl poweroff")
        self._process.wait(PATIENCE_SECONDS)

    def pull_the_plug(self):
        with suppress(AttributeError):
            self._process.kill()
            self._process.wait()

    def _tell(self, command):
        self._monitor.write(f"{command}\n".encode())
        self._monitor.flush()

    def _connect(self, name):
        channel = socket.socket(socket.AF_UNIX)
        wait_for("qemu", lambda: channel.connect_ex(str(self._folder / name)) == 0)
        channel.settimeout(PATIENCE_SECONDS)
        return channel.makefile("rwb")
