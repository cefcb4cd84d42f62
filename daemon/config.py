"""The daemon's settings: a TOML file, with the command line's options laid over it."""

import socket
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self
from urllib.parse import urlsplit

import pydantic
from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from daemon.folder import OWN_FOLDERS
from daemon.workers import HANG_SECONDS, default_count
from pipeline.errors import ConfigError
from pipeline.pack import describe_invalid

MQTT_PORT = 1883


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _listen(text: object) -> Address:
    url = urlsplit(f"//{text}")
    if not url.hostname or url.port is None or url.path:
        raise ValueError(f"{text!r} is not HOST:PORT")
    return Address(url.hostname, url.port)


def _broker(text: object) -> Address:
    url = urlsplit(str(text))
    if url.scheme != "mqtt" or not url.hostname or "@" in url.netloc or url.path.strip("/"):
        raise ValueError("it must have the form mqtt://HOST:PORT")
    url.hostname.encode("idna")  # refuses what could never be looked up
    return Address(url.hostname, url.port or MQTT_PORT)


def _device(name: str) -> str:
    # It is a level of every topic, so it must hold no separator or wildcard.
    if not (0 < len(name) <= 64 and all(char.isalnum() or char in "._-" for char in name)):
        raise ValueError(f"{name!r} must be 1 to 64 letters, digits, dots, dashes or underscores")
    return name


class Config(pydantic.BaseModel):
    """docs/commands.md explains each key."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    data: Path
    inbox: Path
    exams: tuple[Path, ...] = ()
    broker: Annotated[Address, BeforeValidator(_broker)] | None = None
    device: Annotated[str, pydantic.AfterValidator(_device)] = Field(
        default_factory=socket.gethostname, validate_default=True
    )
    listen: Annotated[Address, BeforeValidator(_listen)] = Address("127.0.0.1", 8420)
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


def load_config(file: Path | None = None, **options: Any) -> Config:
    """Options that are None or empty were not given."""
    values = _read(file) if file else {}
    values |= {key: value for key, value in options.items() if value not in (None, ())}
    if "data" not in values:
        raise ConfigError("give a data folder, with --data or as `data` in the config file")
    values.setdefault("inbox", Path(str(values["data"]), "inbox"))
    try:
        return Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise ConfigError(describe_invalid(error)) from error


def _read(file: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{file}: {error}") from error
    return values | _paths_beside(file, values)


def _paths_beside(file: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    def resolved(value: object) -> object:
        if isinstance(value, list):
            return [resolved(item) for item in value]
        return file.parent / value if isinstance(value, str) else value

    return {key: resolved(values[key]) for key in ("data", "inbox", "exams") if key in values}
