"""The fleet's own authority, which boxes trust alone, and the broker's certificate."""

import ipaddress
from collections.abc import Sequence
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from daemon.access.serving import VALID

_AUTHORITY = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gradebox fleet")])
_BROKER = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "gradebox broker")])


class Pair(NamedTuple):
    """Both as PEM."""

    certificate: bytes
    key: bytes


def authority() -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    draft = _draft(_AUTHORITY, key).add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
    return _signed(draft.add_extension(signs_certificates, critical=True), key, key)


def for_broker(authority: Pair, hosts: Sequence[str]) -> Pair:
    key, signer = ec.generate_private_key(ec.SECP256R1()), serialization.load_pem_private_key(authority.key, None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    draft = (
        _draft(_BROKER, key)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(hosts))), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    return _signed(draft, key, signer)


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    draft = x509.CertificateBuilder(_AUTHORITY, subject, key.public_key(), x509.random_serial_number(), *VALID)
    return draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _signed(
    draft: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> Pair:
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(draft.sign(signer, hashes.SHA256()).public_bytes(pem), secret)
