"""Ed25519 signatures, with keys written as hex digits."""

import secrets

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from daemon.config import Config
from daemon.disk import write_private

OWN_KEY = "signing.key"


def new_key() -> str:
    return secrets.token_hex(32)


def key_of(config: Config) -> str:
    """A box that no office has enrolled makes its own."""
    if config.signing_key:
        return config.signing_key.get_secret_value()
    if not (path := config.data / OWN_KEY).exists():
        write_private(path, new_key().encode())
    return path.read_text()


def public_key(key: str) -> str:
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(key)).public_key().public_bytes_raw().hex()


def fingerprint(public: str) -> str:
    return public[:24]


def sign(key: str, message: bytes) -> bytes:
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(key)).sign(message)


def is_signed(public: str, message: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(public)).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True
