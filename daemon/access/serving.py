"""Serves an app over HTTP and, when other machines can reach it, over HTTPS on the next port."""

import asyncio
import datetime
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

import hypercorn.asyncio
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from flask import Flask
from waitress.server import create_server
from werkzeug.wsgi import ClosingIterator

from daemon.access.accounts import write_private
from daemon.config import Address, is_loopback
from pipeline.errors import ConfigError
from pipeline.limits import MAX_PACK_BYTES

log = logging.getLogger(__name__)

# Enough that pictures, which wait their turn, never hold up a page.
THREADS = 12
# A box may not know the date, so its own certificate holds at any.
VALID = datetime.datetime(2000, 1, 1), datetime.datetime(2100, 1, 1)


def start(app: Flask, listen: Address, data: Path) -> Address:
    """Serves until the process ends, and returns where."""
    listener = _listener(listen)
    if not is_loopback(listen.host):
        secure = start_https(app, Address(listen.host, listen.port and listen.port + 1), data)
        log.info("From other machines, sign in at https://%s/", secure)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app, sockets=[listener], ident="gradebox", threads=THREADS, clear_untrusted_proxy_headers=False
    )
    threading.Thread(target=server.run, name="http", daemon=True).start()
    return Address(*listener.getsockname()[:2])


def start_https(app: Flask, listen: Address, data: Path) -> Address:
    listener, config = _listener(listen), hypercorn.Config()
    address = Address(*listener.getsockname()[:2])
    config.certfile = config.keyfile = str(_certificate(data))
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


def _certificate(data: Path) -> Path:
    """The site's own, if it has put one there."""
    path = data / "https.pem"
    if not path.exists():
        write_private(path, _self_signed(socket.gethostname()))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path, password=b"")
    except OSError as error:
        raise ConfigError(f"{path} must hold a certificate and its key, as PEM without a password") from error
    fingerprint = x509.load_pem_x509_certificate(path.read_bytes()).fingerprint(hashes.SHA256())
    log.info("The certificate's SHA-256 fingerprint is %s.", fingerprint.hex(":").upper())
    return path


def _self_signed(host: str) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    names = x509.SubjectAlternativeName([x509.DNSName(each) for each in (host, f"{host}.local", "localhost")])
    draft = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *VALID)
    certificate = draft.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem) + secret
