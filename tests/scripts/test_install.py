"""The whole install step, against recorded commands."""

import base64
import tomllib
from urllib.parse import unquote, urlsplit

import pytest
from tests.scripts.template import CLOSED, MIRROR_PASSWORD, PROXY_PASSWORD, boot, files, install
from tests.support.configs import config, edited, planned

LOGIN = base64.b64encode(f"nodes:{MIRROR_PASSWORD}".encode()).decode()
CHANGES = ("apt-get", "curl", "dnf", "semodule", "update-ca", "systemctl restart", "crictl pull")
SYSTEMS = pytest.mark.parametrize("system", [("ubuntu", "24.04"), ("rocky", "9.6")], ids=" ".join)


def test_rhel_gets_docker_from_its_makers_and_keeps_selinux_and_network_manager(node, trust):
    boot(node, "rhel", "10.1").file("units/NetworkManager", "")
    node.file("etc/NetworkManager/NetworkManager.conf", "")
    node.fake("modinfo", "false")
    install(node, trust, {"network.ntpServers": ["time.test"]})

    assert {path.name for path in (node.root / "packages").iterdir()} >= {
        *("chrony", "conntrack-tools", "container-selinux", "docker-ce", "iptables-nft", "keepalived"),
        *("kernel-modules-extra-6.12.0-55.el10", "kubewright-runtime"),
    }
    assert not (node.root / "packages/rpm-build").exists()
    repository = node.read("etc/yum.repos.d/kubewright-docker.repo").splitlines()
    assert {"baseurl=https://download.docker.com/linux/rhel/10/x86_64/stable", "gpgcheck=1"} < {*repository}
    assert "server time.test" in node.read("etc/chrony/conf.d/kubewright.conf")
    assert node.read("etc/chrony.conf") == f"makestep 1 3\nconfdir {node.root}/etc/chrony/conf.d\n"
    assert node.calls("setenforce") == ["setenforce enforcing"]
    assert node.calls("systemctl reload NetworkManager")
    assert not node.calls(("systemctl stop", "systemctl disable", "systemctl mask"))

    calls = [call.replace(str(node.root), "") for call in node.calls("")]
    order = [
        "dnf install",
        "semodule",
        "restorecon -R /opt/kubewright/containerd",
        "systemctl restart containerd",
    ]
    places = [next(n for n, call in enumerate(calls) if call.startswith(start)) for start in order]
    assert places == sorted(places)
    for note in (written := node.root / f"var/lib/kubewright/written{node.root}").rglob("*"):
        assert note.is_dir() or f"restorecon /{note.relative_to(written)}" in calls


@SYSTEMS
def test_a_closed_network_is_entered_once_with_no_secret_in_sight_and_left_again(node, trust, system):
    output = install(boot(node, *system), trust, CLOSED)

    ways = {line.split()[1] for line in node.read("ways").splitlines()}
    (proxy,) = map(urlsplit, ways)
    assert (unquote(proxy.username), unquote(proxy.password)) == ("corp\\nodes", PROXY_PASSWORD)
    assert set(node.read("curl-settings").splitlines()) == {f'header = "Authorization: Basic {LOGIN}"'}
    hosts = tomllib.loads(node.read("etc/containerd/certs.d/quay.io/hosts.toml"))["host"]
    assert hosts["https://mirror.test/v2/quay"] == {
        "capabilities": ["pull", "resolve"],
        "override_path": True,
        "header": {"Authorization": f"Basic {LOGIN}"},
    }
    assert CLOSED["trustedCas"] in [path.read_text() for path in node.root.rglob("kubewright.crt")]

    secrets = [MIRROR_PASSWORD, PROXY_PASSWORD, LOGIN, proxy.password]

    def holders():
        kept = {path: text for path, text in files(node).items() if path.parent != node.root}
        return [path for path, text in kept.items() if any(each.encode() in text for each in secrets)]

    assert not any(each in "\n".join([output, *node.calls("")]) for each in secrets)
    assert {path.stat().st_mode & 0o777 for path in holders()} == {0o600}

    before, changes = files(node), node.calls(CHANGES)
    install(node, trust, CLOSED)
    assert node.calls(CHANGES) == changes
    # An OpenSSH key is written with a random check number.
    assert {path.name for path, _ in files(node).items() ^ before.items()} <= {"ssh_host_ed25519_key"}

    install(node, trust)
    assert not holders()
    assert not [*node.root.glob("[eu]*/**/kubewright.crt"), *node.root.glob("etc/**/kubewright-proxy.conf")]
    assert len(node.calls("systemctl restart containerd")) == len(node.calls("update-ca")) == 2


@pytest.mark.parametrize(
    "edit",
    [
        {"mirrors.files": "https://other.test"},
        {"mirrors.dockerPackages": "https://other.test"},
        {"mirrors.registries": {}},
        {"mirrors.user": "other"},
        {"proxy.noProxy": [".other.test"]},
        {"flannel.port": 4789},
        {"extraArgs.apiServer.service-node-port-range": "80-90"},
        {"selinux": "permissive"},
    ],
    ids=str,
)
def test_an_edit_of_what_the_step_writes_runs_it_again(edit):
    before = config(CLOSED)
    assert (
        len({planned(each).changes["w1"].wanted.host.digest() for each in (before, edited(before, edit))})
        == 2
    )


def put(path, text=""):
    return lambda node: node.file(path, text)


def fake(command, body):
    return lambda node: node.fake(command, body)


LISTENER = 'tcp LISTEN 0 511 *:6443 *:* users:(("haproxy",pid=7,fd=6))'


@pytest.mark.parametrize(
    ("fault", "edits", "cause"),
    [
        (put("etc/os-release", "ID=centos\nVERSION_ID=9"), {}, "centos 9 on x86_64 is not supported"),
        (put("images"), {"tuning.allowCgroupV1": False}, "refuses cgroup v1"),
        (lambda node: (node.root / "sys/fs/selinux/enforce").unlink(), {}, "SELinux is disabled"),
        (put("proc/sys/crypto/fips_enabled", "1"), {}, "FIPS mode"),
        (put("units/fapolicyd"), {}, "fapolicyd"),
        (put("packages/containerd.io"), {}, "has the package containerd.io"),
        (put("var/lib/kubewright/node", "w7"), {}, "was the node w7"),
        (fake("findmnt", "echo rw,noexec"), {}, "mounted noexec"),
        (fake("ss", f"echo '{LISTENER}'"), {}, "TCP port 6443 is in use by haproxy"),
        (fake("python3", "echo the address is taken"), {}, "the address is taken"),
        (fake("blkid", "exit 2"), {"controlPlane.etcdDiskGib": 8}, "needs one blank disk of 8 GiB"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(node, trust, fault, edits, cause):
    boot(node, "almalinux", "9.7").fake("lsblk")
    node.fake("mountpoint", "false")
    fault(node)
    before = files(node)
    assert cause in install(node, trust, edits, ok=False)
    assert files(node) == before
    assert not node.calls(CHANGES)
