"""From the office's file to a box that is in use, and what a box does with a file that is not for it."""

import re
import socket
import ssl
import tomllib

import pytest
from playwright.sync_api import expect

from daemon.access import certificates
from daemon.appliance import media
from daemon.config import load_config
from daemon.trials.office import FleetBroker
from daemon.trials.rig import PATIENCE_SECONDS, Daemon, wait_for
from daemon.trials.stacks import write_files
from tests.daemon.bench import PASSWORD, Bench, add_account
from tests.office.desk import OfficeThread, gradebox

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


def plug_in(stick, data, *options):
    """As gradebox-stick@.service does. Gives what the box says to it."""
    gradebox("setup", "--data", data, "--search", stick, *options)
    return (stick / media.NOTE).read_text()


def test_a_stick_leads_to_a_signed_in_browser_over_https(tmp_path, folder, enrol, sample_exam, a, chromium):
    box, config = Daemon(tmp_path, workers=1), tmp_path / "gradebox.toml"
    # The box does not take this spelling for loopback, and so serves HTTPS as it would on a network.
    config.write_text(config.read_text().replace("127.0.0.1", "127.1").replace('device = "trial"', ""))
    with FleetBroker(folder.root), OfficeThread(folder.root) as office, box:
        gradebox("fleet", "publish", "--data", folder.root, sample_exam)
        gradebox("fleet", "release", "--data", folder.root, "DEMO", "--blank")
        file = enrol("room-12")
        assert "is now room-12" in plug_in(file.parent, box.data)
        wait_for("the exam", lambda: box.check_alive() and box.status().get("exams") == ["DEMO"])

        trust = ssl.create_default_context(cafile=folder.root / "broker" / "pages-ca.pem")
        trust.verify_flags |= ssl.VERIFY_X509_STRICT
        with trust.wrap_socket(socket.socket(), server_hostname="room-12.local") as connection:
            connection.connect(("127.0.0.1", box.port + 1))

        page = chromium.new_page(ignore_https_errors=True)
        page.goto(f"https://127.0.0.1:{box.port + 1}/sign-in")
        page.get_by_label("Admin code").fill(re.search(r"Admin code +(\S+)", file.read_text())[1])
        for label, value in (("Name", "Ana"), ("Password", PASSWORD), ("Once more", PASSWORD)):
            page.get_by_label(label).fill(value)
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="Accounts")).to_be_visible()
        write_files(box.inbox, a.pages, 10)
        expect(page.locator("#latest")).to_contain_text(a.candidate)
        assert wait_for("the office", office.results)[0]["device"] == "room-12"
        shared = [path for path in box.data.rglob("*") if path.stat().st_mode & 0o077]
        assert {path.name for path in shared} <= {"inbox", "scan_1.tif"}


def test_the_pages_authority_cannot_vouch_for_the_internet_nor_a_box_for_the_broker(folder, enrol):
    values = tomllib.loads(enrol("room-12").read_text())
    authority = certificates.Pair(*((folder.root / "broker" / f"pages-ca.{n}").read_bytes() for n in ("pem", "key")))
    forged = b"".join(certificates.for_server(["bank.example"], authority)).decode()
    assert handshake(folder.root, values["certificate"], authority.certificate.decode(), "room-12.local") == "ok"
    assert "subtree" in handshake(folder.root, forged, authority.certificate.decode(), "bank.example")
    assert "verify failed" in handshake(folder.root, values["certificate"], values["ca"], "room-12.local")


def handshake(scratch, pem, authority, host):
    (scratch / "server.pem").write_text(pem)
    server, up, down = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.MemoryBIO(), ssl.MemoryBIO()
    server.load_cert_chain(scratch / "server.pem")
    client = ssl.create_default_context(cadata=authority).wrap_bio(down, up, server_hostname=host)
    for side in (client, server.wrap_bio(up, down, server_side=True)):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    try:
        client.do_handshake()
    except ssl.SSLCertVerificationError as error:
        return str(error)
    return "ok"


@pytest.mark.parametrize(
    ("name", "encoding", "newline"),
    [("room-12 (1).toml", "utf-8-sig", "\r\n"), ("ROOM-12.TOML.txt", "utf-16", "\r\n"), ("x.toml", "utf-8", "\n")],
)
def test_the_boot_partition_gives_up_the_file_as_it_was_saved(tmp_path, enrol, name, encoding, newline):
    text = enrol("room-12").read_text()
    (boot := tmp_path / "boot").mkdir()
    (boot / name).write_text(text, encoding, newline=newline)
    (boot / f"._{name}").write_bytes(b"\0\5\26\7gradebox")
    (boot / "custom.toml").write_text("config_version = 1")
    assert "is now room-12" in plug_in(boot, tmp_path / "data", "--remove")
    assert (tmp_path / "data" / "enrolment.toml").read_text() == text
    assert {path.name for path in boot.iterdir()} == {f"._{name}", "custom.toml", media.NOTE}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[: len(text) // 2], "room-12.toml: "),
        (lambda text: text + 'cluster = "tcp://127.0.0.1:1"', "cluster cannot be set"),
        (lambda text: text.replace('device = "room-12"', 'device = "room-13"'), "another box's"),
        (lambda text: re.sub(r"(?m)^ca = .*", 'ca = "/etc/passwd"', text), "damaged"),
        (lambda text: re.sub(r"(?m)^admin_code.*", "", text), "lacks admin_code"),
        (lambda text: re.sub(r"(?m)^admin_code.*", 'admin_code = "-"', text), "at least 10"),
    ],
)
def test_a_faulty_file_is_named_on_the_stick_and_changes_nothing(tmp_path, enrol, change, said):
    file = enrol("room-12")
    file.write_text(change(file.read_text()))
    assert said in plug_in(file.parent, tmp_path / "data", "--remove")
    assert file.exists() and not (tmp_path / "data" / "enrolment.toml").exists()


def test_a_stick_can_renew_a_box_and_never_take_it_over(tmp_path, enrol):
    data, first, _ = tmp_path / "data", enrol("room-12", "both"), enrol("room-13", "both")
    assert "room-12 and room-13; leave only" in plug_in(first.parent, data)
    gradebox("setup", "--data", data, first)
    before = load_config(data=data)
    assert "enrolled as room-12 already" in plug_in(first.parent, data)
    assert "is for room-14" in plug_in(enrol("room-14", "other box").parent, data)
    assert "another office" in plug_in(enrol("room-12", "stranger", tmp_path / "other office").parent, data)
    assert load_config(data=data) == before

    assert "is now room-12" in plug_in(enrol("room-12", "later", anew=True).parent, data)
    assert "has a later enrolment" in plug_in(first.parent, data)
    assert load_config(data=data).admin_code != before.admin_code

    add_account(tmp_path / "in use", "ana")
    assert "in use without an enrolment" in plug_in(tmp_path / "later", tmp_path / "in use")


def test_a_box_with_no_office_makes_its_own_secrets_and_keeps_them(tmp_path, enrol):
    said = gradebox("setup", "--data", tmp_path / "one", "--name", "Niš_2")
    gradebox("setup", "--data", tmp_path / "two", "--name", "Niš_2")
    one, two = (load_config(data=tmp_path / name) for name in ("one", "two"))
    for wanted in ("https://nis-2.local:8421/", r"\\nis-2.local\scans", one.share_password.get_secret_value()):
        assert wanted in said
    assert (one.broker, one.listen.host, gradebox("setup", "--data", tmp_path / "one")) == (None, "0.0.0.0", said)
    secrets = ("admin_code", "share_password", "signing_key", "certificate")
    assert all(getattr(one, name) != getattr(two, name) for name in secrets)

    gradebox("setup", "--data", tmp_path / "one", enrol("room-12"))
    assert "has an office" in gradebox("setup", "--data", tmp_path / "one", "--name", "x", code=2)


def test_a_disk_in_other_hardware_stays_off_the_broker_until_it_is_enrolled(folder, tmp_path, bench, enrol, hardware):
    def alarms_with(*cards):
        hardware(*cards)
        return bench.start().alarms

    with FleetBroker(folder.root):
        hardware("wired")
        plug_in(stick := enrol("room-12").parent, bench.data)
        assert alarms_with("wired", "dongle") == alarms_with("dongle") == []
        assert (alarms_with("another"), bench.box._uplink) == (["This box is a copy of another"], [])
        assert "FAULT broker" in gradebox("doctor", "--data", bench.data, code=1)
        plug_in(stick, bench.data)
        assert alarms_with("another") == []
        hardware("a third")
        assert "is now room-13" in plug_in(enrol("room-13", "its own").parent, bench.data)
        bench.start().until(lambda: bench.box.health.connected)


def marks_at(office):
    status = office.fleet().boxes[0].status
    return status and tuple(status.marks)


def test_one_enrolment_on_two_boxes_is_noticed_by_the_office_and_by_both(folder, tmp_path, enrol, sample_exam):
    with FleetBroker(folder.root), OfficeThread(folder.root) as office:
        stick, boxes = enrol("room-12").parent, []
        for name in ("one", "two"):
            (tmp_path / name).mkdir()
            boxes.append(Bench(tmp_path / name, sample_exam))
            plug_in(stick, boxes[-1].data)
        for _ in range(3):  # restarts are no twins
            boxes[0].start(exams=[]).until(lambda: marks_at(office) == boxes[0].box.health.marks)
        assert not office.fleet().boxes[0].twins

        boxes[1].start(exams=[])
        wait_for("both", lambda: sum(box.box.turn() or "twin" in box.box.health.alarms for box in boxes) == 2)
        assert "Two boxes have the name room-12" in gradebox("fleet", "status", "--data", folder.root, code=1)
        for box in boxes:
            box.stop()
        assert "is now room-13" in plug_in(enrol("room-13", "its own").parent, boxes[1].data)
        enrol("room-12", "anew", anew=True)
        assert not office.fleet().boxes[0].twins
