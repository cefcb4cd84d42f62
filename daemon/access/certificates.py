"""Makes certificates: the fleet's authorities, and those that they sign for the broker and the boxes' pages."""

import datetime
import ipaddress
import time
from collections.abc import Sequence
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

# A box may not know the date, so certificates hold at any.
VALID = datetime.datetime(2000, 1, 1), datetime.datetime(2100, 1, 1)
LOCAL_NETWORKS = tuple(map(ipaddress.IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8")))


class Pair(NamedTuple):
    """Both as PEM."""

    certificate: bytes
    key: bytes


def broker_authority() -> Pair:
    return _authority("gradebox fleet")


def page_authority() -> Pair:
    """Browsers are told to trust it, so it can vouch for local names and addresses only."""
    local = [x509.DNSName("local"), *map(x509.IPAddress, LOCAL_NETWORKS)]
    return _authority("gradebox pages", x509.NameConstraints(local, None))


def for_server(hosts: Sequence[str], authority: Pair | None = None) -> Pair:
    """Self-signed, without an authority."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), _name("gradebox server")
    issuer = x509.load_pem_x509_certificate(authority.certificate).subject if authority else subject
    signer = serialization.load_pem_private_key(authority.key, None) if authority else key
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    draft = (
        _draft(issuer, subject, key)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, dict.fromkeys(hosts))), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    return _signed(draft, key, signer)


def fingerprint(pem: bytes) -> str:
    return x509.load_pem_x509_certificate(pem).fingerprint(hashes.SHA256()).hex(":").upper()


def _authority(name: str, *limits: x509.NameConstraints) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    draft = _draft(_name(name), _name(name), key)
    for extension in (x509.BasicConstraints(ca=True, path_length=0), signs_certificates, *limits):
        draft = draft.add_extension(extension, critical=True)
    return _signed(draft, key, key)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _draft(issuer: x509.Name, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    """The serial rises with time, so that a box can tell a later enrolment from an earlier one."""
    serial = time.time_ns() << 64 | x509.random_serial_number() % (1 << 64)
    draft = x509.CertificateBuilder(issuer, subject, key.public_key(), serial, *VALID)
    return draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _signed(
    draft: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey
) -> Pair:
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(draft.sign(signer, hashes.SHA256()).public_bytes(pem), secret)
