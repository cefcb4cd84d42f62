"""Sets up the office's Mosquitto, and lets boxes in and out of it."""

import base64
import hashlib
import ipaddress
import os
import re
import secrets
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

import pydantic

from daemon.access import certificates
from daemon.appliance import OFFICE_DATA
from daemon.appliance.enrolment import Enrolment
from daemon.config import Address, Broker, as_toml, device_name
from daemon.disk import PRIVATE, write_private
from daemon.folder import ENROLMENT
from daemon.keeping import signing
from daemon.office.store import OfficeFolder, boxes, record
from pipeline.errors import ConfigError

OFFICE = "@office"
LOOPBACK = "127.0.0.1"
# Mosquitto's own number. A password here is 256 random bits, so more would guard nothing.
ITERATIONS = 101
_HOST = re.compile(r"[\w.:-]+")
_ADDRESS = pydantic.TypeAdapter(Address)


class BrokerFolder:
    def __init__(self, office: OfficeFolder) -> None:
        self._office, self.root = office, office.root.absolute() / "broker"
        self.config = self.root / "mosquitto.conf"

    def set_up(self, hosts: Sequence[str], port: int, bind: str | None = None) -> None:
        """Boxes will reach the broker at the first host. Doing it again keeps the authority and every credential."""
        for host in (*hosts, *filter(None, [bind])):
            if not _HOST.fullmatch(host) or ".." in host or host.startswith("."):
                raise ConfigError(f"{host!r} is not a host's name or address")
        if not str(self.root).isprintable():
            raise ConfigError("Mosquitto's config cannot name a folder that has a control character in its path")
        with self._office.change(may_be_new=True):
            self.root.mkdir(PRIVATE, exist_ok=True)
            authority = self._authority("ca", certificates.broker_authority)
            self._authority("pages-ca", certificates.page_authority)
            own_host = LOOPBACK if bind in (None, "0.0.0.0", "::") else str(bind)
            self._write_pair("broker", certificates.for_server([*hosts, own_host], authority))
            write_private(self.root / "address.json", _ADDRESS.dump_json(Address(hosts[0], port)))
            write_private(self.root / "mosquitto.acl", (files(__name__) / "mosquitto.acl").read_bytes())
            write_private(self.config, self._config_text(f"{port} {bind or ''}".strip()).encode())
            enrolment = self._credential(OFFICE, Address(own_host, port))
            write_private(self._office.root / ENROLMENT, as_toml(enrolment).encode())

    def enrol(self, by: str, device: str, centre: str | None, out: BinaryIO, addresses: Sequence[str] = ()) -> None:
        """Writes the file that the box needs. Its page's certificate also holds for these `addresses`."""
        check_box(device, centre, addresses)
        with self._office.change() as db:
            if device in self._passwords():
                raise ConfigError(f"{device} is enrolled already; revoke it first to give it a new credential")
            pages = self._authority("pages-ca", certificates.page_authority)
            address = _ADDRESS.validate_json((self.root / "address.json").read_bytes())
            office = ({"centre": centre} if centre else {}) | self._credential(device, address)
            enrolment = Enrolment.issue(device, pages, addresses, **office)
            out.write(enrolment.text().encode())
            boxes.add(db, device)
            boxes.set_centre(db, device, centre)
            boxes.forget_twins(db, device)
            key = signing.public_key(enrolment.values["signing_key"])
            db.execute("update boxes set revoked = 0, public_key = ? where device = ?", [key, device])
            record(db, by, f"Enrolled {device}.")

    def revoke(self, by: str, device: str) -> None:
        """What the box has sent stays."""
        with self._office.change() as db:
            boxes.require(db, device)
            self._write_passwords({name: secret for name, secret in self._passwords().items() if name != device})
            db.execute("update boxes set revoked = 1, online = 0, public_key = null where device = ?", [device])
            record(db, by, f"Revoked {device}.")

    def reload(self) -> bool:
        """Has a running broker read its passwords again, and drop whoever has none. Says whether there was one."""
        with suppress(OSError, ValueError):
            pid = int((self.root / "mosquitto.pid").read_text())
            words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
            # The number may be left from an earlier run, and be another program's by now.
            if any(Path(f"/proc/{pid}/cwd", os.fsdecode(word)).resolve() == self.config.resolve() for word in words):
                os.kill(pid, signal.SIGHUP)
                return True
        return False

    def _config_text(self, listener: str) -> str:
        text = (files(__name__) / "mosquitto.conf").read_text().replace(str(OFFICE_DATA / "broker"), str(self.root))
        owner = self._office.root.owner()
        return text.replace("listener 8883", f"listener {listener}").replace("user gradebox-office", f"user {owner}")

    def _credential(self, username: str, address: Address) -> dict[str, str]:
        password, salt = secrets.token_urlsafe(32), secrets.token_bytes(12)
        digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, ITERATIONS)
        entry = "$".join(["", "7", str(ITERATIONS), *(base64.b64encode(part).decode() for part in (salt, digest))])
        self._write_passwords(self._passwords() | {username: entry})
        ca = (self.root / "ca.pem").read_text()
        return {"broker": str(Broker(address, tls=True)), "username": username, "password": password, "ca": ca}

    def _passwords(self) -> dict[str, str]:
        if not self.config.exists():
            raise ConfigError("this office has no broker of its own yet; run `gradebox fleet init` first")
        path = self.root / "passwords"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return {name: entry for name, _, entry in (line.partition(":") for line in lines) if entry}

    def _write_passwords(self, entries: dict[str, str]) -> None:
        write_private(self.root / "passwords", "".join(f"{name}:{entry}\n" for name, entry in entries.items()).encode())

    def _authority(self, name: str, make: Callable[[], certificates.Pair]) -> certificates.Pair:
        if not (self.root / f"{name}.pem").exists():
            self._write_pair(name, make())
        return certificates.Pair(*((self.root / f"{name}.{part}").read_bytes() for part in ("pem", "key")))

    def _write_pair(self, name: str, pair: certificates.Pair) -> None:
        write_private(self.root / f"{name}.key", pair.key)
        write_private(self.root / f"{name}.pem", pair.certificate)


def check_box(device: str, centre: str | None, addresses: Sequence[str]) -> None:
    try:
        device_name(device)
        for address in map(ipaddress.IPv4Address, addresses):
            if not any(address in network for network in certificates.LOCAL_NETWORKS):
                raise ValueError(f"{address} is not an address of a private network")
    except ValueError as error:
        raise ConfigError(str(error)) from error
    if centre is not None and not (centre.isprintable() and 0 < len(centre) <= 200):
        raise ConfigError("a centre's name is one line of up to 200 characters")
