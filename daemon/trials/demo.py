"""The whole system on a sample exam, in a temporary folder: a broker with TLS, an office and a box."""

import secrets
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from tqdm import tqdm

from daemon.access import Accounts
from daemon.office.store import exams
from daemon.trials.office import FleetBroker, Office
from daemon.trials.rig import Daemon, wait_for, workshop
from daemon.trials.stacks import stack, write_files
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack
from pipeline.results import Result
from pipeline.simulator.sample import write_sample_pack

# Not a whole number of booklets, so that some run on from one file into the next.
PAGES_PER_FILE = 10
NAME = "demo"


def demo(tests: int, stay: bool, say: Callable[[str], None], show: Callable[[list[Result]], None]) -> None:
    with workshop() as folder:
        pack, password = load_pack(write_sample_pack(folder / "exam")), secrets.token_urlsafe(9)
        broker, office, box = FleetBroker(folder / "office"), Office(folder / "office"), Daemon(folder, device=NAME)
        broker.enrol(NAME, box.data, "Demo centre")
        for data in (box.data, office.folder.root):
            Accounts(data).put(NAME, password)
        with office.folder.change() as db:
            exams.publish(db, NAME, pack)
            exams.release(db, NAME, pack.exam.id, exams.Released(blank=True, key=True))
        say("Made a sample exam, and enrolled a box. Starting a private broker, the office and the box...")
        with broker, office, box:
            where = f"The box is at {box.url} and the office at {office.url}\nSign in as {NAME}, password {password}"
            say(where)
            wait_for("the office's exam to reach the box", lambda: box.check_alive() and box.status().get("exams"))
            booklets = tqdm(stack(pack, tests, seed=0), "Scanning", tests, unit="booklet", disable=None)
            pages = write_files(box.inbox, (page for booklet in booklets for page in booklet.pages), PAGES_PER_FILE)
            wait_for("the results", lambda: _holds(box, pages) and box.is_done_with(tests))
            wait_for("the receipts", lambda: office.check_alive() and box.status().get("outbox") == 0)
            results = [result | {"device": NAME} for result in box.results()]
            if {each["id"]: each for each in office.results()} != {each["id"]: each for each in results}:
                raise GradeboxError("the results at the office are not those that the box holds")
            show(results)
            counts = ", ".join(f"{n} {status}" for status, n in Counter(r["status"] for r in results).items())
            say(f"\n{pages} pages made {len(results)} tests: {counts}. The office holds every result.")
            if not stay:
                say("Run with --stay to keep the pages up.")
                return
            say(f"{where}\nThe TIFFs are in {box.data}. Ctrl-C ends the demo.")
            with suppress(KeyboardInterrupt):
                signal.pause()


def _holds(box: Daemon, pages: int) -> bool:
    return box.check_alive() and sum(len(result["pages"]) for result in box.results()) >= pages
