from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from kubewright import pki

RENEW = "renew $ROOT/ca $ROOT/member etcd: /CN=cp1 serverAuth,clientAuth IP:198.51.100.11"


@pytest.fixture
def renew(node):
    authority = pki.authority("etcd-ca")
    node.input("certificate-minutes", "525600")
    node.file("ca.crt", authority.public)
    node.file("ca.key", authority.private)

    def run():
        node.run(RENEW, "common", "certificates")
        certificate = x509.load_pem_x509_certificate((node.root / "member.crt").read_bytes())
        certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(authority.public.encode()))
        return certificate

    return run


def test_a_certificate_is_issued_with_a_new_key_each_time(node, renew):
    certificate = renew()
    extension = certificate.extensions.get_extension_for_class
    assert certificate.subject.rfc4514_string() == "CN=cp1"
    assert [str(name.value) for name in extension(x509.SubjectAlternativeName).value] == ["198.51.100.11"]
    usages = x509.ExtendedKeyUsageOID
    assert list(extension(x509.ExtendedKeyUsage).value) == [usages.SERVER_AUTH, usages.CLIENT_AUTH]
    assert certificate.not_valid_after_utc > datetime.now(UTC) + timedelta(days=364)
    assert (node.root / "member.key").stat().st_mode & 0o777 == 0o600
    assert renew().public_key() != certificate.public_key()
