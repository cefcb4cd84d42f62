"""Serves an app over HTTP and, when other machines can reach it, over HTTPS on the next port."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

import hypercorn.asyncio
from flask import Flask
from waitress.server import create_server
from werkzeug.wsgi import ClosingIterator

from daemon.access import certificates
from daemon.config import Address, Connection, is_loopback
from daemon.disk import write_private
from pipeline.errors import ConfigError
from pipeline.limits import MAX_PACK_BYTES

log = logging.getLogger(__name__)

# Enough that pictures, which wait their turn, never hold up a page.
THREADS = 12
CERTIFICATES = ("https.pem", "enrolled.pem", "self-signed.pem")


def start(app: Flask, config: Connection) -> Address:
    """Serves until the process ends, and returns where."""
    listen = config.listen
    listener = _listener(listen)
    if not is_loopback(listen.host):
        secure = start_https(app, listen.secure, certificate(config))
        log.info("From other machines, sign in at https://%s/", Address(socket.gethostname(), secure.port))
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app, sockets=[listener], ident="gradebox", threads=THREADS, clear_untrusted_proxy_headers=False
    )
    threading.Thread(target=server.run, name="http", daemon=True).start()
    return Address(*listener.getsockname()[:2])


def start_https(app: Flask, listen: Address, pem: Path) -> Address:
    listener, config = _listener(listen), hypercorn.Config()
    address = Address(*listener.getsockname()[:2])
    config.certfile = config.keyfile = str(pem)
    log.info("The certificate's SHA-256 fingerprint is %s.", certificates.fingerprint(pem.read_bytes()))
    config.bind, config.wsgi_max_body_size = [f"fd://{listener.detach()}"], MAX_PACK_BYTES
    config.alpn_protocols = ["http/1.1"]  # over HTTP/2 it joins cookies wrongly
    config.errorlog = logging.getLogger("hypercorn")
    config.errorlog.setLevel(logging.WARNING)
    app.config["HTTPS_PORT"] = address.port
    # Without a trigger of its own it would take over the signals.
    serving = hypercorn.asyncio.serve(_never_empty(app), config, shutdown_trigger=asyncio.Event().wait, mode="wsgi")
    threading.Thread(target=asyncio.run, args=[serving], name="https", daemon=True).start()
    return address


def _never_empty(app: Flask) -> Callable[..., Iterable[bytes]]:
    """Hypercorn sends the headers with the first piece of the body, and so fails on a response that has none."""

    def respond(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body = app(environ, start_response)
        return ClosingIterator(chain([b""], body), getattr(body, "close", None))

    return respond


def _listener(listen: Address) -> socket.socket:
    try:
        return socket.create_server(listen, family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"listen: {listen} cannot be used: {getattr(error, 'strerror', error)}") from error


def certificate(config: Connection) -> Path:
    """The site's own, if it has put one there; else the enrolment's; else one that is self-signed."""
    own, enrolled, self_signed = (config.data / name for name in CERTIFICATES)
    if own.exists():
        path = own
    elif config.certificate:
        path, content = enrolled, config.certificate.get_secret_value().encode()
        if not path.exists() or path.read_bytes() != content:  # a box must start on a full disk too
            write_private(path, content)
    elif not (path := self_signed).exists():
        host = socket.gethostname()
        write_private(path, b"".join(certificates.for_server([host, f"{host}.local", "localhost"])))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password=b"")
    except OSError as error:
        raise ConfigError(f"{path} must hold a certificate and its key, as PEM without a password") from error
    return path
