"""Which requests for a kubelet's serving certificate the masters approve."""

import base64
from ipaddress import ip_address
from urllib.parse import quote_plus

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

ADDRESS = "192.0.2.21"
HOST, IP = x509.DNSName("w1"), x509.IPAddress(ip_address(ADDRESS))
API = x509.DNSName("kubernetes.default")
# What `openssl asn1parse` prints for the right names.
IMITATION = (
    ":X509v3 Subject Alternative Name\n"
    f"OCTET STRING [HEX DUMP]:{x509.SubjectAlternativeName([HOST, IP]).public_bytes().hex().upper()}"
)


def signing_request(*names, unit=None, remark=None):
    subject = [(x509.NameOID.ORGANIZATION_NAME, "system:nodes"), (x509.NameOID.COMMON_NAME, "system:node:w1")]
    subject += [(x509.NameOID.ORGANIZATIONAL_UNIT_NAME, unit)] * bool(unit)
    builder = x509.CertificateSigningRequestBuilder(
        x509.Name([x509.NameAttribute(*part) for part in subject])
    )
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    if remark:
        comment = x509.ObjectIdentifier("2.16.840.1.113730.1.13")
        builder = builder.add_extension(x509.UnrecognizedExtension(comment, remark.encode()), critical=False)
    signed = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    return signed.public_bytes(serialization.Encoding.PEM)


def approved(node, *requests, user="system:node:w1", label=ADDRESS):
    lines = [
        f"csr-{n} {quote_plus(user)} {base64.b64encode(pem).decode()}\n" for n, pem in enumerate(requests)
    ]
    node.file("waiting", "".join(lines))
    node.inputs(address_label="address")
    node.fake(
        "kubectl",
        f"""case $* in
          *'get certificatesigningrequests'*) cat $ROOT/waiting ;;
          *'get node w1 '*) echo '{label}' ;;
          *'get node w2 '*) echo 192.0.2.22 ;;
        esac""",
    )
    node.run("bash steps/approve.sh")
    return [call.split()[-1] for call in node.calls("kubectl") if "certificate approve" in call]


def test_with_no_request_there_is_nothing_to_do(node):
    assert approved(node) == []


BAD = {
    "an extra name": signing_request(HOST, API, IP),
    "an extra address": signing_request(HOST, IP, x509.IPAddress(ip_address("10.96.0.1"))),
    "another address": signing_request(HOST, x509.IPAddress(ip_address("192.0.2.10"))),
    "another host": signing_request(x509.DNSName("w2"), IP),
    "no names": signing_request(),
    "a comma in a name": signing_request(x509.DNSName(f"w1, IP Address:{ADDRESS}")),
    "a line break in a name": signing_request(x509.DNSName(f"w1, IP Address:{ADDRESS}\n"), API),
    "a subject that imitates openssl": signing_request(API, unit=IMITATION),
    "an extension that imitates openssl": signing_request(API, remark=IMITATION),
    "a good request behind a bad one": signing_request(API) + signing_request(HOST, IP),
    "no request at all": b"text",
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_request_waits_and_holds_up_no_good_one(node, kind):
    assert approved(node, BAD[kind], signing_request(HOST, IP)) == ["csr-1"]


@pytest.mark.parametrize("label", ["<no value>", ""], ids=["no label", "no node"])
def test_a_node_whose_address_is_not_known_gets_nothing(node, label):
    assert approved(node, signing_request(HOST, IP), label=label) == []


@pytest.mark.parametrize("user", ["system:node:w2", "w1", "system:serviceaccount:a:system:node:w1"])
def test_nobody_else_may_ask_in_a_nodes_name(node, user):
    assert approved(node, signing_request(HOST, IP), user=user) == []
