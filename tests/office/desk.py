"""The real collector in a thread, and what tests of the office have in common."""

import json
import threading
from contextlib import closing

from click.testing import CliRunner

from daemon.cli import main
from daemon.config import load_office_config
from daemon.health import Health
from daemon.office import receiving
from daemon.office.collector import Collector
from daemon.office.store import boxes
from daemon.sync.messages import RESULT
from daemon.trials.office import Office
from daemon.trials.rig import wait_for


class OfficeThread(Office):
    """Spares the seconds that a process takes to start."""

    def __init__(self, data, broker=None):
        super().__init__(data)
        self._config = load_office_config(data=data, broker=broker)

    def __enter__(self):
        self.health, self._stop = Health(), threading.Event()
        self._thread = threading.Thread(target=self._collect)
        self._thread.start()
        wait_for("the office", lambda: self.health.connected)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _collect(self):
        with (
            self.folder.collecting() as db,
            closing(Collector(self._config, self.folder, db, self.health)) as collector,
        ):
            while not self._stop.is_set():
                collector.turn()


def result(test="t", revision=1, candidate="007", answers=None, **more):
    answers = {name: {"value": value, "review": False} for name, value in (answers or {"q1": ["B"]}).items()}
    return {
        **{"id": test, "revision": revision, "exam": "X", "candidate": candidate, "status": "complete"},
        **{"missing_pages": [], "pages": [], "answers": answers, "score": None, "final": True, **more},
    }


def deliver(folder, device, *results, lineage=None):
    """As if they had come over MQTT."""
    with folder.change(may_be_new=True) as db:
        boxes.add(db, device)
        for payload in (json.dumps(each).encode() for each in results):
            receiving.receive(db, receiving.Arrival(device, payload, RESULT.validate_json(payload), lineage))


def gradebox(*arguments, code=0):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == code, outcome.output
    return outcome.output


def held(folder):
    return [json.loads(line) for line in gradebox("results", "--data", folder.root, "--jsonl").splitlines()]


def drive(boxes, condition):
    return wait_for("the fleet", lambda: [box.step() for box in boxes for _ in range(5)] and condition())
