"""A seal names a revision by its content, which a revision's number cannot do once a backup has been restored."""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple, Self

# 60 bits, so that a seal and any XOR of seals fit SQLite's integers.
DIGITS = 15
# An MQTT property holds 65,535 bytes.
LONGEST_HISTORY = 1000


def seal_of(payload: bytes) -> str:
    return hashlib.sha256(payload).hexdigest()[:DIGITS]


def written(seal: int) -> str:
    return f"{seal:0{DIGITS}x}"


class Lineage(NamedTuple):
    """What a revision follows from. It travels as MQTT user properties, so that the payload is the result alone."""

    history: tuple[str, ...] = ()  # the seals of the test's earlier revisions
    rejoins: tuple[str, ...] = ()  # those of revisions that the box lost in a restore, and was shown by the office

    def holds(self, seal: str) -> bool:
        return seal in self.history or seal in self.rejoins

    def properties(self) -> dict[str, str]:
        return {name: " ".join(seals[-LONGEST_HISTORY:]) for name, seals in self._asdict().items()}

    @classmethod
    def of(cls, properties: Mapping[str, str]) -> Self | None:
        """None if the sender states none."""
        if "history" not in properties:
            return None
        return cls(*(tuple(properties.get(name, "").split()) for name in cls._fields))
