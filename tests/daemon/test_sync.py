"""The outbox against a real Mosquitto."""

from daemon.store import outbox, tests
from daemon.sync.uplink import WINDOW
from daemon.trials.rig import Broker, Subscriber


def store(bench, test, **more):
    with bench.db.atomic():
        tests.save(bench.db, test, {"exam": "X", "copy": None, "candidate": test, "status": "complete", **more})


def start(bench, broker, **settings):
    return bench.start(exams=[], broker=broker.url, device="trial", **settings)


def test_results_kept_while_working_alone_are_all_sent_later(bench, broker):
    bench.start(exams=[])
    for number in range(5 * WINDOW):
        store(bench, f"t{number}")
    assert bench.web.get("/api/status").json["outbox"] == 5 * WINDOW
    with Subscriber(broker) as office:
        start(bench, broker).until(lambda: outbox.size(bench.db) == 0)
        assert len(office.current()) == 5 * WINDOW


def test_the_brokers_acknowledgement_clears_nothing_and_results_are_sent_until_a_receipt_comes(bench, broker):
    with Subscriber(broker, receipts=False) as office:
        store(start(bench, broker, resend_seconds=0.1), "t")
        bench.until(lambda: len(office.results) >= 3)
        assert (outbox.size(bench.db), office.results[2]) == (1, office.results[0])
        office.receipts = True
        bench.until(lambda: outbox.size(bench.db) == 0)


def test_only_the_receipt_for_the_current_revision_clears_it(bench, broker):
    with Subscriber(broker, receipts=False) as office:
        start(bench, broker)
        store(bench, "t"), store(bench, "t", score=1), store(bench, "last")
        bench.until(lambda: "last" in office.current())
        junk = [b"\xff", b"{}", b'[{"id": "t"}]', b'[{"id": "t", "revision": 99999999999999999999}]']
        for payload in [*junk, b'[{"id": "t", "revision": 1}, {"id": "last", "revision": 1}]']:
            office.client.publish(office.topics.receipts, payload, qos=1)
        bench.until(lambda: outbox.size(bench.db) < 2)
        assert (bench.db.execute("select test, revision from outbox").fetchall(), bench.alarms) == ([("t", 2)], [])


def test_broker_killed_and_restarted(bench, broker):
    start(bench, broker, resend_seconds=0.5).until(lambda: bench.box.health.connected)
    broker.kill()
    store(bench, "t")
    bench.until(lambda: bench.alarms == ["No contact with the broker"])
    with broker, Subscriber(broker) as office:
        bench.until(lambda: outbox.size(bench.db) == 0 and office.retained.get(office.topics.counts))
        assert (list(office.current()), office.retained[office.topics.counts]["complete"]) == (["t"], 1)
    assert bench.alarms == []


def test_a_withdrawn_test_is_published_and_leaves_the_counts(bench, broker):
    with Subscriber(broker) as office:
        store(start(bench, broker), "t")
        bench.until(lambda: office.retained.get(office.topics.counts, {}).get("complete") == 1)
        tests.withdraw(bench.db, "t")
        bench.until(lambda: not office.current() and office.retained[office.topics.counts]["complete"] == 0)
        bench.until(lambda: outbox.size(bench.db) == 0)
        assert (office.results[-1]["revision"], office.results[-1]["withdrawn"], bench.results) == (2, True, [])


def test_a_refused_publish_shows(bench, tmp_path):
    (tmp_path / "acl").write_text("topic read gradebox/#\n")
    with Broker(tmp_path, f"acl_file {tmp_path / 'acl'}") as broker:
        store(start(bench, broker), "t")
        bench.until(lambda: bench.alarms == ["The broker refuses results"])
        assert outbox.size(bench.db) == 1


def test_a_result_over_the_brokers_limit_blocks_no_other(bench, tmp_path):
    with Broker(tmp_path, "max_packet_size 2000") as broker, Subscriber(broker) as office:
        start(bench, broker)
        store(bench, "large", padding="x" * 3000), store(bench, "small")
        bench.until(lambda: outbox.size(bench.db) == 1)
        assert (list(office.current()), bench.alarms) == (["small"], ["A result is too large for the broker"])
