"""The enrolment file: all that a box needs to have an identity, made by the office or by the box itself."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from daemon import codes, disk
from daemon.access import certificates
from daemon.appliance import identity, share
from daemon.config import PAGE_PORT, PEM, Address, Config, as_toml, box_config, read_toml
from daemon.folder import DataFolder
from daemon.keeping import signing
from pipeline.errors import ConfigError

NEEDED = {"device", "listen", "certificate", "admin_code", "share_password", "signing_key"}
FROM_OFFICE = {"centre", "broker", "username", "password", "ca"}
CODE_LENGTH = 16
# Some scanners' panels take no more.
SHARE_PASSWORD_LENGTH = 14


@dataclass(frozen=True)
class Enrolment:
    values: Mapping[str, Any]

    @classmethod
    def issue(cls, device: str, authority: certificates.Pair, addresses: Sequence[str] = (), **office: str) -> Self:
        page = certificates.for_server([local_name(device), *addresses], authority)
        own = {
            "listen": f"0.0.0.0:{PAGE_PORT}",
            "admin_code": codes.grouped(codes.random(CODE_LENGTH)),
            "share_password": codes.random(SHARE_PASSWORD_LENGTH),
            "signing_key": signing.new_key(),
            "certificate": (page.certificate + authority.certificate + page.key).decode(),
        }
        return cls({"device": device} | office | own)

    @classmethod
    def read(cls, file: Path) -> Self:
        """Whoever brings a file must not get to set folders or programs by it."""
        found = cls(read_toml(file))
        try:
            if lacking := NEEDED - found.values.keys():
                raise ConfigError(f"it lacks {', '.join(sorted(lacking))}")
            if strange := found.values.keys() - NEEDED - FROM_OFFICE:
                raise ConfigError(f"{', '.join(sorted(strange))} cannot be set by an enrolment")
            if PEM not in str(found.values.get("ca", PEM)) or not found._is_certified():
                raise ConfigError("a certificate in it is damaged, or is another box's")
            found.config()
        except ConfigError as error:
            raise ConfigError(f"{file.name} is no sound enrolment: {error}") from error
        return found

    @property
    def device(self) -> str:
        return str(self.values["device"])

    @property
    def authority(self) -> x509.Certificate:
        return self._chain()[-1]

    @property
    def serial(self) -> int:
        """A later enrolment has a higher one."""
        return self._chain()[0].serial_number

    def config(self) -> Config:
        return box_config({"data": ".", **self.values})

    def text(self) -> str:
        heading = [
            f"The enrolment of the gradebox {self.device}. It holds passwords, and is for this one box only.",
            "Put this file on a USB stick and plug that into the box. Two minutes later:",
            "",
            *instructions(self.config()),
        ]
        return "".join(f"# {line}".rstrip() + "\n" for line in heading) + "\n" + as_toml(self.values)

    def adopt(self, folder: DataFolder) -> None:
        """A daemon that runs on the folder notices, and starts anew."""
        text = self.text()
        folder.root.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
        identity.renew(folder)
        disk.write_private(folder.enrolment, text.encode())

    def _chain(self) -> list[x509.Certificate]:
        return x509.load_pem_x509_certificates(str(self.values["certificate"]).encode())

    def _is_certified(self) -> bool:
        """Its authority has signed its certificate, that is for this name, and the key fits it."""
        try:
            (own, authority), pem = self._chain(), str(self.values["certificate"]).encode()
            own.verify_directly_issued_by(authority)
            names = own.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            has_key = load_pem_private_key(pem, None).public_key() == own.public_key()
        except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.ExtensionNotFound):
            return False
        return has_key and x509.DNSName(local_name(self.device)) in names


def host_name(device: str) -> str:
    plain = unicodedata.normalize("NFKD", device).encode("ascii", "ignore").decode().lower()
    return re.sub("[^a-z0-9]+", "-", plain)[:63].strip("-") or "gradebox"


def local_name(device: str) -> str:
    return f"{host_name(device)}.local"


def scanner_settings(config: Config, addresses: Sequence[str] = ()) -> dict[str, str]:
    """What to type into a scanner, under the names that scanners use."""
    assert config.share_password
    host = local_name(config.device)
    return {
        "Protocol": "SMB 2 or 3, port 445",
        "Host": " or ".join([host, *addresses]),
        "Share": share.NAME,
        "Path": f"\\\\{host}\\{share.NAME}",
        "User": share.USER,
        "Password": config.share_password.get_secret_value(),
    }


def instructions(config: Config, addresses: Sequence[str] = (), with_code: bool = True) -> list[str]:
    assert config.certificate and config.admin_code
    page = {
        "Open": f"https://{Address(local_name(config.device), config.listen.secure.port)}/sign-in",
        "Admin code": f"{config.admin_code.get_secret_value()} (it works once)" if with_code else "used already",
        "Certificate": f"SHA-256 {certificates.fingerprint(config.certificate.get_secret_value().encode())}",
    }
    lines = []
    for title, rows in (("In a browser:", page), ("In the scanner:", scanner_settings(config, addresses))):
        lines += [title, *(f"  {label:<12} {value}" for label, value in rows.items())]
    return lines
