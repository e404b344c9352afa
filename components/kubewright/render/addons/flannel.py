"""flannel: the pod network."""

import json

from kubewright.plan.model import Plan
from kubewright.render.addons import objects as o
from kubewright.render.software import image

# The CNI config makes the node Ready, so it goes in only once flannel can serve a pod. A pod that
# starts sooner fails, and waits many seconds for its next try. It is no postStart hook, since a kubelet
# that restarts would end that and never run it again.
_ANNOUNCE_AND_RUN = (
    "(until [ -s /run/flannel/subnet.env ]; do sleep 0.2; done; "
    "umask 077; cp /etc/kube-flannel/cni.json /host/net.d/flannel.new && "
    "mv /host/net.d/flannel.new /host/net.d/10-kubewright-flannel.conflist) & "
    'exec /opt/bin/flanneld "$@"'
)


def needs(plan: Plan) -> str:
    """What the pod network asks of the nodes' network, as a question for when it does not work."""
    if port := plan.spec.flannel.udp_port:
        return f"Is UDP port {port} open between the nodes? NSX can drop it, and flannel.port sets another."
    return "Does the nodes' network pass packets with pods' addresses, as flannel's host-gw needs?"


def objects(plan: Plan) -> list[o.Object]:
    versions = plan.cluster.versions
    cni = {
        "name": "flannel",
        "cniVersion": "0.3.1",
        "plugins": [
            {"type": "flannel", "delegate": {"isDefaultGateway": True, "hairpinMode": True}},
            {"type": "portmap", "capabilities": {"portMappings": True}},
        ],
    }
    settings = plan.spec.flannel
    backend = {"Type": settings.backend} | ({"Port": settings.udp_port} if settings.udp_port else {})
    network = {"Network": plan.cluster.pod_subnet, "Backend": backend}
    plugin = {
        "name": "plugin",
        "image": image("flannelCniPlugin", versions),
        "command": ["cp", "-f", "/flannel", "/host/bin/flannel"],
        "volumeMounts": o.mounts(plugins="/host/bin"),
    }
    daemon = {
        "name": "flannel",
        "image": image("flannel", versions),
        "command": ["sh", "-c", _ANNOUNCE_AND_RUN, "flanneld"],
        "args": ["--kube-subnet-mgr", "--ip-masq", "--iface=$(NODE_IP)"],
        "env": o.from_pod(
            POD_NAME="metadata.name", POD_NAMESPACE="metadata.namespace", NODE_IP="status.hostIP"
        )
        + o.direct_to_api(plan.cluster.api_address)
        + o.variables(
            BACKEND=json.dumps(backend)
        ),  # It reads its settings once, so a change must restart it.
        "resources": o.requests("100m", "50Mi"),
        "securityContext": o.NETWORK_RIGHTS,
        "volumeMounts": o.mounts(
            config="/etc/kube-flannel",
            state="/run/flannel",
            networks="/host/net.d",
            xtables="/run/xtables.lock",
        ),
    }
    volumes = [
        {"name": "config", "configMap": {"name": "flannel"}},
        o.host_path("state", "/run/flannel"),
        o.host_path("networks", "/etc/cni/net.d"),
        o.host_path("plugins", "/opt/cni/bin"),
        o.XTABLES_LOCK,
    ]
    return [
        *o.account(
            "flannel",
            o.rule("", ["nodes"], o.READ),
            o.rule("", ["nodes/status"], ["patch"]),
            o.rule("", ["pods"], ["get"]),
        ),
        o.namespaced(
            "v1",
            "ConfigMap",
            "flannel",
            data={"cni.json": json.dumps(cni), "net-conf.json": json.dumps(network)},
        ),
        o.daemon_set(
            "flannel", hostNetwork=True, initContainers=[plugin], containers=[daemon], volumes=volumes
        ),
    ]
