"""The programs that the lab runs on its host or serves to its machines, and where each comes from."""

from pathlib import Path

from kubewright_lab import paths
from kubewright_lab.supply import conda, files, golang, versions
from kubewright_lab.supply.steps import Lane, Step

_BUILT = paths.CACHE / "programs"
_SHARED = golang.MODULES / "programs"

_PROVIDER = "github.com/pulumi/pulumi-kubernetes/provider/v4"
_CONTAINERD = "github.com/containerd/containerd/v2"
_KUBE_ROUTER = "github.com/cloudnativelabs/kube-router/v2"
_CNI_PLUGINS = "github.com/containernetworking/plugins"

_KUBERNETES_PACKAGES = {
    "kubectl": "kubernetes-client",
    "kubeadm": "kubernetes-node",
    "kubelet": "kubernetes-node",
    "kube-proxy": "kubernetes-node",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
    "kube-scheduler": "kubernetes-server",
}


def kubernetes(name: str, version: str) -> tuple[Step, Path]:
    """One of Kubernetes' programs, and the step that makes it."""
    if version in versions.KUBERNETES_PREBUILT:
        package = _KUBERNETES_PACKAGES[name]
        siblings = [other for other, owner in _KUBERNETES_PACKAGES.items() if owner == package]
        step = conda.package(package, version, [f"bin/{sibling}" for sibling in siblings])
        return step, step.outputs[siblings.index(name)]
    major, minor, _ = version.removeprefix("v").split(".")
    variables = {
        f"{package}.{variable}": value
        for package in ("k8s.io/component-base/version", "k8s.io/client-go/pkg/version")
        for variable, value in {"gitVersion": version, "gitMajor": major, "gitMinor": minor}.items()
    }
    output = _BUILT / f"{name}-{version}"
    module = golang.MODULES / f"kubernetes-{version}"
    return golang.program(output, module, f"k8s.io/kubernetes/cmd/{name}", variables, optimised=True), output


def _on_host(source: Step, program: Path) -> Step:
    target = paths.BIN / program.name
    return Step(program.name, Lane.PACK, lambda: files.link(program, target), [target], [], inputs=[source])


def _kubernetes_plugin() -> Step:
    """The plugin, with the schema that it reads from beside itself."""
    # A module of its own, because it does not compile with the Pulumi libraries of the CLI.
    module = golang.MODULES / "kubernetes-plugin"
    plugin = golang.program(
        paths.BIN / "pulumi-resource-kubernetes",
        module,
        ".",
        {f"{_PROVIDER}/pkg/version.Version": versions.PULUMI_KUBERNETES},
    )
    schema = plugin.outputs[0].with_suffix(".schema.json")

    def copy_schema() -> None:
        source = golang.source_folder(module, f"{_PROVIDER}/cmd/pulumi-resource-kubernetes")
        files.write(schema, (source / "schema.json").read_bytes())

    return Step(schema.name, Lane.PACK, copy_schema, [schema], [], inputs=[plugin])


PULUMI = golang.program(
    paths.BIN / "pulumi",
    _SHARED,
    "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    {"github.com/pulumi/pulumi/sdk/v3/go/common/version.Version": versions.PULUMI},
)
KUBERNETES_PLUGIN = _kubernetes_plugin()
SIMULATOR = golang.program(paths.BIN / "vcenter-simulator", Path(paths.__file__).with_name("simulator"), ".")

_PYTHON_HOST = conda.package(
    "pulumi-sdk-python",
    versions.PULUMI_PYTHON_HOST,
    ["bin/pulumi-language-python", "bin/pulumi-language-python-exec"],
)
# The host's libseccomp may be too old, so there runc loads this one. The machines have their own.
RUNC = conda.package("runc", versions.RUNC, ["bin/runc"], [f"libseccomp =={versions.LIBSECCOMP}"])
RESTIC = conda.package("restic", versions.RESTIC, ["bin/restic"])
_SEAWEEDFS = conda.package("seaweedfs", versions.SEAWEEDFS, ["bin/weed"])
HOST_PREBUILT = [
    *(
        _on_host(step, program)
        for step in (RUNC, _PYTHON_HOST, RESTIC, _SEAWEEDFS)
        for program in step.outputs
    ),
    _on_host(*kubernetes("kubectl", versions.KUBECTL)),
]

CNI_PLUGINS = conda.package(
    "cni-plugins",
    versions.CNI_PLUGINS,
    [f"lib/cni/{name}" for name in ("bandwidth", "bridge", "host-local", "loopback", "portmap")],
)
ETCD = [
    golang.program(_BUILT / name, _SHARED, f"go.etcd.io/etcd/{module}/v3")
    for name, module in {"etcd": "server", "etcdctl": "etcdctl", "etcdutl": "etcdutl"}.items()
]
# A module of its own, because it needs a later CRI API than crictl compiles with.
CONTAINERD = [
    golang.program(
        _BUILT / name,
        golang.MODULES / "containerd",
        f"{_CONTAINERD}/cmd/{name}",
        {f"{_CONTAINERD}/version.Version": versions.CONTAINERD},
    )
    for name in ("containerd", "containerd-shim-runc-v2", "ctr")
]
CRICTL = golang.program(
    _BUILT / "crictl",
    _SHARED,
    "sigs.k8s.io/cri-tools/cmd/crictl",
    {"sigs.k8s.io/cri-tools/pkg/version.Version": versions.CRICTL},
)

PAUSE = golang.program(_BUILT / "pause", _SHARED, "./pause")
COREDNS = golang.program(_BUILT / "coredns", _SHARED, "./coredns")
FLANNEL = golang.program(
    _BUILT / "flanneld",
    _SHARED,
    "github.com/flannel-io/flannel",
    {"github.com/flannel-io/flannel/pkg/version.Version": versions.FLANNEL},
    cgo=True,
)
FLANNEL_CNI_PLUGIN = golang.program(
    _BUILT / "flannel",
    golang.MODULES / "flannel-cni",
    f"{_CNI_PLUGINS}/plugins/meta/flannel",
    {f"{_CNI_PLUGINS}/pkg/utils/buildversion.BuildVersion": versions.FLANNEL_CNI_PLUGIN},
)
KUBE_ROUTER = golang.program(
    _BUILT / "kube-router",
    _SHARED,
    f"{_KUBE_ROUTER}/cmd/kube-router",
    {f"{_KUBE_ROUTER}/pkg/version.Version": versions.KUBE_ROUTER},
)
