"""The status page and its JSON. Requests run in threads of their own, and only read."""

import ipaddress
import logging
import socket
import threading
from urllib.parse import urlsplit

from flask import Flask, Response, render_template, request
from waitress.server import create_server

from daemon.config import Address, Config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.store import open_to_read
from daemon.web.status import details, status, verdict
from pipeline.errors import ConfigError

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP", "Via")


def create_app(config: Config, folder: DataFolder, health: Health) -> Flask:
    app = Flask(__name__)

    @app.get("/healthz")
    def healthz() -> tuple[str, int]:
        return ("ok\n", 200) if health.at_work else ("not at work\n", 503)

    @app.get("/api/status")
    def api_status() -> dict[str, object]:
        with open_to_read(folder.database) as db, db.atomic():
            return status(config, folder, health, db)

    @app.get("/")
    def page() -> str:
        with open_to_read(folder.database) as db, db.atomic():
            now = status(config, folder, health, db)
            private = details(config, health, db) if _is_local() else None
        return render_template("status.html", **now, verdict=verdict(now), details=private)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


def _is_local() -> bool:
    """Asked on the box itself: not through a proxy there, nor by a web site whose name was pointed at 127.0.0.1."""
    host = urlsplit(f"//{request.host}").hostname
    direct = not any(header in request.headers for header in PROXY_HEADERS)
    return direct and _is_loopback(request.remote_addr) and (host == "localhost" or _is_loopback(host))


def _is_loopback(address: str | None) -> bool:
    try:
        return ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def start(config: Config, folder: DataFolder, health: Health) -> Address:
    """Serves until the process ends, and returns where."""
    try:
        listener = socket.create_server(
            config.listen, family=socket.AF_INET6 if ":" in config.listen.host else socket.AF_INET
        )
    except OSError as error:
        raise ConfigError(
            f"listen: {config.listen} cannot be used: {str(error.strerror).partition(' (')[0]}"
        ) from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = create_app(config, folder, health)
    server = create_server(app, sockets=[listener], ident="gradebox", clear_untrusted_proxy_headers=False)
    threading.Thread(target=server.run, name="web", daemon=True).start()
    return Address(*listener.getsockname()[:2])
