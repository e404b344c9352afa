"""The simulator's certificate, and the CA that clients verify it with."""

import os
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from kubewright_lab import addresses
from kubewright_lab.paths import STATE

FOLDER = STATE / "tls"
CA = "ca.pem"
CERTIFICATE = "vcenter.pem"
KEY = "vcenter.key"
BUNDLE = "bundle.pem"

_SYSTEM_ROOTS = Path("/etc/ssl/certs/ca-certificates.crt")
_CA_NAME = "Kubewright lab CA"
_SIGNS_CERTIFICATES = x509.KeyUsage(
    key_cert_sign=True,
    crl_sign=True,
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


def issue(folder: Path = FOLDER, name: str = "localhost") -> None:
    """Makes a CA and one certificate. Shells trust the CA for every site, so its key is never saved."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    ca = (
        _builder(_CA_NAME, ca_key, ca_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_SIGNS_CERTIFICATES, critical=True)
        .sign(ca_key, hashes.SHA256())
        .public_bytes(Encoding.PEM)
    )
    names = [
        *(x509.IPAddress(IPv4Address(at)) for at in (addresses.VCENTER_HOST, addresses.HOST)),
        x509.DNSName(name),
    ]
    certificate = (
        _builder("Kubewright lab vCenter", key, ca_key)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(ca_key, hashes.SHA256())
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / BUNDLE).write_bytes(_trusted_roots() + b"\n" + ca)
    (folder / CA).write_bytes(ca)
    (folder / CERTIFICATE).write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / KEY).touch(mode=0o600)
    (folder / KEY).write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


def _builder(
    subject: str, key: ec.EllipticCurvePrivateKey, ca_key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    authority = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, subject)]))
        .issuer_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, _CA_NAME)]))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=365))
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(authority, critical=False)
    )


def _trusted_roots() -> bytes:
    candidates = (Path(os.environ.get("SSL_CERT_FILE", _SYSTEM_ROOTS)), _SYSTEM_ROOTS)
    return next((path.read_bytes() for path in candidates if path.is_file()), b"")
