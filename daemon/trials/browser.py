"""Someone who signs in to a box's or an office's pages, and fetches them."""

import re
import secrets
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from daemon.access import Accounts
from pipeline.errors import GradeboxError

TOKEN = 'name="csrf" value="(.+?)"'


class Browser:
    def __init__(self, url: str) -> None:
        self._url, self._token = url, ""
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))

    def sign_in(self, data: Path) -> None:
        """With a new account in that data folder."""
        Accounts(data).put("trial", password := secrets.token_urlsafe())
        self._token = self.find(TOKEN, "sign-in")
        self.fetch("sign-in", urlencode({"name": "trial", "password": password}).encode())
        self._token = self.find(TOKEN, "")

    def fetch(self, path: str, body: bytes | None = None) -> bytes:
        with self._opener.open(Request(self._url + path, body, {"X-CSRF-Token": self._token})) as response:
            return bytes(response.read())

    def find(self, pattern: str, path: str) -> str:
        if (found := re.search(pattern, self.fetch(path).decode())) is None:
            raise GradeboxError(f"the page /{path} lacks {pattern}")
        return found[1]
