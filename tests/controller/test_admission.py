"""Which requests for certificates the controller approves."""

import base64
import re
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from tests.controller.samples import NOW, machine

from kubewright.render.addons.machine_rights import CLIENT_SIGNER, JOINERS, SERVING_SIGNER
from kubewright_controller import admission

M1 = machine(vm_name="vm", address="198.51.100.200")
OWN = [x509.DNSName("m1"), x509.IPAddress(ip_address("198.51.100.200"))]


def request(subject="CN=system:node:m1,O=system:nodes", names=()):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name.from_rfc4514_string(subject))
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    signed = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    return {"request": base64.b64encode(signed.public_bytes(serialization.Encoding.PEM)).decode()}


JOINING = request() | {"signerName": CLIENT_SIGNER, "groups": [JOINERS, f"{JOINERS}:m1"]}
SERVING = request(names=OWN) | {"signerName": SERVING_SIGNER, "username": "system:node:m1"}


@pytest.mark.parametrize("spec", [JOINING, SERVING])
def test_a_machines_own_are_approved_once_it_has_claimed_its_name(spec):
    assert admission.is_due(spec, M1)
    assert not admission.is_due(spec, machine())


@pytest.mark.parametrize(
    "spec",
    [
        JOINING | request("CN=system:node:cp1,O=system:nodes"),
        JOINING | request("CN=system:node:m1,O=system:masters"),
        JOINING | request(names=OWN),
        JOINING | {"groups": [JOINERS, f"{JOINERS}:m2"]},
        JOINING | {"signerName": "kubernetes.io/kube-apiserver-client"},
        SERVING | request(names=[*OWN, x509.DNSName("kubernetes")]),
        SERVING | request(names=[OWN[0], x509.IPAddress(ip_address("198.51.100.10"))]),
        SERVING | {"username": "system:node:m2"},
        SERVING | {"request": "bm8="},
    ],
)
def test_any_other_is_left_waiting(spec):
    assert not admission.is_due(spec, M1)


def test_a_token_is_for_one_node_and_lasts_minutes():
    token = admission.new_token()
    data = admission.token_secret(token, "m1", NOW)["stringData"]
    assert re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", token)
    assert (data["expiration"], data["auth-extra-groups"].split(",")) == (
        "2027-01-01T12:15:00Z",
        JOINING["groups"],
    )
