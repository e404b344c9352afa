"""What runs inside the cluster: the pod network, log-in, and vSphere's cloud provider and volumes."""

from typing import Annotated, Literal

from pydantic import AfterValidator

from kubewright.spec import fields as f
from kubewright.spec.access import Certificates
from kubewright.spec.section import Section

NO_PREFIX = "-"  # A blank key gets its default, so this stands for an empty prefix, as it does in Kubernetes.
RESERVED_PREFIXES = ("system:", "kubeadm:", "kubewright:")

Issuer = Annotated[
    f.Text,
    f.matching(
        r"https://[-A-Za-z0-9.]+(:[0-9]{1,5})?(/[-\w.~:/@+]*)?",
        "is not an issuer's URL. Write https://HOST[:PORT][/PATH], as the tokens' `iss` claim has it.",
    ),
]
Prefix = Annotated[
    f.Text,
    f.reserved(
        f"({'|'.join(RESERVED_PREFIXES)}).*", "is the cluster's own prefix. Use another, such as oidc:."
    ),
]
RoleName = Annotated[
    f.Key, f.matching(r"\w[-\w.:]{0,199}", "is not a ClusterRole's name. Write it like view.")
]
Filled = Annotated[f.Text, f.matching(r".+", "is empty. Fill it in, or remove it.")]
Server = Annotated[f.Text, AfterValidator(lambda text: f.endpoint(text, 443))]
DatastoreUrl = Annotated[
    f.Text, f.matching(r"ds:///.+", "is not a datastore's URL. Copy ds:///... from its summary in vCenter.")
]


class Flannel(Section):
    backend: Literal["vxlan", "host-gw"] = "vxlan"
    port: f.Port = 8472

    @property
    def udp_port(self) -> int | None:
        """None where pods' packets are routed as they are."""
        return self.port if self.backend == "vxlan" else None


class Oidc(Section):
    issuer_url: Issuer | None = None
    client_id: Filled | None = None
    ca: Certificates | None = None
    username_claim: Filled = "sub"
    username_prefix: Prefix = "oidc:"
    groups_claim: Filled = "groups"
    groups_prefix: Prefix = "oidc:"
    required_claims: dict[f.Key, f.Text] = {}
    roles: dict[RoleName, list[Filled]] = {}


class CloudAccount(Section):
    user: Filled | None = None
    server: Server | None = None
    ca: Certificates | None = None

    @property
    def host_and_port(self) -> tuple[str, int]:
        host, _, port = (self.server or "").partition(":")
        return host, int(port)


class Storage(Section):
    default_class: bool = True
    storage_policy: f.InventoryName | None = None
    datastore_url: DatastoreUrl | None = None
    reclaim_policy: Literal["Delete", "Retain"] = "Delete"
    topology_categories: list[f.LabelName] = []
