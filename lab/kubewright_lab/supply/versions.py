"""Every version that the lab serves. Those built from Go source must match the go.mod files under go/."""

# conda-forge's Go only starts the build. It fetches the later release, and verifies it as it does any module.
GO_BOOTSTRAP = "1.26.3"
GO = "1.27.5"

PULUMI = "v3.277.0"
PULUMI_PYTHON_HOST = "v3.125.0"
PULUMI_KUBERNETES = "v4.0.0-20260115033456-f47bc2d6f199"

KUBERNETES_PREBUILT = ("v1.33.4", "v1.34.3")
KUBERNETES_FROM_SOURCE = ("v1.36.3", "v1.37.2")
KUBECTL = "v1.34.3"
PAUSE = {"v1.33.4": "3.10", "v1.34.3": "3.10.1", "v1.36.3": "3.10.2", "v1.37.2": "3.10.2"}

CNI_PLUGINS = "v1.3.0"
CONTAINERD = "v2.3.7"
CRICTL = "v1.34.0"
ETCD = "v3.6.17"
RESTIC = "v0.18.1"
RUNC = "v1.4.1"
LIBSECCOMP = "2.6.0"
SEAWEEDFS = "4.18"

COREDNS = "v1.14.7"
FLANNEL = "v0.28.11"
FLANNEL_CNI_PLUGIN = "v0.9.1"
KUBE_ROUTER = "v2.1.0"
