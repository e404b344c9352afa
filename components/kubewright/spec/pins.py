"""The keys under `versions`. Their defaults are in versions.py."""

from kubewright.spec import fields as f
from kubewright.spec.section import Section


class VersionPins(Section):
    etcd: f.Release | None = None
    """v3.5.24 or a later v3."""
    containerd: f.Release | None = None
    """At least v2.0.4 for Kubernetes 1.33, v2.1.3 for 1.34, v2.1.5 for 1.35, v2.2.0 for 1.36, and v2.3.0
    after that."""
    runc: f.Release | None = None
    """A release of runc."""
    cni_plugins: f.Release | None = None
    """A release of the standard CNI plugins."""
    crictl: f.Release | None = None
    """A release of cri-tools. For Kubernetes before 1.37, the default has the same minor."""
    pause: f.ImageTag | None = None
    """Tag of `registry.k8s.io/pause`."""
    flannel: f.ImageTag | None = None
    """Tag of `ghcr.io/flannel-io/flannel`."""
    flannel_cni_plugin: f.ImageTag | None = None
    """Tag of `ghcr.io/flannel-io/flannel-cni-plugin`."""
    kube_router: f.ImageTag | None = None
    """Tag of `docker.io/cloudnativelabs/kube-router`."""
    coredns: f.ImageTag | None = None
    """Tag of `registry.k8s.io/coredns/coredns`."""
    kured: f.ImageTag | None = None
    """Tag of `ghcr.io/kubereboot/kured`."""
    restic: f.Release | None = None
    """A release of restic, v0.17.1 or later. Masters download it only if `backup.s3` is set."""
    vsphere_cloud_provider: f.ImageTag | None = None
    """Tag of `registry.k8s.io/cloud-pv-vsphere/cloud-provider-vsphere`, of Kubernetes' minor or the one
    before. For Kubernetes before 1.37, the default has the same minor."""
    vsphere_csi: f.ImageTag | None = None
    """Tag of `registry.k8s.io/csi-vsphere/driver` and `syncer`."""
    csi_provisioner: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-provisioner`."""
    csi_attacher: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-attacher`."""
    csi_resizer: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-resizer`."""
    csi_registrar: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/csi-node-driver-registrar`."""
    csi_liveness: f.ImageTag | None = None
    """Tag of `registry.k8s.io/sig-storage/livenessprobe`."""
