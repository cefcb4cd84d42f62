"""A day's work for the package under real systemd. `boot` makes the disk and runs this."""

import json
import re
import shutil
import socket
import ssl
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import sample
from machine import HOST, Machine, fat_image
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from pipeline.authoring.packing import zipped
from pipeline.pack import load_pack

WORK = Path(sys.argv[1])
PASSWORD = "a long password"
STATUS = "(exec 3<>/dev/tcp/127.0.0.1/8420 && printf 'GET /api/status HTTP/1.0\\r\\n\\r\\n' >&3 && cat <&3) 2>&1"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -y"
office, box = Machine(WORK, "office", 8883, 445), Machine(WORK, "box", 8421, 445)


def boot_both():
    office.start(card=0)
    office.run("systemctl is-active gradebox && systemctl disable --now gradebox")
    box.start(card=1)
    box.run("systemctl is-active gradebox")
    return box.run("systemctl --version | head -1")


def check_the_units():
    assert box.run("systemd-analyze verify --recursive-errors=no /usr/lib/systemd/system/gradebox*.service") == ""
    rate = "systemd-analyze security --offline=true --threshold=20 $unit | tail -1"
    rated = box.run(f"for unit in /usr/lib/systemd/system/gradebox*.service; do {rate}; done")
    return ", ".join(" ".join(found) for found in re.findall(r"for (\S+): ([\d.]+)", rated))


def set_up_the_office():
    sample.write(WORK)
    office.put("exam.zip", zipped(load_pack(WORK / "exam").files))
    office.run(f"""
        gradebox fleet init --host {HOST}
        systemctl enable gradebox-office && systemctl restart gradebox-broker gradebox-office
        gradebox fleet publish exam.zip && gradebox fleet release DEMO --blank --key""")
    for name in ("room-12", "room-13"):
        assert "No running broker" not in office.run(f"gradebox fleet enrol {name}")
        text = office.get(f"{name}.toml").decode()
        (WORK / f"{name}.toml").write_text(text.replace(f"{HOST}:8883", f"{HOST}:{office.ports[8883]}"))
    assert office.run("find /var/lib/gradebox-office ! -user gradebox-office") == ""


def enrol_by_a_stick():
    began = time.monotonic()
    box.plug_in(stick := fat_image(WORK / "stick", WORK / "room-12.toml"))
    await_status('"broker":"connected".*"exams":\\["DEMO"')
    seconds = time.monotonic() - began
    box.wait("the share", "systemctl is-active gradebox-share && ! grep gradebox-stick /proc/mounts")
    box.unplug()
    note = subprocess.check_output(["mtype", "-i", stick, "::gradebox-says.txt"], text=True)
    assert "is now room-12" in note and box.run("hostname") == "room-12", note
    return f"{seconds:.0f} s from the stick to the exam being loaded"


def find_it_by_mdns():
    box.wait("mDNS", "avahi-browse --parsable --resolve --terminate _https._tcp | grep 'room-12.local;.*;8421;'")


def sign_in():
    trust = ssl.create_default_context(cadata=office.get("/var/lib/gradebox-office/broker/pages-ca.pem").decode())
    with trust.wrap_socket(socket.socket(), server_hostname="room-12.local") as connection:
        connection.connect(("127.0.0.1", box.ports[8421]))
    with sync_playwright() as playwright:
        rules = f"--host-resolver-rules=MAP room-12.local 127.0.0.1:{box.ports[8421]}"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[rules])
        page, text = browser.new_page(ignore_https_errors=True), (WORK / "room-12.toml").read_text()
        page.goto(re.findall(r"Open +(\S+)", text)[0])
        page.get_by_label("Admin code").fill(re.findall(r"Admin code +(\S+)", text)[0])
        for label, value in (("Name", "ana"), ("Password", PASSWORD), ("Once more", PASSWORD)):
            page.get_by_label(label).fill(value)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Scanner").click()
        expect(page.locator("#share")).to_contain_text(share_password())
        expect(page.locator("#share")).to_contain_text("10.0.2.15")


def scan_to_the_share():
    for stranger in (["--no-pass"], ["--user", "scanner%wrong"], ["--user", "root%"]):
        assert "NT_STATUS_" in smbclient("ls", *stranger).stdout and smbclient("ls", *stranger).returncode
    scan_as("0100231")
    await_status('"outbox":0')
    result = office.run("gradebox results --data /var/lib/gradebox-office --jsonl")
    subprocess.run([sys.executable, sample.__file__, "check", WORK], input=result, text=True, check=True)
    assert box.run("ps -o uid= -C smbd | sort -u") == box.run("id -u gradebox-share")
    assert box.run("nsenter -m -t $(systemctl show -P MainPID gradebox-share) ls /var/lib/gradebox") == "inbox"
    listing = ["smbclient", "-L", "127.0.0.1", "-p", str(box.ports[445]), "-U", f"scanner%{share_password()}"]
    assert "scans" in subprocess.run(listing, capture_output=True, text=True).stdout


def see_the_doctor():
    box.put("trial.tif", (WORK / "scan.tif").read_bytes())
    return box.run("gradebox doctor trial.tif")


def lose_a_worker_to_the_memory_bound():
    """The bound is lowered to just above what is in use, and then comes a page that is too large for that."""
    before, group = box.run("systemctl show -P MainPID gradebox"), "/sys/fs/cgroup/system.slice/gradebox.service"
    in_use = int(box.run(f"grep '^anon ' {group}/memory.stat").split()[1])
    box.run(f"systemctl set-property --runtime gradebox MemoryMax={in_use + (60 << 20)}")
    Image.new("RGB", (9000, 9000), "white").save(WORK / "huge.png")
    assert smbclient("put huge.png", "--user", f"scanner%{share_password()}").returncode == 0
    await_status('"erroneous":1')
    kills = box.run(f"grep -x 'oom_kill [1-9]' {group}/memory.events")
    box.run("systemctl set-property --runtime gradebox MemoryMax=85%")
    scan_as("0100235")
    assert box.run("systemctl show -P MainPID gradebox") == before
    return kills


def freeze_it_and_crash_it():
    box.run("""
        mkdir -p /run/systemd/system/gradebox.service.d
        printf '[Service]\\nWatchdogSec=20\\nRestartSec=0\\n' >/run/systemd/system/gradebox.service.d/quick.conf
        systemctl daemon-reload && systemctl restart gradebox && sleep 45
        [ $(systemctl show -P NRestarts gradebox) = 0 ]
        kill -STOP $(systemctl show -P MainPID gradebox)""")
    box.wait("the watchdog", "journalctl -u gradebox | grep 'Watchdog timeout'")
    box.wait("a restart", "[ $(systemctl show -P NRestarts gradebox) = 1 ] && systemctl is-active gradebox")
    box.run("for _ in $(seq 10); do systemctl kill --kill-whom=main --signal=KILL gradebox || true; sleep 0.5; done")
    await_status('"at_work":true')
    box.run("rm -r /run/systemd/system/gradebox.service.d")
    return f"restarted {box.run('systemctl show -P NRestarts gradebox')} times"


def upgrade():
    before = results()
    for machine, unit in ((box, "gradebox gradebox-share"), (office, "gradebox-office gradebox-broker")):
        machine.run(f"{APT} install ./second.deb")
        assert machine.run(f"systemctl is-active {unit}").split() == ["active", "active"]
    assert results() == before and office.run("systemctl is-active gradebox", may_fail=True) == "inactive"


def back_up_wipe_and_restore():
    before = results()
    box.run("""
        gradebox backup box.zip
        systemctl stop gradebox && find /var/lib/gradebox -mindepth 1 -delete && systemctl start gradebox
        [ -z "$(gradebox results)" ]
        gradebox restore box.zip""")
    await_status('"broker":"connected"')
    assert results() == before
    scan_as("0100236")
    assert box.run("find /var/lib/gradebox -path '*/inbox' -prune -o ! -user gradebox -print") == ""


def deliver_an_archive():
    box.run("gradebox archive demo.zip")
    office.put("demo.zip", box.get("demo.zip"))
    return office.run("gradebox fleet import demo.zip").splitlines()[0]


def cut_the_power():
    before = results()
    box.pull_the_plug()
    box.start(card=1)
    await_status('"broker":"connected"')
    assert results() == before
    scan_as("0100237")
    return box.run("systemd-analyze time | head -1")


def clone_it_and_enrol_by_the_boot_partition():
    box.power_off()
    box.start(card=2)
    await_status('"code":"copied"')
    box.power_off()
    fat_image(box.boot_partition, WORK / "room-13.toml")
    box.start(card=2)
    await_status('"alarms":\\[\\].*"broker":"connected".*"device":"room-13"')
    assert box.run("hostname; ls /boot/firmware").split() == ["room-13", "gradebox-says.txt"]


def mount_a_scanner_pc():
    """The office's machine stands in for the PC, with Debian's own smbd."""
    office.run(f"""
        useradd clerk && install -d -o clerk /srv/scans
        printf '{PASSWORD}\\n{PASSWORD}\\n' | smbpasswd -s -a clerk
        printf '[Scans]\\npath = /srv/scans\\nread only = no\\n' >>/etc/samba/smb.conf && systemctl restart smbd""")
    recipe = re.findall(r"(?s)```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/install.md").read_text())[0]
    for said, meant in (("sudo ", ""), ("192.168.1.20", HOST), ("PASSWORD", PASSWORD), ("USER", "clerk")):
        recipe = recipe.replace(said, meant)
    box.run(recipe.replace("nofail", f"port={office.ports[445]},nofail"))
    sample.write(WORK, "0100238")
    office.put("/srv/scans/1.tif", (WORK / "scan.tif").read_bytes())
    box.wait("the result", "ls /var/lib/gradebox/complete/DEMO_0100238_*")
    assert box.run("systemctl is-active gradebox-share", may_fail=True) == "inactive"
    box.run("sed -i /^inbox/d /etc/gradebox/gradebox.toml && systemctl restart gradebox-setup gradebox")


def enrol_with_no_office():
    said = office.run("systemctl enable --now gradebox; gradebox setup --name alone")
    office.wait("HTTPS", "journalctl -u gradebox | grep 'sign in at https'")
    password = re.findall(r"Password +(\S+)", said)[0]
    office.wait("the share", "systemctl is-active gradebox-share")
    assert smbclient("ls", "--user", f"scanner%{password}", machine=office).returncode == 0
    return said


def purge_the_package_and_install_it_again():
    before = results()
    box.run(f"{APT} purge gradebox")
    assert box.run("pgrep -u gradebox,gradebox-share", may_fail=True) == ""
    box.run(f"{APT} install ./first.deb")
    assert box.run("systemctl is-active gradebox gradebox-share").split() == ["active", "active"]
    assert results() == before


def await_status(pattern):
    box.wait(pattern, f"{STATUS} | grep '{pattern}'")


def results():
    return [json.loads(line) for line in box.run("gradebox results --jsonl").splitlines()]


def share_password():
    return tomllib.loads((WORK / "room-12.toml").read_text())["share_password"]


def smbclient(order, *options, machine=box):
    command = ["smbclient", "//127.0.0.1/scans", "--port", str(machine.ports[445]), "--command", order, *options]
    return subprocess.run(command, cwd=WORK, capture_output=True, text=True)


def scan_as(candidate):
    sample.write(WORK, candidate)
    box.wait("the share", "systemctl is-active gradebox-share")
    sent = smbclient(f"mkdir {candidate}; put scan.tif {candidate}/1.tif", "--user", f"scanner%{share_password()}")
    assert sent.returncode == 0, sent
    box.wait("the result", f"ls /var/lib/gradebox/complete/DEMO_{candidate}_*")


STEPS = (
    *(boot_both, check_the_units, set_up_the_office, enrol_by_a_stick, find_it_by_mdns, sign_in, scan_to_the_share),
    *(see_the_doctor, lose_a_worker_to_the_memory_bound, freeze_it_and_crash_it, upgrade, back_up_wipe_and_restore),
    *(deliver_an_archive, cut_the_power, clone_it_and_enrol_by_the_boot_partition, mount_a_scanner_pc),
    enrol_with_no_office,
    purge_the_package_and_install_it_again,
)


if __name__ == "__main__":
    try:
        for step in STEPS:
            print(f"== {step.__name__.replace('_', ' ').capitalize()}", flush=True)
            if outcome := step():
                print(outcome, flush=True)
    except Exception:
        for machine in (office, box):
            print(machine.run("journalctl -b -n 40 -u 'gradebox*'; tail /var/lib/gradebox-share/log*", may_fail=True))
        raise
    finally:
        office.pull_the_plug()
        box.pull_the_plug()
