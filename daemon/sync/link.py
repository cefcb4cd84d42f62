"""The connection to the broker. paho's thread only reports what happens: an exception there would end it unseen."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from daemon.config import Address
from daemon.sync.topics import Topics

KEEPALIVE_SECONDS = 30
LONGEST_RECONNECT_SECONDS = 10
FAREWELL_SECONDS = 2
OFFLINE = json.dumps({"online": False})
# The protocol's own limit, for a broker that states none.
LARGEST_PACKET = 1 << 28


@dataclass(frozen=True)
class Connected:
    largest_packet: int


@dataclass(frozen=True)
class Disconnected:
    reason: str


@dataclass(frozen=True)
class Answered:
    """The broker has answered a publish, which says nothing of whether anyone will get it."""

    mid: int
    refusal: str | None


@dataclass(frozen=True)
class Received:
    payload: bytes


News = Connected | Disconnected | Answered | Received


class Link:
    def __init__(self, broker: Address, topics: Topics, wake: Callable[[], None]) -> None:
        self._topics, self._wake = topics, wake
        self._news: SimpleQueue[News] = SimpleQueue()
        client = self._client = mqtt.Client(
            CallbackAPIVersion.VERSION2, client_id=f"gradebox-{topics.device}", protocol=mqtt.MQTTv5
        )
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._tell(Disconnected("it cannot be reached"))
        client.on_disconnect = lambda _c, _u, _flags, reason, _p: self._tell(Disconnected(str(reason)))
        client.on_publish = lambda _c, _u, mid, why, _p: self._tell(Answered(mid, str(why) if why.is_failure else None))
        client.on_message = lambda _c, _u, message: self._tell(Received(bytes(message.payload)))
        client.will_set(topics.status, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RECONNECT_SECONDS)
        client.connect_async(*broker, keepalive=KEEPALIVE_SECONDS, clean_start=True)
        client.loop_start()

    def news(self) -> Iterator[News]:
        while not self._news.empty():
            yield self._news.get()

    def publish(self, topic: str, payload: str, retain: bool = False) -> int:
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def close(self) -> None:
        """A clean disconnect sends no last will, so the box says it itself, and asks for the will in case."""
        if self._client.is_connected():
            with suppress(RuntimeError):  # the connection was lost just now, and the will goes anyway
                self._client.publish(self._topics.status, OFFLINE, 1, retain=True).wait_for_publish(FAREWELL_SECONDS)
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))

    def _on_connect(self, client: mqtt.Client, _user: Any, _flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self._tell(Disconnected(str(reason)))
            return
        client.subscribe(self._topics.receipts, qos=1)  # anew each time: the broker may have forgotten us
        self._tell(Connected(getattr(properties, "MaximumPacketSize", LARGEST_PACKET)))

    def _tell(self, news: News) -> None:
        self._news.put(news)
        self._wake()
