"""Where each program and image comes from."""

from kubewright.job import Inputs, Job
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import HostSettings

IMAGES = {
    "pause": "registry.k8s.io/pause",
    "coredns": "registry.k8s.io/coredns/coredns",
    "flannel": "ghcr.io/flannel-io/flannel",
    "flannelCniPlugin": "ghcr.io/flannel-io/flannel-cni-plugin",
    "kubeRouter": "docker.io/cloudnativelabs/kube-router",
    "kured": "ghcr.io/kubereboot/kured",
    "vsphereCloudProvider": "registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere",
    "vsphereCsi": "registry.k8s.io/csi-vsphere/driver",
    "csiProvisioner": "registry.k8s.io/sig-storage/csi-provisioner",
    "csiAttacher": "registry.k8s.io/sig-storage/csi-attacher",
    "csiResizer": "registry.k8s.io/sig-storage/csi-resizer",
    "csiRegistrar": "registry.k8s.io/sig-storage/csi-node-driver-registrar",
    "csiLiveness": "registry.k8s.io/sig-storage/livenessprobe",
}
REGISTRIES = sorted({repository.partition("/")[0] for repository in IMAGES.values()})

_NEEDED_BY = {
    "flannel": ["flannel", "flannelCniPlugin"],
    "kubeRouter": ["kubeRouter"],
    "kubeDns": ["coredns"],
}


def image(part: str, versions: dict[str, str]) -> str:
    return f"{IMAGES[part]}:{versions[part]}"


def _github(repository: str, version: str, file: str, checksums: str) -> tuple[str, str, str]:
    release = f"github.com/{repository}/releases/download/{version}"
    return version, f"{release}/{file}", f"{release}/{checksums.format(file)}"


def releases(host: HostSettings) -> dict[str, tuple[str, str, str]]:
    """Each program's version, file and checksum file, without the scheme."""
    runtime = host.runtime
    containerd, cni, crictl = runtime.containerd, runtime.cni_plugins, host.crictl
    files = {
        "containerd": _github(
            "containerd/containerd",
            containerd,
            f"containerd-{containerd[1:]}-linux-amd64.tar.gz",
            "{}.sha256sum",
        ),
        "runc": _github("opencontainers/runc", runtime.runc, "runc.amd64", "runc.sha256sum"),
        "cni": _github("containernetworking/plugins", cni, f"cni-plugins-linux-amd64-{cni}.tgz", "{}.sha256"),
        "crictl": _github(
            "kubernetes-sigs/cri-tools", crictl, f"crictl-{crictl}-linux-amd64.tar.gz", "{}.sha256"
        ),
    }
    files["kubelet"] = kubernetes_release("kubelet", host.kubernetes)
    if host.etcd:  # A master
        files["etcd"] = _github(
            "etcd-io/etcd", host.etcd, f"etcd-{host.etcd}-linux-amd64.tar.gz", "SHA256SUMS"
        )
        files |= {program: kubernetes_release(program, host.kubernetes) for program in ("kubeadm", "kubectl")}
    return files


def kubernetes_release(program: str, version: str) -> tuple[str, str, str]:
    file = f"dl.k8s.io/release/{version}/bin/linux/amd64/{program}"
    return version, file, f"{file}.sha256"


def restic_release(version: str) -> tuple[str, str, str]:
    return _github("restic/restic", version, f"restic_{version[1:]}_linux_amd64.bz2", "SHA256SUMS")


def restic(plan: Plan) -> list[str]:
    return _lines(plan, {"restic": restic_release(plan.cluster.versions["restic"])})


def staged(plan: Plan, node: Change) -> list[str]:
    return _lines(plan, releases(node.wanted.host))


def _lines(plan: Plan, files: dict[str, tuple[str, str, str]]) -> list[str]:
    root = f"{plan.spec.mirrors.files}/" if plan.spec.mirrors.files else "https://"
    return [f"{name} {version} {root}{file} {root}{sums}" for name, (version, file, sums) in files.items()]


def pulled_ahead(plan: Plan, node: Change) -> list[str]:
    cluster = plan.cluster
    own = ["proxy", "apiserver", "controller-manager", "scheduler"] if node.master else ["proxy"]
    parts = ["pause", *(part for addon in cluster.addons for part in _NEEDED_BY.get(addon, []))]
    return [
        *(f"registry.k8s.io/kube-{name}:{cluster.kubernetes}" for name in own),
        *(image(part, cluster.versions) for part in parts),
    ]


def inputs(plan: Plan, node: Change) -> Inputs:
    """What lib/software.sh reads."""
    return {
        "needs-cgroup-v2": node.wanted.kubelet.needs_cgroup_v2,
        "releases": staged(plan, node),
        "images": pulled_ahead(plan, node),
    }


def stage_job(plan: Plan, node: Change) -> Job:
    """Checks that a running node can take the new versions, and downloads them. Changes nothing in use."""
    return Job("stage", inputs(plan, node))
