"""Every result arrives exactly once, through a real Mosquitto with its default queue of 1,000."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from daemon.config import load_office_config
from daemon.office import receiving
from daemon.office.store import rejects
from daemon.store import tests
from daemon.sync import link
from daemon.sync.messages import PUBLISHED, json_schema
from daemon.trials.crowd import made_up
from daemon.trials.office import Office
from daemon.trials.rig import Subscriber, wait_for
from tests.office.desk import OfficeThread, drive, gradebox, held, result

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
NEVER = 86400  # so that only the office's asking can bring a result again


def small(count, start=0):
    return (result(candidate=f"{number:05}", copy=None) for number in range(start, start + count))


def agree(box, office):
    theirs = {each["id"]: each for each in office.results()}
    return theirs == {each["id"]: each | {"device": box.config.device} for each in tests.all_current(box.db)}


def test_5000_results_survive_an_absent_office_a_killed_broker_and_a_killed_office(folder, broker, simulated):
    box = simulated("box", broker=broker.url, device="box", resend_seconds=NEVER)
    drive([box], lambda: box.health.connected)
    box.store(small(5000))
    with Subscriber(broker, "box", receipts=False) as listener:
        while len(listener.results) < 1000:
            box.step()
    broker.kill()
    drive([box], lambda: not box.health.connected)
    office = Office(folder.root, "--broker", broker.url)
    with broker:
        with office:
            drive([box], lambda: box.unsent < 4800)
            office.kill()
        assert 0 < len(office.results()) < 5000
        assert box.unsent >= 5000 - len(office.results())  # no receipt came before its commit
        with office:
            while box.unsent:
                box.step()
            drive([box], lambda: office.fleet().holds_all)
    assert len(office.results()) == 5000 and agree(box, office)
    with folder.read() as db:
        assert db["revisions"].count == 5000


def test_an_office_restored_from_a_backup_gets_everything_again_by_itself(folder, broker, simulated, tmp_path):
    box = simulated("box", small(3), broker=broker.url, device="box", resend_seconds=NEVER)
    with OfficeThread(folder.root, broker.url) as office:
        drive([box], lambda: office.fleet().holds_all)
    shutil.copytree(folder.root, tmp_path / "backup")
    first, second, _ = tests.all_current(box.db)
    with office:
        tests.save(box.db, first["id"], first | {"score": 2}), tests.withdraw(box.db, second["id"])
        box.store(small(2, start=3))
        drive([box], lambda: box.unsent == 0)
    shutil.rmtree(folder.root), (tmp_path / "backup").rename(folder.root)
    assert not agree(box, office)
    with office:
        drive([box], lambda: agree(box, office) and office.fleet().holds_all)
        assert "The office holds every test" in gradebox("fleet", "status", "--data", folder.root)
        with Subscriber(broker, "box", receipts=False) as listener:
            gradebox("fleet", "resend", "--data", folder.root)
            drive([box], lambda: len({each["id"] for each in listener.results}) == 5 and office.fleet().holds_all)


def test_repeats_old_revisions_and_junk_change_nothing_and_block_nothing(folder, broker):
    junk = [b"\xff", b"", b"[]", b'{"id": "x"}', b"[" * 5000, json.dumps(result("nan", score=float("nan")))]
    junk += [json.dumps(result("huge", 1 << 70)), json.dumps(result("lone", candidate="\ud800"))]
    sound = [
        result(revision=2, score=2),
        result(revision=1, score=1),
        result(revision=2, score=2),
        result("last", 1, "8"),
    ]
    with OfficeThread(folder.root, broker.url), Subscriber(broker, "box", receipts=False) as box:
        box.client.message_callback_add(box.topics.receipts, lambda *got: receipts.extend(json.loads(got[2].payload)))
        receipts = []
        box.client.message_callback_add(box.topics.results, lambda *_: None)
        box.client.subscribe(box.topics.receipts, 1)
        box.client.publish("gradebox/<b>/results", json.dumps(result("odd")), 1)
        for payload in [*junk, *map(json.dumps, sound)]:
            box.client.publish(box.topics.results, payload, 1)
        wait_for("the receipts", lambda: len(receipts) >= len(sound))
    assert receipts == [{"id": each["id"], "revision": each["revision"]} for each in sound]
    assert held(folder) == [sound[0] | {"device": "box"}, sound[3] | {"device": "box"}]
    with folder.read() as db:
        assert rejects.count(db) == len(junk) + 1


def test_no_receipt_goes_out_for_what_could_not_be_stored(folder, broker, simulated, monkeypatch):
    def fail_at_the_second(db, arrival, receive=receiving.receive):
        if arrival.result.candidate == "00001":
            raise sqlite3.OperationalError("database or disk is full")
        return receive(db, arrival)

    with OfficeThread(folder.root, broker.url) as office:
        monkeypatch.setattr(receiving, "receive", fail_at_the_second)
        box = simulated("box", small(2), broker=broker.url, device="box", resend_seconds=0.2)
        drive([box], lambda: "held-up" in office.health.alarms)
        assert box.unsent >= 2 - len(office.results()) >= 1
        monkeypatch.undo()
        drive([box], lambda: box.unsent == 0 and not office.health.alarms)
    assert agree(box, office)


def test_a_flood_that_fills_the_links_queue_does_not_keep_it_from_answering(broker, tmp_path, monkeypatch):
    monkeypatch.setattr(link, "MOST_MESSAGES", 2)
    heard, woken = [], threading.Semaphore(0)
    with closing(link.Link(load_office_config(data=tmp_path, broker=broker.url), "x", ["in"], woken.release)) as own:

        def answer_without_reading():
            woken.acquire()
            for _ in range(10):
                own.publish("out", "receipt"), woken.acquire()
            for _ in range(10):
                own.publish("in", "result")

        (answering := threading.Thread(target=answer_without_reading, daemon=True)).start()
        wait_for("the answers to go out", lambda: not answering.is_alive())
        wait_for(
            "the flood", lambda: heard.extend(own.news()) or sum(isinstance(n, link.Received) for n in heard) == 10
        )


@pytest.mark.parametrize("subject", PUBLISHED)
def test_the_published_schemas_are_those_in_use(subject):
    """To write them anew: python -m daemon.sync.messages docs/schemas"""
    assert json.loads((SCHEMAS / f"{subject}.json").read_text()) == json_schema(subject)


def test_what_a_box_sends_fits_the_schemas(broker, simulated, pack):
    with Subscriber(broker, "box") as office:
        box = simulated("box", made_up(pack, [1]), broker=broker.url, device="box")
        drive([box], lambda: office.results and len(office.retained) == 2)
    for topic, payload in [(office.topics.results, office.results[0]), *office.retained.items()]:
        jsonschema.validate(payload, json_schema(topic.rpartition("/")[2]))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(office.results[0] | {"revision": 0}, json_schema("results"))
