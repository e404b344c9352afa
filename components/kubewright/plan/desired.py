"""The records that a spec asks for."""

import re
from collections.abc import Callable, Sequence

from kubewright import rotation
from kubewright.plan import inside
from kubewright.plan import records as r
from kubewright.rotation import Kind, Progress
from kubewright.spec.fields import MASTER_ROLE
from kubewright.spec.layers import Settings, settings_of
from kubewright.spec.manifests import Manifest
from kubewright.spec.model import Node, Spec
from kubewright.spec.versions import defaults_for, numbers

MASTER_TAINT = f"{MASTER_ROLE}:NoSchedule"
POOL_LABEL = "kubewright.io/pool"
_TOPOLOGY = "topology.kubernetes.io"

Seal = Callable[[str], str]


def cluster_record(
    spec: Spec,
    deployed: r.Deployed,
    name: str,
    keys: Progress,
    seal: Seal,
    manifests: Sequence[Manifest] | None,
) -> r.ClusterRecord:
    defaults = _default_versions(spec.kubernetes_version, deployed)
    last = deployed.begun
    return r.ClusterRecord(
        format=r.FORMAT,
        name=last.name if last else name,  # A renamed stack keeps its VMs' names.
        kubernetes=spec.kubernetes_version,
        default_versions=defaults,
        versions=defaults | spec.versions.model_dump(exclude_none=True),
        api_address=spec.api_address,
        floating=spec.control_plane.virtual_ip is not None,
        pod_subnet=str(spec.network.pod_subnet),
        service_subnet=str(spec.network.service_subnet),
        datacenter=spec.placement.datacenter,
        origins=list(dict.fromkeys(_origin(settings_of(spec, *group)) for group in spec.groups())),
        addons=[addon for addon, on in spec.addons.model_dump().items() if on],
        inside=inside.record(spec, manifests, last, seal),
        anti_affinity=spec.control_plane.anti_affinity,
        conntrack_max_per_core=spec.tuning.conntrack_max_per_core,
        backup=spec.backup.model_dump(exclude_defaults=True),
        secrets={key: seal(f"{key}/{value}") for key, value in spec.secrets().items()},
        keys=dict(keys),
        recovering=last.recovering if last else False,
        retiring=last.retiring if last else {},
        update=last.update if last else 0,
        retries=last.retries if last else 0,
    )


def _default_versions(kubernetes: str, deployed: r.Deployed) -> dict[str, str]:
    """Resolved once for a Kubernetes version, so that a newer Kubewright alone moves nothing."""
    table = defaults_for(kubernetes)
    for record in (deployed.ready, deployed.begun):
        if record and record.kubernetes == kubernetes:
            return table | record.default_versions
    running = deployed.ready.versions if deployed.ready else {}
    return {part: max(version, running.get(part, version), key=numbers) for part, version in table.items()}


def node_record(
    spec: Spec, node: Node, zone: str | None, cluster: r.ClusterRecord, *, has_workers: bool
) -> r.NodeRecord:
    versions, keys = cluster.versions, cluster.keys
    group, network, args = node.group, spec.network, spec.extra_args
    master = node.pool is None
    labels, taints = _role(node.pool, has_workers)
    settings = settings_of(spec, node.pool, group, zone)
    topology = {f"{_TOPOLOGY}/zone": zone, f"{_TOPOLOGY}/region": settings["region"]}
    return r.NodeRecord(
        pool=node.pool,
        identity=r.Identity(
            address=str(node.entry.address),
            prefix_length=network.subnet.prefixlen,
            gateway=str(network.gateway),
            group_generation=group.generation,
            node_generation=node.entry.generation,
            extra_adapters=[
                r.Adapter(port_group=name, address=node.entry.extra_addresses.get(name))
                for name in settings["extra_port_groups"] or []
            ],
            etcd_disk_gib=settings["etcd_disk_gib"] if master else None,
        ),
        size=r.Size(
            cpus=settings["cpus"], memory_mib=settings["memory_gib"] * 1024, disk_gib=settings["disk_gib"]
        ),
        machine_name=settings.machine_name,
        origin=_origin(settings),
        location=r.Location.model_validate(
            settings.values | {"port_group": network.port_group, "tags": sorted({*(settings["tags"] or [])})}
        ),
        zone=zone,
        host=r.HostSettings(
            kubernetes=spec.kubernetes_version,
            etcd=versions["etcd"] if master else None,
            crictl=versions["crictl"],
            runtime=r.Runtime(
                containerd=versions["containerd"],
                runc=versions["runc"],
                cni_plugins=versions["cniPlugins"],
                pause=versions["pause"],
                restrict_oom_score_adj=spec.tuning.restrict_oom_score_adj,
            ),
            disk_gib=settings["disk_gib"],
            dns_servers=[str(server) for server in network.dns_servers],
            ntp_servers=network.ntp_servers,
            docker=spec.docker,
            flannel=spec.addons.flannel,
            flannel_port=spec.flannel.udp_port,
            node_ports=_node_ports(args.api_server.get("service-node-port-range", "")),
            file_mirror=spec.mirrors.files if spec.mirrors.user or spec.proxy.url else None,
            image_mirror=spec.mirrors.images,
            registry_mirrors=spec.mirrors.registries,
            docker_packages=spec.mirrors.docker_packages,
            mirror_user=spec.mirrors.user,
            proxy=spec.proxy.model_dump(exclude_defaults=True),
            trusted_cas=spec.trusted_cas and r.digest(spec.trusted_cas),
            selinux=spec.selinux,
            secrets={
                key: seal
                for key, seal in cluster.secrets.items()
                if key in ("mirrorPassword", "proxyPassword")
            },
            keys=rotation.only(keys, Kind.SSH),
        ),
        etcd=r.EtcdSettings(version=versions["etcd"], args=args.etcd, keys=rotation.only(keys, Kind.CA))
        if master
        else None,
        control_plane=_control_plane(spec, keys) if master else None,
        kubelet=r.KubeletSettings(
            version=spec.kubernetes_version,
            args=args.kubelet,
            allow_cgroup_v1=spec.tuning.allow_cgroup_v1,
            cloud_provider=spec.addons.vsphere_cloud_provider,
            keys=_kubelet_keys(keys),
        ),
        labels=labels | {key: value for key, value in topology.items() if value} | group.labels,
        taints=sorted({*taints, *group.taints}),
    )


def _node_ports(flag: str) -> str:
    """As FIRST-LAST. The API server also takes FIRST+COUNT and one port, and refuses anything else."""
    if not (found := re.fullmatch(r"([0-9]{1,5})(?:([-+])([0-9]{1,5}))?", flag.strip())):
        return r.NODE_PORTS
    first, last = int(found[1]), int(found[3] or found[1])
    return f"{first}-{first + last if found[2] == '+' else last}"


def _origin(settings: Settings) -> r.Origin:
    return r.Origin.model_validate(settings.values)


def _role(pool: str | None, has_workers: bool) -> tuple[dict[str, str], list[str]]:
    if pool is not None:
        return {POOL_LABEL: pool}, []
    if not has_workers:
        return {MASTER_ROLE: ""}, []
    labels = {MASTER_ROLE: "", "node.kubernetes.io/exclude-from-external-load-balancers": ""}
    return labels, [MASTER_TAINT]


def _kubelet_keys(keys: Progress) -> dict[str, int]:
    """A kubelet restarts once tokens are signed with a new key, which makes it fetch its pods' anew."""
    generation = rotation.in_use(keys.get(Kind.SERVICE_ACCOUNT, 0))
    return rotation.only(keys, Kind.CA) | ({"tokens": generation} if generation > 1 else {})


def _control_plane(spec: Spec, keys: Progress) -> r.ControlPlaneSettings:
    return r.ControlPlaneSettings(
        version=spec.kubernetes_version,
        api_server_args=spec.extra_args.api_server,
        controller_manager_args=spec.extra_args.controller_manager,
        scheduler_args=spec.extra_args.scheduler,
        certificate_names=sorted(set(spec.control_plane.certificate_names)),
        log_in=inside.log_in(spec),
        certificate_minutes=spec.certificate_minutes,
        keys=rotation.only(keys, Kind.CA, Kind.SERVICE_ACCOUNT, Kind.SECRETS),
    )
