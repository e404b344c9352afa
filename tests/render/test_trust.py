from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from kubewright.trust import AUTHORITIES, Trust

YEAR = timedelta(days=365)


def parsed(pair):
    return x509.load_pem_x509_certificate(pair.public.encode())


def test_the_three_authorities_are_apart_and_sign_themselves(trust):
    authorities = [parsed(trust.in_use(name)) for name in AUTHORITIES]
    assert len({authority.public_key().public_numbers().x for authority in authorities}) == 3
    for authority in authorities:
        authority.verify_directly_issued_by(authority)
        assert authority.extensions.get_extension_for_class(x509.BasicConstraints).value.ca


@pytest.mark.parametrize(
    ("issue", "subject", "life"),
    [
        (lambda t: t.admin_credential(None, YEAR), "CN=kubewright-admin,O=kubeadm:cluster-admins", YEAR),
        (lambda t: t.join_credential("w1"), "CN=system:node:w1,O=system:nodes", timedelta(minutes=15)),
    ],
)
def test_a_client_certificate(trust, issue, subject, life):
    pair, now = issue(trust), datetime.now(UTC)
    certificate = parsed(pair)
    certificate.verify_directly_issued_by(parsed(trust.in_use("kubernetes-ca")))
    assert certificate.subject.rfc4514_string() == subject
    assert abs(certificate.not_valid_after_utc - now - life) < timedelta(minutes=1)
    assert certificate.not_valid_before_utc < now - timedelta(minutes=4), "a slow clock would refuse it"
    assert not certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca
    usages = certificate.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert list(usages) == [x509.ExtendedKeyUsageOID.CLIENT_AUTH]
    assert (
        serialization.load_pem_private_key(pair.private.encode(), None).public_key()
        == certificate.public_key()
    )


@pytest.mark.parametrize(("days_left", "kept"), [(365, True), (125, True), (120, False), (400, False)])
def test_an_admin_credential_is_kept_for_two_thirds_of_its_life(trust, days_left, kept):
    current = trust.admin_credential(None, timedelta(days=days_left))
    assert (trust.admin_credential(current, YEAR) == current) == kept


@pytest.mark.parametrize("kind", ["boot_key", "host_key"])
def test_a_host_key_belongs_to_one_vm_of_one_cluster(trust, kind):
    derive, other = getattr(trust, kind), getattr(Trust.completed({}, {}), kind)
    assert derive("w1", 1).public == derive("w1", 1).public
    keys = [derive("w1", 1), derive("w1", 11), derive("w11", 1), other("w1", 1)]
    assert len({key.public for key in keys}) == 4


def test_trust_does_not_print_its_keys(trust):
    assert "PRIVATE" not in repr(trust)
