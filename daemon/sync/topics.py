"""Every topic. deploy/mosquitto.acl says who may read and write which."""

from enum import StrEnum


class Up(StrEnum):
    """From a box."""

    RESULTS = "results"
    COUNTS = "counts"
    STATUS = "status"
    WANTS = "wants"


class Down(StrEnum):
    """To a box."""

    RECEIPTS = "receipts"
    REQUESTS = "requests"
    AHEAD = "ahead"
    OFFERS = "offers"
    PARTS = "parts"
    ARCHIVES = "archives"


def topic(device: str, subject: Up | Down) -> str:
    return f"gradebox/{device}/{subject}"


def split(topic: str) -> tuple[str, str]:
    """The device and the subject."""
    _, device, subject = topic.split("/")
    return device, subject
