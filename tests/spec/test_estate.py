"""The keys of placement and of closed networks, each with the mistakes that people make."""

import asyncssh
import pytest
from tests.spec.samples import assert_begin_with, edited, problems

from kubewright.spec.parse import parse
from kubewright.trust import Trust

KEY = asyncssh.generate_private_key("ssh-ed25519")
PUBLIC, PRIVATE = KEY.export_public_key().decode().strip(), KEY.export_private_key().decode()
RSA = "ssh-rsa AAAA" + "B" * 300
CA = Trust.completed({}, {}).bundle("kubernetes-ca")
BASTION = {"bastion": {"host": "jump", "user": "ops", "hostKey": PUBLIC}, "bastionPrivateKey": PRIVATE}
POOL = "workerPools.general"
STORAGE = {f"{POOL}.placement.extraPortGroups": ["storage"]}


def extra(address):
    return {"address": "dhcp", "extraAddresses": {"storage": address}}


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"placement.datastoreCluster": "pod"}, "placement.datastoreCluster: is set beside datastore"),
        ({"placement.folder": "/k8s"}, "placement.folder: '/k8s' is not a path"),
        ({"placement.tags": ["gold"]}, "placement.tags.0: 'gold' is not a tag"),
        ({"placement.zones": ["a"]}, "placement.zones: there is no zone a"),
        ({"placement.memoryReservationGib": 6}, "placement.memoryReservationGib: is more than the 4 GiB"),
        (
            {"placement.linkedClone": True, "placement.contentLibrary": "l", "placement.firmware": "efi"},
            "placement.linkedClone: an item",
        ),
        ({"placement.extraPortGroups": ["nodes"]}, "placement.extraPortGroups: names one twice"),
        ({"controlPlane.nodes.cp1": "dhcp"}, "controlPlane.nodes.cp1"),
        ({f"{POOL}.etcdDiskGib": 10}, f"{POOL}.etcdDiskGib: unknown key"),
        (
            {f"{POOL}.nodes.w1": extra("203.0.113.5/24")},
            f"{POOL}.nodes.w1.extraAddresses.storage: the node has",
        ),
        (STORAGE | {f"{POOL}.nodes.w1": extra("203.0.113.5")}, f"{POOL}.nodes.w1.extraAddresses.storage: "),
        (
            STORAGE | {f"{POOL}.nodes.w1": extra("10.244.0.5/24")},
            f"{POOL}.nodes.w1.extraAddresses.storage: 10.",
        ),
        ({"proxy.noProxy": ["a.test"]}, "proxy.url: proxy.noProxy needs it"),
        ({"proxy": {"url": "http://proxy:3128", "user": "u"}}, "proxyPassword: proxy.user needs it"),
        ({"proxy.url": "http://u:hunter2@proxy:3128"}, "proxy.url: "),
        ({"proxy": {"url": "http://proxy", "noProxy": ["a,b"]}}, "proxy.noProxy.0: 'a,b' is not a host"),
        ({"mirrors.user": "u", "mirrorPassword": "hunter2"}, "mirrors.user: there is no mirror"),
        (
            {"mirrors": {"files": "http://m", "user": "u"}, "mirrorPassword": "hunter2"},
            "mirrors.files: would",
        ),
        ({"trustedCas": "/etc/ssl/corp.pem"}, "trustedCas: must hold whole PEM certificates"),
        ({"trustedCas": CA + PRIVATE}, "trustedCas: must hold whole PEM certificates, and no key"),
        ({"trustedCas": CA.replace(CA.splitlines()[3], "")}, "trustedCas: holds a damaged certificate"),
        (BASTION | {"bastion.hostKey": RSA}, "bastion.hostKey: is not an ed25519 or ECDSA public key"),
        (BASTION | {"bastionPrivateKey": "hunter2"}, "bastionPrivateKey: is not an SSH private key"),
        ({"bastion": BASTION["bastion"]}, "bastionPrivateKey: bastion.host needs it"),
        ({"selinux": "disabled"}, "selinux: must be 'enforcing' or 'permissive'"),
    ],
)
def test_one_mistake_gives_one_problem(edits, expected):
    found = problems(parse, edited({key: dict(v) if isinstance(v, dict) else v for key, v in edits.items()}))
    assert_begin_with(found, expected)
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    "pasted", [CA.replace("\n", "\r\n"), CA.replace("\n", " "), f"subject=corp\n{CA}\n", [CA]]
)
def test_a_certificate_as_people_paste_it(pasted):
    assert parse(edited({"trustedCas": pasted})).trusted_cas == CA


@pytest.mark.parametrize("line", [f"{PUBLIC} root@jump", f"jump {PUBLIC}", f" {PUBLIC}\n"])
def test_a_host_key_as_people_paste_it(line):
    bastion = {"bastion": BASTION["bastion"] | {"hostKey": line}}
    assert parse(edited(BASTION | bastion)).bastion.host_key == PUBLIC
