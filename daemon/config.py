"""Settings: the data folder's enrolment, a TOML file laid over it, and the command line's options over both."""

import ipaddress
import json
import os
import re
import socket
import ssl
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

import pydantic
from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from daemon.folder import ENROLMENT, OWN_FOLDERS
from daemon.workers import HANG_SECONDS, default_count
from pipeline.errors import ConfigError
from pipeline.pack import describe_invalid

PORTS = {"mqtt": 1883, "mqtts": 8883}
PAGE_PORT = 8420
PEM = "-----BEGIN"


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def secure(self) -> "Address":
        """Where HTTPS is served beside it. Port 0 is any that is free."""
        return Address(self.host, self.port and self.port + 1)


def is_loopback(name: str | None) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name or "").is_loopback
    except ValueError:
        return False


def _listen(text: object) -> Address:
    url = urlsplit(f"//{text}")
    if not url.hostname or url.port is None or url.path:
        raise ValueError(f"{text!r} is not HOST:PORT")
    return Address(url.hostname, url.port)


class Broker(NamedTuple):
    address: Address
    tls: bool

    def __str__(self) -> str:
        return f"mqtt{'s' * self.tls}://{self.address}"


def _broker(text: object) -> Broker:
    url = urlsplit(str(text))
    if url.scheme not in PORTS or not url.hostname or "@" in url.netloc or url.path.strip("/"):
        raise ValueError("it must have the form mqtt://HOST:PORT or mqtts://HOST:PORT")
    url.hostname.encode("idna")  # refuses what could never be looked up
    return Broker(Address(url.hostname, url.port or PORTS[url.scheme]), url.scheme == "mqtts")


def _certificates(given: object) -> str:
    try:
        pem = str(given) if PEM in str(given) else Path(str(given)).read_text()
        ssl.create_default_context(cadata=pem or PEM)
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(f"it must be a certificate as PEM, or a file of them: {error}") from error
    return pem


def device_name(name: str) -> str:
    # It is a level of every topic, so it must hold no separator or wildcard.
    if not (0 < len(name) <= 64 and all(char.isalnum() or char in "._-" for char in name)):
        raise ValueError(f"{name!r} must be 1 to 64 letters, digits, dots, dashes or underscores")
    return name


def _key(text: object) -> str:
    if not re.fullmatch("[0-9a-f]{64}", str(text)):
        raise ValueError("it must be 64 hex digits")
    return str(text)


def _secret(text: object) -> str:
    if not (isinstance(text, str) and text.isprintable() and sum(map(str.isalnum, text)) >= 10):
        raise ValueError("it must be one line with at least 10 letters or digits")
    return text


Secret = Annotated[pydantic.SecretStr, BeforeValidator(_secret)]


class Connection(pydantic.BaseModel):
    """What a box and an office have in common. docs/settings.md explains each key."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    data: Path
    broker: Annotated[Broker, BeforeValidator(_broker)] | None = None
    username: str | None = None
    password: pydantic.SecretStr | None = None
    ca: Annotated[str, BeforeValidator(_certificates)] | None = None
    listen: Annotated[Address, BeforeValidator(_listen)] = Address("127.0.0.1", PAGE_PORT)
    certificate: pydantic.SecretStr | None = None
    admin_code: Secret | None = None

    def tls_context(self) -> ssl.SSLContext:
        """Checks the broker's certificate and name: against `ca` alone, or else against the system's authorities."""
        return ssl.create_default_context(cadata=self.ca)

    @pydantic.model_validator(mode="after")
    def _check_secrecy(self) -> Self:
        in_the_clear = self.broker and not self.broker.tls and not is_loopback(self.broker.address.host)
        if in_the_clear and (self.password or self.ca):
            raise ValueError("broker: with a password or a ca it must be mqtts://, or all would be sent in the clear")
        return self


class OfficeConfig(Connection):
    listen: Annotated[Address, BeforeValidator(_listen)] = Address("127.0.0.1", 8430)


class Config(Connection):
    inbox: Path
    exams: tuple[Path, ...] = ()
    device: Annotated[str, pydantic.AfterValidator(device_name)] = Field(
        default_factory=socket.gethostname, validate_default=True
    )
    centre: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    cluster: str | None = None
    share_password: Secret | None = None
    signing_key: Annotated[pydantic.SecretStr, BeforeValidator(_key)] | None = None
    workers: PositiveInt = Field(default_factory=default_count)
    poll_seconds: PositiveFloat = 2
    settle_seconds: NonNegativeFloat = 0.5
    run_on_seconds: NonNegativeFloat = 120
    patience_seconds: PositiveFloat = 30
    remove_after_seconds: PositiveFloat = 600
    hang_seconds: PositiveFloat = HANG_SECONDS
    resend_seconds: PositiveFloat = 30
    reserve_mb: NonNegativeInt = 256

    @pydantic.model_validator(mode="after")
    def _check_folders(self) -> Self:
        # Whatever lies in the inbox is taken for a scan, and removed in the end.
        data, inbox = self.data.resolve(), self.inbox.resolve()
        if any(path.resolve().is_relative_to(inbox) for path in (self.data, *self.exams)):
            raise ValueError("inbox: it must not hold the data folder or an exam pack")
        if inbox.is_relative_to(data) and inbox.relative_to(data).parts[0] in OWN_FOLDERS:
            raise ValueError("inbox: the box keeps its own files in that folder")
        return self


Settings = TypeVar("Settings", bound=Connection)


def load_config(file: Path | None = None, **options: Any) -> Config:
    return box_config(_layered(file, options))


def box_config(values: Mapping[str, Any]) -> Config:
    return _checked(Config, {"inbox": Path(str(values["data"]), "inbox"), **values})


def load_office_config(file: Path | None = None, **options: Any) -> OfficeConfig:
    config = _checked(OfficeConfig, _layered(file, options))
    if config.broker is None:
        raise ConfigError("give a broker with --broker, or set one up with `gradebox fleet init`")
    return config


def data_folder(file: Path | None = None, **options: Any) -> Path:
    return Path(str(_given(file, options)["data"]))


def _given(file: Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """Options that are None or empty were not given."""
    values = _read(file) if file else {}
    values |= {key: value for key, value in options.items() if value not in (None, ())}
    if "data" not in values:
        raise ConfigError("give a data folder, with --data or as `data` in the config file")
    return values


def _layered(file: Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    values = _given(file, options)
    enrolment = Path(str(values["data"]), ENROLMENT)
    return (_read(enrolment) if os.path.lexists(enrolment) else {}) | values


def _checked(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    try:
        return kind.model_validate(values)
    except pydantic.ValidationError as error:
        raise ConfigError(describe_invalid(error)) from error


def as_toml(settings: Mapping[str, object]) -> str:
    """TOML writes text, numbers and lists of them as JSON does."""
    return "".join(f"{key} = {json.dumps(value, default=str, ensure_ascii=False)}\n" for key, value in settings.items())


def read_toml(file: Path) -> dict[str, Any]:
    """Also as Notepad saves it, with a mark of its encoding."""
    try:
        content = file.read_bytes()
        return tomllib.loads(content.decode(json.detect_encoding(content)))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{file}: {error}") from error


def _read(file: Path) -> dict[str, Any]:
    values = read_toml(file)
    return values | _paths_beside(file, values)


def _paths_beside(file: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    def resolved(value: object) -> object:
        if isinstance(value, list):
            return [resolved(item) for item in value]
        return file.parent / value if isinstance(value, str) and PEM not in value else value

    return {key: resolved(values[key]) for key in ("data", "inbox", "exams", "ca") if key in values}
