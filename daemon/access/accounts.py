"""Named accounts. They have a file of their own, so that a command can change them while a daemon runs."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path

import pydantic
from werkzeug.security import check_password_hash, generate_password_hash

from daemon import disk
from pipeline.errors import ConfigError, DataError

SHORTEST_PASSWORD = 10
ACCOUNTS, SPENT = "accounts.json", "spent-code-"
_NAME = re.compile(r"\w[\w.@-]{0,63}")


class Role(StrEnum):
    OPERATOR = "operator"
    ADMIN = "admin"


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    password_hash: str

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN


_JSON = pydantic.TypeAdapter(list[Account])


class Accounts:
    def __init__(self, data: Path) -> None:
        self._file = data / ACCOUNTS

    def all(self) -> dict[str, Account]:
        try:
            return {account.name: account for account in _JSON.validate_json(self._file.read_bytes())}
        except FileNotFoundError:
            return {}
        except (OSError, pydantic.ValidationError) as error:
            raise DataError(f"{self._file} cannot be read; remove it and add the accounts again") from error

    def check(self, name: str, password: str) -> Account | None:
        """Takes as long for an unknown name as for a known one."""
        account = self.all().get(plain_name(name))
        matches = check_password_hash(account.password_hash if account else _decoy(), _composed(password))
        return account if matches else None

    def put(self, name: str, password: str, role: Role | None = None) -> Account:
        """Adds an account or changes one. Without a role it keeps its own; the very first is an admin."""
        name = plain_name(name)
        with self._changed() as accounts:
            role = role or (accounts[name].role if name in accounts else Role.OPERATOR if accounts else Role.ADMIN)
            accounts[name] = _checked(name, password, role)
            return accounts[name]

    def remove(self, name: str) -> None:
        with self._changed() as accounts:
            if accounts.pop(plain_name(name), None) is None:
                raise ConfigError(f"there is no account {name!r}")

    def is_unspent(self, code: str) -> bool:
        return not self._spent(code).exists()

    def redeem(self, code: str, name: str, password: str) -> Account:
        """Makes an admin, and spends the code."""
        account = _checked(name, password, Role.ADMIN)
        with self._changed() as accounts:
            if not self.is_unspent(code):
                raise ConfigError("the code has been used")
            accounts[account.name] = account
            self._write(accounts)  # first, or a power cut could leave neither code nor account
            disk.write_private(self._spent(code), b"")
        return account

    def _spent(self, code: str) -> Path:
        return self._file.with_name(SPENT + hashlib.sha256(code.encode()).hexdigest()[:16])

    @contextmanager
    def _changed(self) -> Iterator[dict[str, Account]]:
        try:
            self._file.parent.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
            with disk.locked(self._file.with_suffix(".lock")):
                accounts = self.all()
                yield accounts
                self._write(accounts)
        except OSError as error:
            raise DataError(f"{self._file} cannot be written: {error.strerror}") from error

    def _write(self, accounts: dict[str, Account]) -> None:
        disk.write_private(self._file, _JSON.dump_json(list(accounts.values()), indent=1))


def _checked(name: str, password: str, role: Role) -> Account:
    if not _NAME.fullmatch(plain_name(name)):
        raise ConfigError("a name has 1 to 64 letters, digits, dots, dashes or @ signs, and no spaces")
    if len(password) < SHORTEST_PASSWORD:
        raise ConfigError(f"a password needs at least {SHORTEST_PASSWORD} characters")
    return Account(plain_name(name), role, generate_password_hash(_composed(password)))


def plain_name(name: str) -> str:
    """A phone capitalises the first letter and adds a space."""
    return _composed(name).strip().lower()


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


@cache
def _decoy() -> str:
    return generate_password_hash(os.urandom(16).hex())
