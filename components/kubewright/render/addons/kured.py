"""kured: reboots nodes that ask for it, one at a time."""

from kubewright.plan.model import Plan
from kubewright.render.addons import objects as o
from kubewright.render.software import image

NAME = "kured"
LOCK_ANNOTATION = "weave.works/kured-node-lock"
DRAIN_MINUTES = 15


def objects(plan: Plan) -> list[o.Object]:
    daemon = {
        "name": NAME,
        "image": image("kured", plan.cluster.versions),
        # Both commands run in the host's mount namespace, and say no on a master while etcd lacks a member.
        "command": [
            "/usr/bin/kured",
            "--reboot-sentinel-command=/usr/local/sbin/kubewright-reboot wanted",
            "--reboot-command=/usr/local/sbin/kubewright-reboot now",
            f"--drain-timeout={DRAIN_MINUTES}m",
            "--metrics-port=9880",  # It shares the network of the host, where 8080 is often taken.
        ],
        "env": o.from_pod(KURED_NODE_ID="spec.nodeName"),
        "resources": o.requests("10m", "32Mi"),
        "securityContext": {"privileged": True, "readOnlyRootFilesystem": True},
    }
    return [
        *o.account(
            NAME,
            o.rule("", ["nodes"], ["get", "patch"]),
            o.rule("", ["pods"], ["get", "list", "delete"]),
            o.rule("", ["pods/eviction"], ["create"]),
            o.rule("apps", ["daemonsets"], ["get"]),
        ),
        *o.local_role(NAME, o.rule("apps", ["daemonsets"], ["update"], NAME)),
        o.daemon_set(NAME, hostPID=True, hostNetwork=True, containers=[daemon]),
    ]
