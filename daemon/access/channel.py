"""Whether a request came in a way that nobody on the network can read."""

from urllib.parse import urlsplit

from flask import request

from daemon.config import is_loopback

PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via")


def is_encrypted() -> bool:
    """By this program, or by a proxy on the same machine."""
    by_proxy = is_loopback(request.remote_addr) and request.headers.get("X-Forwarded-Proto") == "https"
    return request.is_secure or by_proxy


def is_private() -> bool:
    """Encrypted, or made on this machine: not through a plain proxy, nor by a site whose name points at 127.0.0.1."""
    direct = not any(header in request.headers for header in PROXY_HEADERS)
    return is_encrypted() or (direct and is_loopback(request.remote_addr) and is_loopback(host()))


def host() -> str:
    return urlsplit(f"//{request.host}").hostname or ""
