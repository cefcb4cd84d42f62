"""The daemon in a process of its own, with Mosquitto and a browser."""

import json
import subprocess
import sys

from playwright.sync_api import expect

from daemon.trials.rig import PATIENCE_SECONDS, Daemon, Subscriber, wait_for
from daemon.trials.stacks import Mishap, write_files
from tests.daemon.bench import add_account, sign_in

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


def gradebox(*arguments):
    command = [sys.executable, "-m", "daemon", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_scans_become_the_same_results_everywhere(tmp_path, sample_exam, booklet, broker, chromium):
    booklets = [booklet(1), booklet(2, Mishap.MISSING_PAGE), booklet(3, Mishap.NO_STICKER), booklet(4)]
    counts = {"complete": 2, "incomplete": 1, "erroneous": 1}
    with Subscriber(broker) as office, Daemon(tmp_path, exams=[sample_exam], broker=broker.url) as daemon:
        page, errors = chromium.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        add_account(daemon.data, "admin")
        sign_in(page, daemon.url, "admin")
        expect(page.locator("h1")).to_have_text("All is well")

        write_files(daemon.inbox, (sheet for each in booklets for sheet in each.pages), pages_per_file=9)
        wait_for("the counts", lambda: counts.items() <= office.retained.get(office.topics.counts, {}).items())
        wait_for("the receipts", lambda: daemon.is_done_with(4) and daemon.status()["outbox"] == 0)

        results = lines(gradebox("results", "--data", daemon.data, "--jsonl"))
        assert [(r["candidate"], r["status"]) for r in results] == [(b.candidate, b.status) for b in booklets]
        assert office.current() == {result["id"]: result for result in results}
        graded = lines(gradebox("grade", "--exam", sample_exam, "--jsonl", "--workers", 1, daemon.inbox))
        assert [{key: result[key] for key in graded[0]} for result in results] == graded

        for status, count in counts.items():
            expect(page.locator(f"#{status}")).to_have_text(str(count))
            assert len(list((daemon.data / status).iterdir())) == count
        for result in (result for result in results if result["candidate"]):
            row = page.locator("#latest tr", has_text=result["candidate"])
            expect(row.locator(".score")).to_have_text(f"{result['score']:g}{'' if result['final'] else '*'}")
        expect(page.locator("#problems")).to_contain_text("Page 3 is missing")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        assert daemon.stop() == 0
        wait_for("the farewell", lambda: office.retained[office.topics.status] == {"online": False})
        expect(page.get_by_text("The box does not answer")).to_be_visible()
        assert errors == []


def test_a_kill_leaves_the_last_will_and_a_note(tmp_path, broker):
    with Subscriber(broker) as office:
        with Daemon(tmp_path, broker=broker.url, workers=1) as daemon:
            wait_for("the status", lambda: office.retained.get(office.topics.status, {}).get("online"))
            wait_for("a worker", daemon.workers)
            daemon.kill(with_children=False)
            wait_for("the last will", lambda: office.retained[office.topics.status] == {"online": False})
        with daemon:
            assert "was not shut down properly" in daemon.log.read_text()


def test_demo():
    assert "15 pages made 4 tests: 3 complete, 1 incomplete" in gradebox("demo", "--tests", 4)
