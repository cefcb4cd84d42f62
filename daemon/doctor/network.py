"""Whether the box answers, and can be reached by the office, a browser and the scanner."""

import json
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection, HTTPException
from typing import Any

from cryptography import x509

from daemon.access import certificates, serving
from daemon.appliance import identity, system
from daemon.appliance.enrolment import local_name
from daemon.config import Config, is_loopback
from daemon.doctor import Finding, bad, good, warning
from daemon.doctor.machine import START
from daemon.folder import DataFolder, is_in_use
from daemon.sync.link import Disconnected, Link
from daemon.sync.topics import Down, topic
from pipeline.errors import ConfigError

PATIENCE_SECONDS = 10
SMB_PORT = 445
EXPIRY_WARNING = timedelta(days=30)
NEW_ENROLMENT = "Ask the office for a new enrolment file."

Status = Mapping[str, Any]  # as at /api/status; empty if the daemon does not answer


def ask_daemon(config: Config) -> Status:
    if config.data.is_dir() and is_in_use(config.data):
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.listen.host, config.listen.host)
        page = HTTPConnection(host, config.listen.port, timeout=PATIENCE_SECONDS)
        with suppress(OSError, HTTPException, ValueError), closing(page):
            page.request("GET", "/api/status")
            return dict(json.load(page.getresponse()))
    return {}


def daemon(config: Config, status: Status) -> Iterator[Finding]:
    if status.get("at_work"):
        yield good(f"{config.device} is at work.")
    else:
        yield bad(f"No box is at work at {config.listen}.", START)
    for alarm in status.get("alarms", ()):
        if alarm["code"] not in ("no-broker", "turned-away", "faulty-pack", "copied"):  # each has its own check
            yield bad(f"{alarm['title']}.", "Sign in; the status page says more.")


def broker(config: Config, status: Status) -> Iterator[Finding]:
    folder = DataFolder(config.data)
    if folder.enrolment.exists() and identity.recall(folder).is_copy:
        yield bad(f"{identity.COPIED[0]}.", identity.COPIED[1])
    elif config.broker is None:
        yield good("None is set, so the box works alone.")
    elif status.get("broker") == "connected":  # signing in a second time would throw the daemon off
        yield good(f"Connected to {config.broker}. Results that wait for a receipt: {status['outbox']:,}.")
    else:
        yield _try_broker(config)


def _try_broker(config: Config) -> Finding:
    has_news = threading.Event()
    with closing(Link(config, config.device, [topic(config.device, Down.RECEIPTS)], has_news.set)) as link:
        has_news.wait(PATIENCE_SECONDS)
        match next(link.news(), Disconnected("it does not answer")):
            case Disconnected(reason, lasting):
                mend = NEW_ENROLMENT if lasting else "Check the cable, and that this network lets that port out."
                return bad(f"{config.broker}: {reason}.", f"{mend} Results are safe here meanwhile.")
            case _:
                return good(f"{config.broker} lets the box in.")


def certificate(config: Config) -> Iterator[Finding]:
    if is_loopback(config.listen.host):
        yield warning("The pages are open to this machine only.", "Enrol the box, or run: sudo gradebox setup")
        return
    try:
        path = serving.certificate(config)
    except ConfigError as error:
        yield bad(f"{error}.", "Put a sound one there, or remove the file.")
        return
    pem, name = path.read_bytes(), local_name(config.device)
    found, now = x509.load_pem_x509_certificate(pem), datetime.now(UTC)
    if not found.not_valid_before_utc <= now <= found.not_valid_after_utc - EXPIRY_WARNING:
        span = f"{found.not_valid_before_utc:%Y-%m-%d} to {found.not_valid_after_utc:%Y-%m-%d}"
        yield warning(f"{path} holds only from {span}.", "Check the clock. Renew the file, or remove it.")
    else:
        yield good(f"For https://{name}:{config.listen.secure.port}/, SHA-256 {certificates.fingerprint(pem)}.")


def share(config: Config) -> Iterator[Finding]:
    if not system.has_share(config):
        return
    with socket.socket() as probe:
        if probe.connect_ex(("127.0.0.1", SMB_PORT)):
            yield bad("The scanner's share does not answer.", "Run `sudo gradebox setup`, which says what it lacks.")
        else:
            yield good(f"It answers, at {' and '.join([local_name(config.device), *system.addresses()])}.")
