from datetime import date
from ipaddress import IPv4Address

import pytest
from tests.spec.samples import ABSENT, GOOD, assert_begin_with, edited, nodes, problems
from tests.support.configs import S3, config

from kubewright.problems import Refused
from kubewright.spec.parse import parse, parse_stack
from kubewright.spec.rules import warnings

POOL = "workerPools.general"
ROLE = "node-role.kubernetes.io/control-plane"
BALANCED = {"controlPlane.virtualIp": ABSENT}
WIDE = {"network.subnet": "192.0.0.0/16", "network.podSubnet": "10.128.0.0/12"}

# The key, its value, and how the one problem goes on after that key.
ONE_MISTAKE = [
    ("kubernetesVersion", 1.3, ": '1.3' is not a full version"),
    ("kubernetesVersion", "v1.32.9", ": v1.32.9 is not supported. Choose one from 1.33 to 1.38"),
    ("kubernetesVersion", "1.39.0", ": v1.39.0 is not supported"),
    ("kubernetesVersion", "v2.37.0", ": v2.37.0 is not supported"),
    ("kubernetesVersion", "", ": is required"),
    ("placement", ABSENT, ": is required"),
    ("network", ABSENT, ": is required"),
    ("controlPlane", ABSENT, ": is required"),
    ("controlPlane", ["cp1"], ": is not a mapping"),
    ("controlPlane.nodes", ["192.0.2.11"], ": is not a mapping"),
    ("controlPlane.nodes", {}, ": has 0 masters"),
    ("controlPlane.nodes", nodes(8, "192.0.2.100"), ": has 8 masters"),
    ("controlPlane.cpus", 1, ": is too small: a master runs etcd"),
    ("controlPlane.virtualIp", ABSENT, ": the API needs one address, and has 0"),
    ("controlPlane.virtualIp", "192.0.2.10/24", ": '192.0.2.10/24' is not an IPv4 address"),
    ("controlPlane.virtualIp", "192.0.2.11", ": 192.0.2.11 already belongs to node cp1"),
    ("controlPlane.endpoint", "https://api.test", ": 'https://api.test' is not an endpoint"),
    ("controlPlane.certificateNames", ["a b"], ".0: 'a b' is not a host"),
    ("controlPlane.taints", [f"{ROLE}=x:NoSchedule"], ".0: this taint is Kubewright's own"),
    ("placement.datastore", "  ", ": '' is empty"),
    ("placement.datastore", "v\u200bsan", ": holds a line break or an invisible character (U+200B)"),
    ("network.portGroup", 64, ": YAML reads this as a number"),
    ("network.subnet", "192.0.2.5/24", ": 192.0.2.5/24 is an address within a range"),
    ("network.subnet", "192.0.2.0", ": '192.0.2.0' is not an IPv4 range"),
    ("network.subnet", "198.51.100.0/24", ": 198.51.100.0/24 holds neither the gateway nor any node"),
    ("network.subnet", "0.0.0.0/0", ": 0.0.0.0/0 overlaps the reserved range"),
    ("network.gateway", "198.51.100.1", ": 198.51.100.1 is outside network.subnet"),
    ("network.dnsServers", "192.0.2.2", ": is not a list"),
    ("network.dnsServers", [], ": has 0 entries"),
    ("network.dnsServers", ["dns.test"], ".0: 'dns.test' is not an IPv4 address"),
    ("network.dnsServers", ["127.0.0.53"], ": 127.0.0.53 is a loopback address"),
    ("network.dnsServers", ["10.96.0.10"], ": 10.96.0.10 lies in network.serviceSubnet"),
    ("network.dnsServers", ["172.17.0.2"], ": 172.17.0.2 lies in Docker's bridge"),
    ("network.dnsServers", ["192.0.2.255"], ": 192.0.2.255 is the network or broadcast address"),
    ("network.dnsServers", ["192.0.2.2"] * 2, ": 192.0.2.2 is there 2 times"),
    ("network.podSubnet", "192.0.0.0/16", ": 192.0.0.0/16 overlaps network.subnet"),
    ("network.podSubnet", "172.16.0.0/12", ": 172.16.0.0/12 overlaps Docker's bridge"),
    ("network.podSubnet", "10.244.0.0/24", ": 10.244.0.0/24 cannot be split"),
    ("network.serviceSubnet", "10.244.8.0/24", ": 10.244.8.0/24 overlaps network.podSubnet"),
    ("network.serviceSubnet", "10.96.0.0/29", ": 10.96.0.0/29 is too large or too small"),
    (f"{POOL}.nodes.w1", None, ".address: is required"),
    (f"{POOL}.nodes.w1", "192.0.2.021", ".address: '192.0.2.021' is not an IPv4 address"),
    (f"{POOL}.nodes.w1", "192.0.2.0", ": 192.0.2.0 is the network or broadcast address"),
    (f"{POOL}.nodes.w1", "192.0.2.1", ": 192.0.2.1 already belongs to the gateway"),
    (f"{POOL}.nodes.w1", "192.0.2.2", ": 192.0.2.2 already belongs to a server in network.dnsServers"),
    (f"{POOL}.nodes.cp1", "192.0.2.30", ": controlPlane has a node of this name too"),
    (f"{POOL}.nodes.W2", "192.0.2.30", ": Kubernetes would reject or change this name"),
    (f"{POOL}.nodes.w1 ", "192.0.2.30", ": Kubernetes would reject or change this name"),
    (f"{POOL}.nodes.{'w' * 64}", "192.0.2.30", ": Kubernetes would reject or change this name"),
    (f"{POOL}.nodes.localhost", "192.0.2.30", ": every machine calls itself"),
    (f"{POOL}.nodes.8", "192.0.2.30", ": YAML and resolvers take this name for a number"),
    ("workerPools.big_ones", None, ": Kubernetes would reject or change this name"),
    (f"{POOL}.memoryGb", 8, ": unknown key. Did you mean memoryGib?"),
    (f"{POOL}.CPUS", 8, ": unknown key. Did you mean cpus?"),
    (f"{POOL}.zzz", 8, ": unknown key. The keys here are template, cpus,"),
    (f"{POOL}.memoryGib", "8Gi", ": is not a whole number"),
    (f"{POOL}.memoryGib", 32768, ": is too large"),
    (f"{POOL}.cpus", True, ": true is not a number"),
    (f"{POOL}.cpus", 2.5, ": is not a whole number"),
    (f"{POOL}.diskGib", 19, ": is too small"),
    (f"{POOL}.generation", 2**53 + 1, ": is too large"),
    (f"{POOL}.maxUnavailable", 0, ": is too small"),
    (f"{POOL}.labels", {"a": "1", "a ": "2"}, ".a : 'a ' is not a label key"),
    (f"{POOL}.labels", {"rack": 8}, ".rack: YAML reads this as a number"),
    (f"{POOL}.labels", {"rack": None}, ".rack: has no value"),
    (f"{POOL}.labels", {"kubewright.io/pool": "x"}, ".kubewright.io/pool: this label is Kubewright's own"),
    (f"{POOL}.labels", {ROLE: ""}, f".{ROLE}: this label is Kubewright's own"),
    (f"{POOL}.labels", {"kubernetes.io/os": "x"}, ".kubernetes.io/os: the kubelet sets this label"),
    (f"{POOL}.taints", ["gpu"], ".0: 'gpu' is not a taint"),
    (f"{POOL}.taints", ["a=1:NoSchedule", "a=2:NoSchedule"], ": a:NoSchedule is there 2 times"),
    (f"{POOL}.taints", ["kubewright.io/x:NoExecute"], ".0: this taint is Kubewright's own"),
    (f"{POOL}.taints", ["node.kubernetes.io/not-ready:NoExecute"], ".0: Kubernetes sets and clears"),
    ("addons.kured", "maybe", ": is not a switch"),
    ("versions.etcd", "v3.5.16", ": v3.5.16 cannot serve Kubernetes"),
    ("versions.containerd", "v2.2.9", ": v2.2.9 is too old for Kubernetes v1.37.2"),
    ("versions.pause", 3.1, ": YAML reads this as a number"),
    ("versions.kured", "é", ": 'é' is not an image tag"),
    ("mirrors.files", "http://mirror.test:99999", ": 'http://mirror.test:99999' is not a plain URL"),
    ("mirrors.files", "http://300.1.1.1", ": '300.1.1.1' is not an IPv4 address"),
    ("mirrors.images", "http://localhost:5000", ": 127.0.0.1 is a loopback address"),
    ("extraArgs.kubelet.--v", 2, ": '--v' is not a flag's name"),
    ("extraArgs.kubelet.node-ip", "192.0.2.5", ": Kubewright sets this flag itself"),
    ("extraArgs.etcd.peer-key-file", "/key", ": Kubewright sets this flag itself"),
    ("extraArgs.apiServer.since", "2024-01-02 00:00:00 +0000 UTC", ": YAML reads this as a number or a date"),
]


@pytest.mark.parametrize(("key", "value", "rest"), ONE_MISTAKE, ids=[row[0] for row in ONE_MISTAKE])
def test_one_mistake_gives_one_problem(key, value, rest):
    assert_begin_with(problems(parse, edited({key: value})), key + rest)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"placement.datacenter": ABSENT, "placement.datacentre": "dc"}, "placement.datacentre: unknown"),
        (BALANCED | {"controlPlane.virtualIP": "192.0.2.10"}, "controlPlane.virtualIP: unknown"),
        ({"controlPlane.nodes": ABSENT, "controlPlane.node": {}}, "controlPlane.node: unknown"),
        ({"network.dnsServers": ["10.244.0.2"], "network.podsubnet": "x"}, "network.podsubnet: unknown"),
        ({"controlPlane.endpoint": "192.0.2.10"}, "controlPlane.virtualIp: the API needs one address"),
        (BALANCED | {"controlPlane.endpoint": "192.0.2.21"}, "controlPlane.endpoint: 192.0.2.21 belongs to"),
        ({"network.ntpServers": ["192.0.2.21"]}, f"{POOL}.nodes.w1: 192.0.2.21 already belongs"),
        ({"network.podSubnet": "10.244.0.0/22", f"{POOL}.nodes.w2": "192.0.2.22"}, "network.podSubnet: 10"),
        (WIDE | {f"{POOL}.nodes": nodes(998, "192.0.8.1")}, "workerPools: the cluster has 1001 nodes"),
        ({"workerPools": {}, "controlPlane.taints": ["a:NoSchedule"]}, "addons.kubeDns: every node has"),
        ({"addons": {1: True}}, "addons.1: unknown key"),
        ({f"{POOL}.nodes.a\nb": "192.0.2.30"}, f"{POOL}.nodes.a\\nb: Kubernetes would reject"),
    ],
)
def test_a_mistake_across_keys_gives_one_problem(edits, expected):
    assert_begin_with(problems(parse, edited(edits)), expected)


def test_no_problem_hides_another():
    edits = {
        "kubernetesVersion": ["v1.37.2"],
        "placement": "dc1",
        "network.subnet": "nonsense",
        "network.dnsServers": ["nonsense", "127.0.0.1"],
        "controlPlane.nodes.cp2": "nonsense",
        "workerPools.broken": 7,
        f"{POOL}.nodes.W2": "192.0.2.11",
        "versions.etcd": "v3.4.0",
        "extraArgs.kubelet": {"--v": 2, "node-ip": "x"},
    }
    assert_begin_with(
        problems(parse, edited(edits)),
        "kubernetesVersion: is not one plain value",
        "placement: is not a mapping",
        "network.subnet: 'nonsense'",
        "network.dnsServers.0: 'nonsense'",
        "network.dnsServers: 127.0.0.1 is a loopback",
        "controlPlane.nodes.cp2.address: 'nonsense'",
        "workerPools.broken: is not a mapping",
        f"{POOL}.nodes.W2: 192.0.2.11 already belongs to node cp1",
        f"{POOL}.nodes.W2: Kubernetes would reject",
        "versions.etcd: v3.4.0",
        "extraArgs.kubelet.--v: ",
        "extraArgs.kubelet.node-ip: ",
    )


@pytest.mark.parametrize(
    "edits",
    [
        {"workerPools": None, "addons": "", "network.podSubnet": None},
        {"workerPools.empty": None},
        {"network.dnsServers": ["192.0.2.1"], "network.ntpServers": ["192.0.2.1", "time.test"]},
        {"docker": False, "network.podSubnet": "172.16.0.0/12"},
        BALANCED | {"controlPlane.endpoint": "192.0.2.11"},
        {f"{POOL}.labels": {"node-role.kubernetes.io/worker": "", "notkubewright.io/a": "b"}},
        {f"{POOL}.taints": ["a:NoSchedule", "a:NoExecute"]},
        WIDE | {f"{POOL}.nodes": nodes(997, "192.0.8.1")},
    ],
)
def test_a_good_spec_survives_being_dumped_and_parsed_again(edits):
    spec = parse(edited(edits))
    assert parse(spec.model_dump(exclude_unset=True)) == spec


def test_values_take_one_spelling():
    edits = {
        "kubernetesVersion": " 1.37.2 ",
        "controlPlane.endpoint": "API.test",
        "mirrors.files": "https://mirror.test/files/",
        "extraArgs.kubelet": {"v": 2, "fail-swap-on": False, "padded": " x "},
        "addons.kured": "yes",
        "network.gateway": IPv4Address("192.0.2.1"),
    }
    spec = parse(edited(BALANCED | edits))
    assert (spec.kubernetes_version, spec.api_address) == ("v1.37.2", "api.test:6443")
    assert spec.mirrors.files == "https://mirror.test/files"
    assert spec.extra_args.kubelet == {"v": "2", "fail-swap-on": "false", "padded": " x "}
    assert spec.addons.kured is True


@pytest.mark.parametrize(
    ("edits", "today", "expected"),
    [
        ({}, date(2027, 10, 28), []),
        ({}, date(2027, 10, 29), ["kubernetesVersion: upstream ended 1.37"]),
        ({"controlPlane.nodes.cp3": ABSENT}, date.min, ["controlPlane.nodes: 2 masters"]),
        (BALANCED | {"controlPlane.endpoint": "192.0.2.12"}, date.min, ["controlPlane.endpoint: is the add"]),
    ],
)
def test_warnings(edits, today, expected):
    assert_begin_with([str(warning) for warning in warnings(parse(edited(edits)), today)], *expected)


@pytest.mark.parametrize(
    "edits",
    [
        {"mirrors.files": "https://me:hunter2@mirror.test"},
        {"mirrors.files": "https://hunter2@mirror.test"},
        {"mirrors.images": "https://mirror.test/?token=hunter2"},
        {"controlPlane.endpoint": "me:hunter2@api.test"},
        {"extraArgs.apiServer": "--token hunter2"},
        {"extraArgs.apiServer": {"--token=hunter2": None}},
        {"extraArgs.apiServer": {"token": "hunter2\n"}},
        {"network.gateway": {"password": "hunter2"}},
        {"placement.password": "hunter2"},
    ],
)
def test_no_message_repeats_a_password(edits):
    found = problems(parse, edited(edits))
    assert found
    assert "hunter2" not in str(found)


def test_secrets_are_reported_unseen_and_along_with_the_rest():
    config = {f"kubewright:{key}": value for key, value in GOOD.items()} | {
        "kubewright:network": '{"gateway": "hunter2"}',
        "kubewright:docker": "maybe",
        "vsphere:password": "hunter2",
    }
    found = problems(parse_stack, config, ["kubewright:network"])
    assert_begin_with(found, "network: holds a `secure:`", "docker: is not", "vsphere:password: is stored in")
    assert "hunter2" not in str(found)


@pytest.mark.parametrize(
    ("edits", "complaint"),
    [
        ({"workerPools.general.nodes": {"w" * 53: "198.51.100.101"}}, "too long for a certificate"),
        ({"versions.restic": "v0.17.0"}, "versions.restic: v0.17.0 is too old"),
        (S3 | {"backup.s3": {"url": "http://10.244.0.5/b", "accessKeyId": "a"}}, "backup.s3.url"),
    ],
)
def test_what_would_fail_only_on_a_node_is_refused(edits, complaint):
    with pytest.raises(Refused, match=complaint):
        parse(config(edits))
