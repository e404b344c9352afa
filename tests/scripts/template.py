"""A clone of each supported system, of fakes that keep just enough state to run whole steps twice."""

import hashlib
import io
import tarfile

from tests.support.configs import config, planned

from kubewright import pki
from kubewright.render import host
from kubewright.trust import Trust

EL = ("rhel", "rocky", "almalinux")
MIRROR_PASSWORD, PROXY_PASSWORD = 'mirror "$(pass)" \\word', "proxy p@ss:%/'word"
CLOSED = {
    "mirrors": {
        "files": "https://mirror.test/files",
        "images": "https://mirror.test",
        "registries": {"quay.io": "https://mirror.test/v2/quay"},
        "dockerPackages": "https://mirror.test/docker",
        "user": "nodes",
    },
    "mirrorPassword": MIRROR_PASSWORD,
    "proxy": {"url": "http://proxy.test:3128", "user": "corp\\nodes"},
    "proxyPassword": PROXY_PASSWORD,
    "trustedCas": pki.authority("corporate").public,
}

_HAS = '[[ -e "$ROOT/packages/${*: -1}" ]]'
_MANAGER = """
echo "$0 ${https_proxy:-direct}" >>$ROOT/ways
for word in "${@:2}"; do
  [[ $word == [a-z]* ]] || continue
  case $1 in install) touch "$ROOT/packages/$word" ;; remove) rm "$ROOT/packages/$word" ;; esac
done"""
_STAND_IN = "touch $ROOT/packages/kubewright-runtime"
_FAKES = {
    "uname": "[[ $1 == -m ]] && echo x86_64 || echo 6.12.0-55.el10",
    "findmnt": "echo rw,relatime",
    "systemctl": """
case $1 in
  is-active | is-enabled) [[ -e $ROOT/units/${*: -1} ]] ;;
  restart | start) touch "$ROOT/units/$2" ;;
esac""",
    "curl": """
cat >>$ROOT/curl-settings
echo "$0 ${https_proxy:-direct}" >>$ROOT/ways
output=${*: -2:1}
cp "$ROOT/release.${output##*/}" "$output\"""",
    "crictl": """
case $1 in
  info) echo '"SystemdCgroup": true' ;;
  inspecti) grep -qxF "$2" $ROOT/images ;;
  pull) echo "$2" >>$ROOT/images ;;
esac""",
}
_OF_DEBIAN = {"dpkg-query": f"{_HAS} && echo installed", "apt-get": _MANAGER}
_OF_DEBIAN["dpkg"] = f"[[ $1 != --install ]] || {_STAND_IN}"
_OF_EL = {"rpm": f"if [[ $1 == --install ]]; then {_STAND_IN}; else {_HAS}; fi", "dnf": _MANAGER}
_SILENT = "cloud-init modprobe mountpoint python3 ss swapoff sysctl umount"
_SILENT_ON_DEBIAN = "apt-cache dpkg-deb update-ca-certificates"
_SILENT_ON_EL = "modinfo restorecon rpmbuild semodule setenforce update-ca-trust"


def _release():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("bin/program")
        member.mode = 0o755
        tar.addfile(member)
    return archive.getvalue()


def boot(node, name="debian", version="13"):
    """A program of the other family does not exist, so calling one fails the step."""
    el = name in EL
    for command, body in (_FAKES | (_OF_EL if el else _OF_DEBIAN)).items():
        node.fake(command, body)
    for command in f"{_SILENT} {_SILENT_ON_EL if el else _SILENT_ON_DEBIAN}".split():
        node.fake(command)
    files = {
        "etc/os-release": f'ID="{name}"\nVERSION_ID="{version}"\n',
        "etc/machine-id": "0123\n",
        "proc/swaps": "Filename\n",
        "proc/filesystems": "nodev overlay\n",
        "release.checksums": hashlib.sha256(release := _release()).hexdigest(),
    }
    files |= dict.fromkeys(
        ["images", "packages/ca-certificates", "units/ssh", "run/cloud-init/result.json"], ""
    )
    if el:
        files |= {"etc/redhat-release": "", "sys/fs/selinux/enforce": "1", "etc/chrony.conf": "makestep 1 3"}
        files |= {"etc/selinux/config": "SELINUX=enforcing\nSELINUXTYPE=targeted\n"}
    for path, text in files.items():
        node.file(path, text)
    (node.root / "release.file").write_bytes(release)
    for folder in ("etc/systemd/system", "var/lib/cloud/instance", "sys/fs/cgroup"):
        (node.root / folder).mkdir(parents=True)
    return node


def give(node, trust: Trust, edits=None, name="cp1"):
    """The install step's job."""
    plan = planned(config({"tuning.allowCgroupV1": True} | (edits or {})))
    node.take(host.install_job(plan, plan.changes[name], trust))


def install(node, trust, edits=None, name="cp1", ok=True):
    give(node, trust, edits, name)
    return node.run("bash steps/install.sh", ok=ok)


def files(node):
    return {path: path.read_bytes() for path in node.root.rglob("*") if path.is_file()}
