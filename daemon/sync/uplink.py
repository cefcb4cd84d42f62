"""Publishes the outbox, the counts and the status. Only a receipt clears a result; the broker's word does not."""

import json
import logging
import time
from importlib.metadata import version

import pydantic

from daemon.config import Config
from daemon.health import Health
from daemon.store import Database, outbox, tests
from daemon.sync.link import LARGEST_PACKET, Answered, Connected, Disconnected, Link, Received
from daemon.sync.topics import RECEIPTS_JSON, Topics

log = logging.getLogger(__name__)

# Results handed to paho and not yet answered. It would hold any number in memory.
WINDOW = 20
# Counts and status are sent when they change, and this often anyway.
HEARTBEAT_SECONDS = 30
# While no receipt comes, the wait before sending everything again doubles, up to this many times the first.
LONGEST_BACKOFF = 32
# A packet holds the topic and a few bytes of header besides the payload.
HEADER_BYTES = 16


class Uplink:
    def __init__(self, config: Config, db: Database, health: Health, link: Link) -> None:
        self._config, self._db, self._health, self._link = config, db, health, link
        self._topics, self._version = Topics(config.device), version("gradebox")
        self._largest_packet = LARGEST_PACKET
        self._unanswered: set[int] = set()
        self._retained: dict[str, tuple[str, float]] = {}  # by topic: what was sent, and when
        self._counted: tuple[int, dict[str, int]] = (-1, {})
        # Results are numbered. Those after `_sent` are new and go first; a round resends those up to `_round_end`.
        self._sent = self._ripe = tests.newest_result(db)
        self._resent = self._round_end = 0
        self._next_round, self._backoff = 0.0, 1

    def step(self) -> bool:
        with self._db.atomic():
            for news in self._link.news():
                self._take(news)
        if not self._health.connected:
            return False
        self._send_state()
        return self._send_results()

    def _take(self, news: Connected | Disconnected | Answered | Received) -> None:
        match news:
            case Connected(largest_packet):
                log.info("Connected to the broker at %s.", self._config.broker)
                self._health.connected, self._largest_packet = True, largest_packet
                self._health.clear("no-broker")
                self._health.clear("too-large")
                self._retained.clear()
                self._ripe, self._round_end, self._next_round, self._backoff = self._sent, 0, 0, 1
            case Disconnected(reason):
                self._health.connected = False
                detail = (
                    f"{self._config.broker}: {reason}. Grading goes on, and results are safe here until it is back."
                )
                self._health.alarm("no-broker", "No contact with the broker", detail)
            case Answered(mid, refusal) if mid in self._unanswered:
                self._unanswered.remove(mid)
                if refusal:
                    detail = f"It says: {refusal}. Results are safe here. Check the broker's access rules."
                    self._health.alarm("refused", "The broker refuses results", detail)
                else:
                    self._health.clear("refused")
            case Received(payload):
                self._take_receipts(payload)

    def _take_receipts(self, payload: bytes) -> None:
        try:
            receipts = RECEIPTS_JSON.validate_json(payload)
        except pydantic.ValidationError:
            log.warning("Ignored a message on %s that is not a list of receipts.", self._topics.receipts)
            return
        if sum(outbox.clear(self._db, receipt.id, receipt.revision) for receipt in receipts):
            self._backoff = 1  # the office is there
            self._next_round = min(self._next_round, time.monotonic() + self._config.resend_seconds)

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
        results = outbox.between(self._db, after, last, room)
        for _, body in results:
            # One packet over the limit would cost the connection again and again, and block all behind it.
            if len(body) + len(self._topics.results.encode()) + HEADER_BYTES > self._largest_packet:
                detail = f"One has {len(body):,} bytes. Raise the broker's max_packet_size; results are safe here."
                self._health.alarm("too-large", "A result is too large for the broker", detail)
            else:
                self._unanswered.add(self._link.publish(self._topics.results, body))
        return results[-1][0] if len(results) == room else last

    def _send_state(self) -> None:
        if (newest := tests.newest_result(self._db)) != self._counted[0]:
            self._counted = newest, tests.counts(self._db)
        health = self._health
        status = {"online": True, "version": self._version, "exams": health.exams, "alarms": sorted(health.alarms)}
        for topic, state in ((self._topics.counts, self._counted[1]), (self._topics.status, status)):
            payload = json.dumps(state)
            last, sent_at = self._retained.get(topic, ("", 0))
            if payload != last or time.monotonic() - sent_at >= HEARTBEAT_SECONDS:
                self._link.publish(topic, payload, retain=True)
                self._retained[topic] = payload, time.monotonic()
