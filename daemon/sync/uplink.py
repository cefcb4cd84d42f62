"""The box's dealings with the office. Only a receipt clears a result; the broker's word does not."""

import logging
import time
from collections.abc import Callable

import pydantic

from daemon.appliance import identity
from daemon.config import Config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.store import Database, holdings, outbox, tests
from daemon.sync.link import LARGEST_PACKET, Answered, Connected, Disconnected, Link, News, Received
from daemon.sync.messages import PAYLOADS
from daemon.sync.parcels import Parcels
from daemon.sync.rejoining import rejoin
from daemon.sync.reporting import Reporter
from daemon.sync.topics import Down, Up, split, topic

log = logging.getLogger(__name__)

# Results handed to paho and not yet answered. It would hold any number in memory.
WINDOW = 20
# While no receipt comes, the wait before sending everything again doubles, up to this many times the first.
LONGEST_BACKOFF = 32
# Besides the topic, the payload and the properties' values, a packet holds no more than this.
HEADER_BYTES = 48


def box_link(config: Config, wake: Callable[[], None]) -> Link:
    topics = [topic(config.device, subject) for subject in Down]
    return Link(config, config.device, topics, wake, will=topic(config.device, Up.STATUS))


class Uplink:
    def __init__(self, config: Config, folder: DataFolder, db: Database, health: Health, link: Link) -> None:
        self._config, self._db, self._health, self._link = config, db, health, link
        self._folder = folder
        self._parcels = Parcels(folder, health, lambda want: self._publish(Up.WANTS, want.model_dump_json()))
        self._reporter = Reporter(config, folder, db, health, self._parcels)
        self._largest_packet = LARGEST_PACKET
        self._unanswered: set[int] = set()
        # Results are numbered. Those after `_sent` are new and go first; a round resends those up to `_round_end`.
        self._sent = self._ripe = tests.newest_result(db)
        self._resent = self._round_end = 0
        self._next_round, self._backoff = 0.0, 1

    def step(self) -> bool:
        answering = self._reporter.round
        try:
            with self._db.atomic():
                for news in self._link.news():
                    self._take(news)
        except BaseException:
            self._reporter.round = answering  # the outbox was not refilled after all
            raise
        if not self._health.connected:
            return False
        for subject, payload in self._reporter.due():
            self._publish(subject, payload, retain=True)
        self._parcels.step()
        return self._send_results()

    def _publish(self, subject: Up, payload: str, retain: bool = False) -> None:
        self._link.publish(topic(self._config.device, subject), payload, retain)

    def _take(self, news: News) -> None:
        match news:
            case Connected(largest_packet):
                log.info("Connected to the broker at %s.", self._config.broker)
                self._health.connected, self._largest_packet = True, largest_packet
                for code in ("no-broker", "turned-away", "too-large", "refused"):
                    self._health.clear(code)
                self._start_over()
            case Disconnected(reason, lasting):
                self._health.connected = False
                cause = f"{self._config.broker}: {reason}. Grading goes on, and results are safe here"
                if lasting:
                    advice = "Ask the office for a new enrolment file."
                    self._health.alarm("turned-away", "The box cannot sign in at the broker", f"{cause}. {advice}")
                else:
                    self._health.alarm("no-broker", "No contact with the broker", f"{cause} until it is back.")
            case Answered(mid, refusal):
                if refusal:
                    detail = f"It says: {refusal}. Results are safe here. Check the box's name and the broker's rules."
                    self._health.alarm("refused", "The broker refuses results", detail)
                elif mid in self._unanswered:
                    self._health.clear("refused")
                self._unanswered.discard(mid)
            case Received():
                self._take_message(news)

    def _start_over(self) -> None:
        """Whoever listens may have missed anything."""
        self._reporter.repeat()
        self._ripe, self._round_end, self._next_round, self._backoff = self._sent, 0, 0, 1

    def _take_message(self, received: Received) -> None:
        _, subject = split(received.topic)
        try:
            message = PAYLOADS[subject].validate_json(received.payload)
        except pydantic.ValidationError:
            log.warning("Ignored a malformed message on %s.", received.topic)
            return
        match subject:
            case Down.RECEIPTS:
                if sum(outbox.clear(self._db, receipt.id, receipt.revision) for receipt in message):
                    self._backoff = 1  # the office is there
                    self._next_round = min(self._next_round, time.monotonic() + self._config.resend_seconds)
            case Down.REQUESTS:
                self._note_twin(message.twin)
                if message.round not in (None, self._reporter.round):
                    log.info("The office asks for every result again.")
                    outbox.refill(self._db)
                    self._reporter.round = message.round
                self._start_over()
            case Down.AHEAD:
                rejoin(self._db, received.payload)
            case Down.OFFERS:
                self._parcels.take_offers(message)
            case Down.PARTS:
                self._parcels.take_part(message)
            case Down.ARCHIVES:
                for confirmation in message:
                    holdings.confirm(self._db, confirmation.exam, confirmation.code)

    def _note_twin(self, has_twin: bool) -> None:
        identity.note_twin(self._folder, has_twin)
        if has_twin:
            self._health.alarm("twin", *identity.TWIN)
        else:
            self._health.clear("twin")

    def _send_results(self) -> bool:
        before = self._sent, self._resent
        self._sent = self._send_between(self._sent, tests.newest_result(self._db))
        if self._resent >= self._round_end and time.monotonic() >= self._next_round:
            # What went out since the last round has not had its time to be receipted, and waits for the next.
            self._resent, self._round_end, self._ripe = 0, self._ripe, self._sent
            self._next_round = time.monotonic() + self._backoff * self._config.resend_seconds
            overdue = outbox.between(self._db, 0, self._round_end, 1)
            self._backoff = min(2 * self._backoff, LONGEST_BACKOFF) if overdue else 1
        self._resent = self._send_between(self._resent, self._round_end)
        return (self._sent, self._resent) != before

    def _send_between(self, after: int, last: int) -> int:
        """Sends what the window allows, and returns how far it got."""
        room = WINDOW - len(self._unanswered)
        if after >= last or room <= 0:
            return after
        results, where = outbox.between(self._db, after, last, room), topic(self._config.device, Up.RESULTS)
        for number, test, body in results:
            properties = outbox.lineage(self._db, test, number).properties()
            size = HEADER_BYTES + sum(len(part.encode()) for part in (where, body, *properties.values()))
            # One packet over the limit would cost the connection again and again, and block all behind it.
            if size > self._largest_packet:
                detail = f"One has {size:,} bytes. Raise the broker's max_packet_size; results are safe here."
                self._health.alarm("too-large", "A result is too large for the broker", detail)
            else:
                self._unanswered.add(self._link.publish(where, body, properties=properties))
        return results[-1][0] if len(results) == room else last
