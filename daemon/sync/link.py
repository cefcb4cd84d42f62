"""The connection to the broker. paho's thread only reports what happens: an exception there would end it unseen."""

import json
import ssl
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Semaphore
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from daemon.config import Connection

KEEPALIVE_SECONDS = 30
LONGEST_RECONNECT_SECONDS = 10
FAREWELL_SECONDS = 2
OFFLINE = json.dumps({"online": False})
# The protocol's own limit, for a broker that states none.
LARGEST_PACKET = 1 << 28
# While so many wait here, the socket is not read, and the rest wait at the broker.
MOST_MESSAGES = 2000
TURNED_AWAY = ("Not authorized", "Bad user name or password", "Banned")


@dataclass(frozen=True)
class Connected:
    largest_packet: int


@dataclass(frozen=True)
class Disconnected:
    reason: str
    lasting: bool = False  # waiting will not mend it: one side does not trust the other


@dataclass(frozen=True)
class Answered:
    """The broker has answered a publish, which says nothing of whether anyone will get it."""

    mid: int
    refusal: str | None


@dataclass(frozen=True)
class Received:
    topic: str
    payload: bytes
    retained: bool  # from the broker's memory, so of any age
    properties: Mapping[str, str]


News = Connected | Disconnected | Answered | Received


class Link:
    def __init__(
        self,
        connection: Connection,
        name: str,
        topics: Sequence[str],
        wake: Callable[[], None],
        will: str | None = None,
    ) -> None:
        """Subscribes to `topics`. The topic `will` is told when the link ends."""
        assert connection.broker
        self._topics, self._wake, self._will = topics, wake, will
        self._news: SimpleQueue[News] = SimpleQueue()
        self._room = Semaphore(MOST_MESSAGES)
        self._turned_away = False
        client = self._client = mqtt.Client(CallbackAPIVersion.VERSION2, f"gradebox-{name}", protocol=mqtt.MQTTv5)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        client.on_publish = lambda _c, _u, mid, why, _p: self._tell(Answered(mid, str(why) if why.is_failure else None))
        if connection.broker.tls:
            client.tls_set_context(connection.tls_context())
        if connection.password:
            client.username_pw_set(connection.username or name, connection.password.get_secret_value())
        if will:
            client.will_set(will, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_RECONNECT_SECONDS)
        client.connect_async(*connection.broker.address, keepalive=KEEPALIVE_SECONDS, clean_start=True)
        client.loop_start()

    def news(self) -> Iterator[News]:
        """What has come so far, and no more: a flood must not keep the caller from committing."""
        for _ in range(self._news.qsize()):
            if isinstance(news := self._news.get(), Received):
                self._room.release()
            yield news

    def publish(
        self,
        topic: str,
        payload: str | bytes,
        retain: bool = False,
        properties: Mapping[str, str] | None = None,
        qos: int = 1,
    ) -> int:
        extra = Properties(PacketTypes.PUBLISH) if properties else None  # type: ignore[no-untyped-call]
        if extra and properties:
            extra.UserProperty = list(properties.items())
        return self._client.publish(topic, payload, qos=qos, retain=retain, properties=extra).mid

    def close(self) -> None:
        """A clean disconnect sends no last will, so the box says it itself, and asks for the will in case."""
        if self._will and self._client.is_connected():
            with suppress(RuntimeError):  # the connection was lost just now, and the will goes anyway
                self._client.publish(self._will, OFFLINE, 1, retain=True).wait_for_publish(FAREWELL_SECONDS)
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))

    def _on_connect(self, client: mqtt.Client, _user: Any, _flags: Any, reason: ReasonCode, properties: Any) -> None:
        self._turned_away = reason.is_failure
        if reason.is_failure:
            self._tell(Disconnected(str(reason), lasting=str(reason) in TURNED_AWAY))
            return
        client.subscribe([(topic, 1) for topic in self._topics])  # anew each time: the broker may have forgotten us
        connected = Connected(getattr(properties, "MaximumPacketSize", LARGEST_PACKET))
        client.on_subscribe = lambda *_: self._tell(connected)

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho calls this while it handles the error, and does not pass it
        if isinstance(error, ssl.SSLCertVerificationError):
            self._tell(Disconnected(f"its certificate is not trusted ({error.verify_message})", lasting=True))
        else:
            self._tell(Disconnected("it cannot be reached"))

    def _on_disconnect(self, _client: mqtt.Client, _user: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        if not self._turned_away:  # or a vaguer reason would replace the true one
            self._tell(Disconnected(str(reason)))

    def _on_message(self, _client: mqtt.Client, _user: Any, message: mqtt.MQTTMessage) -> None:
        self._room.acquire()  # only here may paho's thread wait: in on_publish it holds a lock that `publish` needs
        properties = dict(getattr(message.properties, "UserProperty", ()))
        self._tell(Received(message.topic, bytes(message.payload), bool(message.retain), properties))

    def _tell(self, news: News) -> None:
        self._news.put(news)
        self._wake()
