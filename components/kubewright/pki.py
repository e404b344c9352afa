"""Keys and certificates, as their files hold them. Pure."""

import base64
import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as formats
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

AUTHORITY_LIFE = timedelta(days=3650)
CLOCK_SLACK = timedelta(minutes=5)

_PrivateKey = ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey


class Pair(NamedTuple):
    """A private key with its certificate or public key."""

    public: str
    private: str


class Token(NamedTuple):
    """A bearer token, for a holder that can sign no certificate."""

    text: str


def authority(name: str) -> Pair:
    key, subject = _new_key(), _subject(name, [])
    return Pair(_signed(subject, key, subject, key, AUTHORITY_LIFE, None), _pem(key))


def cross_signed(new: Pair, old: Pair) -> str:
    """`new` as an intermediate of `old`: who trusts only `old` then accepts what `new` has issued."""
    return _signed(_parse(new).subject, _key(new), _parse(old).subject, _key(old), AUTHORITY_LIFE, None)


def client(issuer: Pair, name: str, groups: Sequence[str], life: timedelta) -> Pair:
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    return _leaf(issuer, _subject(name, groups), life, [usage])


def server(issuer: Pair, name: str, groups: Sequence[str], life: timedelta, host: str, address: str) -> Pair:
    usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    names = x509.SubjectAlternativeName([x509.DNSName(host), x509.IPAddress(ip_address(address))])
    return _leaf(issuer, _subject(name, groups), life, [usage, names])


def expiry(pair: Pair) -> datetime:
    return _parse(pair).not_valid_after_utc


def is_issued_by(pair: Pair, issuer: Pair) -> bool:
    signer = _parse(pair).extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value
    return signer == x509.AuthorityKeyIdentifier.from_issuer_public_key(_key(issuer).public_key())


def token_key() -> Pair:
    key = rsa.generate_private_key(65537, 2048)  # RS256 is what every consumer of these tokens accepts.
    public = key.public_key().public_bytes(formats.Encoding.PEM, formats.PublicFormat.SubjectPublicKeyInfo)
    return Pair(public.decode(), _pem(key))


def token_key_id(pair: Pair) -> str:
    """As Kubernetes names the key in the header of a token."""
    key = formats.load_pem_public_key(pair.public.encode())
    encoded = key.public_bytes(formats.Encoding.DER, formats.PublicFormat.SubjectPublicKeyInfo)
    return base64.urlsafe_b64encode(hashlib.sha256(encoded).digest()).decode().rstrip("=")


def random_key() -> Pair:
    return Pair("", base64.b64encode(secrets.token_bytes(32)).decode())


def ed25519_ssh_key(seed: bytes | None = None) -> Pair:
    return _ssh_pair(ed25519.Ed25519PrivateKey.from_private_bytes(seed or secrets.token_bytes(32)))


def ecdsa_ssh_key(seed: bytes) -> Pair:
    # 31 bytes are always below the curve's order.
    return _ssh_pair(ec.derive_private_key(int.from_bytes(seed[:31]) + 1, ec.SECP256R1()))


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _key(pair: Pair) -> ec.EllipticCurvePrivateKey:
    key = formats.load_pem_private_key(pair.private.encode(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _parse(pair: Pair) -> x509.Certificate:
    return x509.load_pem_x509_certificate(pair.public.encode())


def _pem(key: _PrivateKey, form: formats.PrivateFormat = formats.PrivateFormat.PKCS8) -> str:
    return key.private_bytes(formats.Encoding.PEM, form, formats.NoEncryption()).decode()


def _ssh_pair(key: _PrivateKey) -> Pair:
    public = key.public_key().public_bytes(formats.Encoding.OpenSSH, formats.PublicFormat.OpenSSH)
    return Pair(public.decode(), _pem(key, formats.PrivateFormat.OpenSSH))


def _subject(name: str, groups: Sequence[str]) -> x509.Name:
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _leaf(issuer: Pair, subject: x509.Name, life: timedelta, uses: list[x509.ExtensionType]) -> Pair:
    key = _new_key()
    return Pair(_signed(subject, key, _parse(issuer).subject, _key(issuer), life, uses), _pem(key))


def _signed(
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    issuer: x509.Name,
    signer: ec.EllipticCurvePrivateKey,
    life: timedelta,
    uses: list[x509.ExtensionType] | None,
) -> str:
    """Without `uses`, an authority's certificate."""
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=not uses,
        crl_sign=not uses,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_SLACK)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(ca=not uses, path_length=None), critical=True)
        .add_extension(usage, critical=True)
    )
    for extension in [
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        *(uses or []),
    ]:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(formats.Encoding.PEM).decode()
