"""Codes that people read from paper or over the telephone, and type."""

import hmac
import secrets

# None of them is taken for another.
SIGNS = "abcdefghjkmnpqrstuvwxyz23456789"
GROUP = 4


def random(length: int) -> str:
    return "".join(secrets.choice(SIGNS) for _ in range(length))


def from_digest(digest: bytes, length: int) -> str:
    return "".join(SIGNS[byte % len(SIGNS)] for byte in digest[:length])


def grouped(code: str) -> str:
    return "-".join(code[start : start + GROUP] for start in range(0, len(code), GROUP))


def matches(typed: str, code: str) -> bool:
    """Whatever its case, spaces and dashes."""
    one, other = ("".join(filter(str.isalnum, text)).lower().encode() for text in (typed, code))
    return hmac.compare_digest(one, other)
