"""The whole appliance on a sample exam, in a temporary folder."""

import signal
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from tqdm import tqdm

from daemon.store.tests import Result
from daemon.trials.rig import Broker, Daemon, Subscriber, wait_for, workshop
from daemon.trials.stacks import stack, write_files
from pipeline.errors import GradeboxError
from pipeline.pack import load_pack
from pipeline.simulator.sample import write_sample_pack

# Not a whole number of booklets, so that some run on from one file into the next.
PAGES_PER_FILE = 10


def demo(tests: int, stay: bool, say: Callable[[str], None], show: Callable[[list[Result]], None]) -> None:
    with workshop() as folder, Broker(folder) as broker, Subscriber(broker, "demo") as subscriber:
        exam = write_sample_pack(folder / "exam")
        say("Made a sample exam, and started a private broker. Starting the daemon...")
        with Daemon(folder, exams=[exam], broker=broker.url, device="demo") as daemon:
            say(f"The status page is at {daemon.url}")
            booklets = tqdm(stack(load_pack(exam), tests, seed=0), "Scanning", tests, unit="booklet", disable=None)
            pages = write_files(daemon.inbox, (page for booklet in booklets for page in booklet.pages), PAGES_PER_FILE)
            wait_for("the results", lambda: _holds(daemon, pages) and daemon.is_done_with(tests))
            wait_for("the receipts", lambda: daemon.status().get("outbox") == 0)
            results = daemon.results()
            if subscriber.current() != {result["id"]: result for result in results}:
                raise GradeboxError("the results that came over MQTT are not those that the box holds")
            show(results)
            counts = ", ".join(f"{n} {status}" for status, n in Counter(r["status"] for r in results).items())
            say(f"\n{pages} pages made {len(results)} tests: {counts}. Every result arrived over MQTT.")
            if not stay:
                say("Run with --stay to keep the page up.")
                return
            say(f"The page stays up at {daemon.url} and the TIFFs are in {daemon.data}. Ctrl-C ends the demo.")
            with suppress(KeyboardInterrupt):
                signal.pause()


def _holds(daemon: Daemon, pages: int) -> bool:
    return daemon.check_alive() and sum(len(result["pages"]) for result in daemon.results()) >= pages
