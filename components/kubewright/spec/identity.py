"""What makes two Kubernetes objects the same one, however each is written."""

from typing import Any, NamedTuple, Self

# Kubernetes' own kinds that have no namespace. The API ignores one that is given, as charts often do.
_CLUSTER_WIDE = {
    "": "Namespace Node PersistentVolume",
    "admissionregistration.k8s.io": "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding "
    "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io": "CustomResourceDefinition",
    "apiregistration.k8s.io": "APIService",
    "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
    "node.k8s.io": "RuntimeClass",
    "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
    "resource.k8s.io": "DeviceClass ResourceSlice",
    "scheduling.k8s.io": "PriorityClass",
    "storage.k8s.io": "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}


class Identity(NamedTuple):
    group: str
    kind: str
    namespace: str  # Empty for the kinds above. Any other object without one counts as in `default`.
    name: str

    @classmethod
    def of(cls, item: dict[str, Any]) -> Self:
        group, kind, metadata = item["apiVersion"].rpartition("/")[0], item["kind"], item["metadata"]
        cluster_wide = kind in _CLUSTER_WIDE.get(group, "").split()
        return cls(
            group, kind, "" if cluster_wide else metadata.get("namespace") or "default", metadata["name"]
        )

    @property
    def is_secret(self) -> bool:
        return (self.group, self.kind) == ("", "Secret")

    def __str__(self) -> str:
        """As kubectl would take it, with the group only where the kind is not Kubernetes' own."""
        own = "." not in self.group or self.group in _CLUSTER_WIDE
        kind = self.kind if own else f"{self.kind}.{self.group}"
        return f"{kind} {self.namespace}/{self.name}" if self.namespace else f"{kind} {self.name}"
