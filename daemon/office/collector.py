"""The office's main loop: it takes what has come, commits it, and only then answers."""

import json
import logging
import sqlite3
import time
from collections import defaultdict
from dataclasses import dataclass, field
from threading import Event

import pydantic

from daemon.config import OfficeConfig, device_name
from daemon.health import Health
from daemon.office import receiving
from daemon.office.store import OfficeFolder, archives, boxes, exams, rejects
from daemon.store import Database
from daemon.sync.link import LARGEST_PACKET, Answered, Connected, Disconnected, Link, News, Received
from daemon.sync.messages import (
    CONFIRMATIONS,
    OFFERS,
    PAYLOADS,
    Counts,
    Part,
    Request,
    Result,
    Status,
    Want,
    Withdrawal,
)
from daemon.sync.seals import Lineage
from daemon.sync.topics import Down, Up, split, topic
from pipeline.pack import describe_invalid

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.25
# If no result at all has come for this long, those that a box has left were dropped, and are not merely queued.
SILENCE_SECONDS = 2
# A part is this large at most: a minute on the slowest line that is of any use.
PART_BYTES = 1 << 18
# A packet of receipts stays small enough for a broker with a tight limit.
RECEIPTS_PER_MESSAGE = 25


@dataclass
class _Contact:
    """A box that has been heard of since the office connected."""

    online: bool = False
    retained: dict[Down, bytes] = field(default_factory=dict)  # as last sent
    round: str | None = None  # as last asked for
    unsent: tuple[int | None, str | None] = (0, None)  # its outbox and its seal
    nudged: tuple[int | None, str | None] = (0, None)
    reported_at: float = 0


class Collector:
    def __init__(self, config: OfficeConfig, folder: OfficeFolder, db: Database, health: Health) -> None:
        self._config, self._folder, self._db, self._health = config, folder, db, health
        self._has_news = Event()
        self._contacts: dict[str, _Contact] = defaultdict(_Contact)
        self._answers: list[tuple[str, Down, str | bytes]] = []
        self._receipts: dict[str, list[dict[str, object]]] = defaultdict(list)
        self._revoked: set[str] = set()
        self._result_at = 0.0
        self._data_version, self._largest_packet = -1, LARGEST_PACKET
        # An id of its own for each folder, or a second office on the broker would throw this one off.
        name = f"office@{folder.root.stat().st_ino}"
        self._link = Link(config, name, [topic("+", subject) for subject in Up], self._has_news.set)

    def close(self) -> None:
        self._link.close()

    def turn(self) -> None:
        self._has_news.wait(IDLE_SECONDS)
        self._has_news.clear()
        news = [item for item in self._link.news() if self._is_message(item)]
        try:
            with self._folder.transaction(self._db):
                self._follow_people()
                self._take_all([item for item in news if isinstance(item, Received)])
        except Exception as error:
            detail = f"{type(error).__name__}: {error}. No receipt was sent, so the boxes keep their results."
            self._health.alarm("held-up", "The office cannot store what comes", detail)
            self._data_version = -1
            for contact in self._contacts.values():  # no answer of this turn goes out
                contact.retained, contact.round = {}, None
        else:
            if news:
                self._health.clear("held-up")
            self._answer()
        self._answers.clear()
        self._receipts.clear()
        if self._health.connected or self._health.alarms:  # until then, a result would go unheard
            self._health.turned_at = time.monotonic()

    def is_getting_on(self) -> bool:
        """Every turn takes all that has come."""
        return True

    def _is_message(self, news: News) -> bool:
        """Deals with all other news."""
        match news:
            case Connected(largest_packet):
                log.info("Connected to the broker at %s.", self._config.broker)
                self._health.connected, self._largest_packet = True, largest_packet
                self._health.clear("no-broker")
                self._health.clear("refused")
                self._contacts.clear()
            case Disconnected(reason):
                self._health.connected = False
                detail = f"{self._config.broker}: {reason}. The boxes keep their results until it is back."
                self._health.alarm("no-broker", "No contact with the broker", detail)
            case Answered(_, refusal) if refusal:
                self._health.alarm("refused", "The broker refuses the office's answers", f"It says: {refusal}.")
        return isinstance(news, Received)

    def _follow_people(self) -> None:
        """Acts on what a command or a page has changed."""
        before, self._data_version = self._data_version, self._db.execute("pragma data_version").fetchone()[0]
        if before == self._data_version:
            return
        self._revoked = set(boxes.names(self._db, revoked=True))
        for device, contact in self._contacts.items():
            if contact.online and device not in self._revoked:
                self._offer(device)
                if boxes.open_round(self._db, device) not in (None, contact.round):
                    self._request(device)

    def _take_all(self, messages: list[Received]) -> None:
        seen = set()
        for received in messages:
            device, subject = split(received.topic)
            if device in self._revoked:
                continue
            try:
                with self._db.atomic():
                    message = PAYLOADS[subject].validate_json(received.payload)
                    boxes.add(self._db, device_name(device))
                    self._take(device, received, message)
            except sqlite3.OperationalError:
                raise  # the disk's trouble, and not the message's
            except Exception as error:  # or it would take all that came with it down, again and again
                reason = describe_invalid(error) if isinstance(error, pydantic.ValidationError) else str(error)
                if received.payload or subject == Up.RESULTS:  # an empty one merely clears what was retained
                    rejects.add(self._db, received.topic, received.payload, reason)
            if not received.retained:
                seen.add(device)
        for device in seen:
            boxes.mark_seen(self._db, device)
        self._nudge()

    def _take(self, device: str, received: Received, message: object) -> None:
        contact = self._contacts[device]
        match message:
            case Result() | Withdrawal():
                arrival = receiving.Arrival(device, received.payload, message, Lineage.of(received.properties))
                if ahead := receiving.receive(self._db, arrival):
                    self._answers.append((device, Down.AHEAD, ahead))
                self._receipts[device].append({"id": message.id, "revision": message.revision})
                self._result_at = time.monotonic()
            case Status():
                boxes.take_status(self._db, device, message)
                is_back, contact.online = message.online and not contact.online, message.online
                if is_back:
                    contact.retained = {}
                    self._offer(device)
                # One that was there before the office may have sent to nobody.
                is_untold = boxes.has_twins(self._db, device) and "twin" not in message.alarms
                if (is_back and received.retained) or (message.online and is_untold):
                    self._request(device)
            case Counts():
                boxes.take_counts(self._db, device, message)
                if not received.retained:
                    contact.unsent, contact.reported_at = (message.outbox, message.seal), time.monotonic()
                    if boxes.audit(self._db, device, message):
                        self._request(device)
            case Want():
                size = min(PART_BYTES, self._largest_packet // 2)  # base64 adds a third
                if content := exams.part(self._db, device, message, size):
                    part = Part(sha256=message.sha256, offset=message.offset, content=content)
                    self._answers.append((device, Down.PARTS, part.model_dump_json()))

    def _nudge(self) -> None:
        for device, contact in self._contacts.items():
            is_stuck = (
                contact.unsent[0] and time.monotonic() - max(contact.reported_at, self._result_at) > SILENCE_SECONDS
            )
            if is_stuck and contact.unsent != contact.nudged:  # once: what cannot be delivered must not go round
                contact.nudged = contact.unsent
                self._request(device)

    def _request(self, device: str) -> None:
        name = self._contacts[device].round = boxes.open_round(self._db, device)
        request = Request(round=name, twin=boxes.has_twins(self._db, device))
        self._answers.append((device, Down.REQUESTS, request.model_dump_json()))

    def _offer(self, device: str) -> None:
        retained = self._contacts[device].retained
        for subject, payload in (
            (Down.OFFERS, OFFERS.dump_json(exams.offers(self._db, device))),
            (Down.ARCHIVES, CONFIRMATIONS.dump_json(archives.confirmations(self._db, device))),
        ):
            if payload != retained.get(subject):
                retained[subject] = payload
                self._answers.append((device, subject, payload))

    def _answer(self) -> None:
        """Receipts go last: a box should learn that the office is ahead before it takes a result for settled."""
        for device, receipts in self._receipts.items():
            for start in range(0, len(receipts), RECEIPTS_PER_MESSAGE):
                self._answers.append(
                    (device, Down.RECEIPTS, json.dumps(receipts[start : start + RECEIPTS_PER_MESSAGE]))
                )
        for device, subject, payload in self._answers:
            # In a flood, waiting for the broker's word on each receipt would delay them until boxes send again.
            qos = 0 if subject is Down.RECEIPTS else 1
            self._link.publish(topic(device, subject), payload, retain=subject in (Down.OFFERS, Down.ARCHIVES), qos=qos)
