"""The broker that `gradebox fleet init` sets up, with the rules in deploy/."""

import json
import stat
import tomllib
from contextlib import closing

import pytest

from daemon.config import load_config, load_office_config
from daemon.sync.link import Answered, Connected, Disconnected, Link, Received
from daemon.trials.office import FleetBroker
from daemon.trials.rig import wait_for
from pipeline.errors import ConfigError
from tests.office.desk import OfficeThread, drive, gradebox, result


@pytest.fixture
def fleet(folder, tmp_path):
    with FleetBroker(folder.root) as broker, OfficeThread(folder.root) as office:
        for name in ("north", "south"):
            (tmp_path / name).mkdir()
            said = gradebox("fleet", "enrol", "--data", folder.root, name, "--out", tmp_path / name / "enrolment.toml")
            assert "No running broker" not in said
        yield broker, office


def one(candidate):
    return [result(candidate=candidate, copy=None)]


def hear(link, heard, kind, count=1):
    wait_for("the broker", lambda: heard.extend(link.news()) or sum(isinstance(n, kind) for n in heard) >= count)


def test_a_box_with_another_boxes_name_gets_nothing_in_and_reads_nothing(fleet, simulated, tmp_path, sample_exam):
    _, office = fleet
    gradebox("fleet", "publish", "--data", office.folder.root, sample_exam, "--to", "north")
    gradebox("fleet", "release", "--data", office.folder.root, "DEMO", "--blank", "--key")
    north, misnamed = simulated("north", one("1")), simulated("south", one("2"), device="north")
    drive([north, misnamed], lambda: north.unsent == 0 and "refused" in misnamed.health.alarms)
    drive([north, misnamed], lambda: list(north.folder.exams.glob("*.zip")))
    assert (misnamed.unsent, list(misnamed.folder.exams.iterdir()), north.health.alarms) == (1, [], {})
    misnamed.link.close()

    heard = []
    with closing(Link(load_config(data=tmp_path / "south"), "north", ["#"], lambda: None)) as link:
        hear(link, heard, Connected)
        for topic in ("north/results", "north/receipts", "north/offers", "south/receipts"):
            link.publish(f"gradebox/{topic}", json.dumps(result("forged")))
        north.store(one("3"))
        drive([north], lambda: north.unsent == 0)
        link.publish("gradebox/south/results", json.dumps(result("own", candidate="4")))
        hear(link, heard, Received)  # its own receipt, which comes after all that it might have overheard
    assert [news.topic for news in heard if isinstance(news, Received)] == ["gradebox/south/receipts"]
    assert [news.refusal for news in heard if isinstance(news, Answered)] == ["Not authorized"] * 4 + [None]
    assert [(each["device"], each["candidate"]) for each in office.results()] == [
        ("north", "1"),
        ("north", "3"),
        ("south", "4"),
    ]
    assert north.health.alarms == {}  # taking its client id did not throw it off


def test_a_revoked_box_is_thrown_off_at_once_and_can_be_enrolled_anew(fleet, simulated, tmp_path, sample_exam):
    broker, office = fleet
    north, south = simulated("north", one("1")), simulated("south")
    drive([north, south], lambda: north.unsent == 0)
    gradebox("fleet", "revoke", "--data", office.folder.root, "north")
    north.store(one("2"))
    gradebox("fleet", "publish", "--data", office.folder.root, sample_exam)
    gradebox("fleet", "release", "--data", office.folder.root, "DEMO", "--blank")
    drive([north, south], lambda: "turned-away" in north.health.alarms and list(south.folder.exams.glob("*.zip")))
    assert (north.unsent, list(north.folder.exams.iterdir())) == (1, [])
    assert [each["candidate"] for each in office.results()] == ["1"]

    north.link.close(), (tmp_path / "north" / "enrolment.toml").unlink()
    broker.enrol("north", tmp_path / "north")
    north.config = load_config(data=tmp_path / "north")
    north.connect()
    drive([north], lambda: north.unsent == 0 and not north.health.alarms)
    north.link.close()


@pytest.mark.parametrize("fault", ["another authority", "another host", "no password"])
def test_nothing_is_sent_without_trust_on_both_sides(folder, tmp_path, fault):
    FleetBroker(tmp_path / "other")
    with FleetBroker(folder.root) as broker:
        changes = {
            "another authority": {"ca": tmp_path / "other" / "broker" / "ca.pem"},
            "another host": {"broker": f"mqtts://localhost:{broker.port}"},
            "no password": {"password": ""},
        }
        heard = []
        with closing(Link(load_office_config(data=folder.root, **changes[fault]), "x", ["#"], lambda: None)) as link:
            hear(link, heard, Disconnected)
    assert heard[0].lasting and ("Not authorized" if fault == "no password" else "not trusted") in heard[0].reason


def test_an_enrolment_is_one_private_file_that_is_never_overwritten(folder, tmp_path):
    enrol, out = ("fleet", "enrol", "--data", folder.root), tmp_path / "box.toml"
    assert "holds no office" in gradebox(*enrol, "box", code=6)
    gradebox("fleet", "init", "--data", folder.root, "--host", "office.example.org")
    gradebox(*enrol, "box", "--out", out, "--centre", 'Niš "2"')
    config, before = load_config(out, data=tmp_path / "box"), out.read_text()
    assert (str(config.broker), config.device, config.centre) == ("mqtts://office.example.org:8883", "box", 'Niš "2"')
    assert stat.S_IMODE(out.stat().st_mode) == 0o600

    assert "enrolled already" in gradebox(*enrol, "box", "--out", tmp_path / "again.toml", code=2)
    assert "exists already" in gradebox(*enrol, "other", "--out", out, code=1)
    for name in ("@office", "a/b", "+", "a:b\nc"):
        assert "must be 1 to 64" in gradebox(*enrol, name, code=2)
    gradebox("fleet", "init", "--data", folder.root, "--host", "new.example.org")
    passwords = (folder.root / "broker" / "passwords").read_text()
    assert (out.read_text(), [line.split(":")[0] for line in passwords.splitlines()]) == (before, ["@office", "box"])
    assert tomllib.loads(before)["password"] not in passwords
    assert load_office_config(data=folder.root).ca == config.ca


def test_a_password_never_goes_out_in_the_clear(tmp_path):
    with pytest.raises(ConfigError, match="must be mqtts://"):
        load_config(data=tmp_path, broker="mqtt://office.example.org", password="secret")
