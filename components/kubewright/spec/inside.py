"""What runs inside the cluster: the add-ons and their settings, and log-in."""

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


class Addons(Section):
    flannel: bool = True
    """The pod network."""
    kube_router: bool = True
    """Enforces NetworkPolicy, and does nothing else."""
    kube_dns: bool = True
    """CoreDNS, behind the Service `kube-dns`."""
    kured: bool = False
    """Drains and reboots nodes that ask for a reboot, one at a time, and no master while etcd lacks a
    member."""
    vsphere_cloud_provider: bool = False
    """[Holds each Node against its VM](addons.md#the-vsphere-cloud-provider). Needs `cloudAccount` and
    `cloudPassword`."""
    vsphere_csi: bool = False
    """[Volumes on vSphere's datastores](addons.md#volumes). Needs `vsphereCloudProvider`."""
    machine_controller: bool = False
    """[Makes and heals workers that `kubectl` asks for](machines.md). Cannot be switched off while there are
    any."""


class Flannel(Section):
    backend: Literal["vxlan", "host-gw"] = "vxlan"
    """`host-gw` routes pods' packets as they are, so the network must pass addresses that it does not
    know."""
    port: f.Port = 8472
    """VXLAN's UDP port."""

    @property
    def udp_port(self) -> int | None:
        """None where pods' packets are routed as they are."""
        return self.port if self.backend == "vxlan" else None


class Oidc(Section):
    issuer_url: Issuer | None = None
    """Exactly as the tokens' `iss` claim has it. The masters must reach it. Required."""
    client_id: Filled | None = None
    """The audience that a token must name. Required."""
    ca: Certificates | None = None
    """PEM text of the only CAs to trust for the issuer. Default: the masters' CAs, with `trustedCas`."""
    username_claim: Filled = "sub"
    """With `email`, a token whose `email_verified` is false is refused."""
    username_prefix: Prefix = "oidc:"
    """Put before each user's name. `"-"` is none."""
    groups_claim: Filled = "groups"
    """The claim that lists the user's groups."""
    groups_prefix: Prefix = "oidc:"
    """Put before each group's name. `"-"` is none."""
    required_claims: dict[f.Key, f.Text] = {}
    """`CLAIM: VALUE`, which every token must have as text."""
    roles: dict[RoleName, list[Filled]] = {}
    """`CLUSTERROLE: [GROUP]`, with groups as the issuer names them. Each holds in all namespaces."""


class CloudAccount(Section):
    user: Filled | None = None
    """`USER@DOMAIN`. Its password lies in a Secret in `kube-system`, so it may not be `vsphere:user`.
    Required."""
    server: Server | None = None
    """vCenter as the masters reach it, `HOST[:PORT]`, with no proxy. A library's caller must set it. Default:
    `vsphere:vsphereServer`."""
    ca: Certificates | None = None
    """PEM text of the CA of vCenter's certificate, which is always verified. Default: `trustedCas`, or else
    public CAs."""

    @property
    def host_and_port(self) -> tuple[str, int]:
        host, _, port = (self.server or "").partition(":")
        return host, int(port)


class Storage(Section):
    default_class: bool = True
    """Claims that name no class get this one."""
    storage_policy: f.InventoryName | None = None
    """The name of a VM storage policy."""
    datastore_url: DatastoreUrl | None = None
    """`ds:///vmfs/volumes/.../`, from the datastore's summary. Default: any that all nodes reach."""
    reclaim_policy: Literal["Delete", "Retain"] = "Delete"
    """With `Retain`, a disk outlives its claim."""
    topology_categories: list[f.LabelName] = []
    """For zones that share no datastore: up to five vCenter tag categories. Fixed while the driver is on."""
