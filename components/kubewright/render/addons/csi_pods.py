"""The pods of vSphere's CSI driver: a controller on the masters, and a plugin on every node."""

import re

from kubewright.plan.model import Plan
from kubewright.render.addons import objects as o
from kubewright.render.software import image
from kubewright.spec.fields import MASTER_ROLE

DRIVER = "csi.vsphere.vmware.com"
CONTROLLER, NODE = "vsphere-csi-controller", "vsphere-csi-node"
FEATURES, SECRET = "vsphere-csi-features", "vsphere-csi-account"
SETTINGS, CONFIG = "/etc/vsphere", "csi.conf"

_SOCKET = "/csi/csi.sock"
_KUBELET = "/var/lib/kubelet"
_HEALTH = {"httpGet": {"path": "/healthz", "port": 9808}, "timeoutSeconds": 10}


def _container(plan: Plan, name: str, part: str, *args: str) -> o.Object:
    return {
        "name": name,
        "image": image(part, plan.cluster.versions),
        "args": list(args),
        "resources": o.requests("10m", "32Mi"),
        "volumeMounts": o.mounts(socket="/csi"),
    }


def _sidecar(plan: Plan, name: str, *args: str) -> o.Object:
    """One of Kubernetes' own, which talk to the driver through its socket."""
    return _container(plan, name, f"csi{name.title()}", f"--csi-address={_SOCKET}", *args)


def _vmwares(plan: Plan, name: str, *args: str, **variables: str) -> o.Object:
    """The driver or its syncer, which are released together."""
    features = (f"--fss-name={FEATURES}", f"--fss-namespace={o.NAMESPACE}")
    environment = o.variables(CSI_NAMESPACE=o.NAMESPACE, LOGGER_LEVEL="PRODUCTION", **variables)
    container = _container(plan, name, "vsphereCsi", *features, *args)
    return container | {"image": container["image"].replace("/driver:", f"/{name}:"), "env": environment}


def _driver(plan: Plan, mode: str, **variables: str) -> o.Object:
    driver = _vmwares(plan, "driver", CSI_ENDPOINT=f"unix://{_SOCKET}", X_CSI_MODE=mode, **variables)
    return driver | {
        "readinessProbe": _HEALTH | {"periodSeconds": 5},
        "livenessProbe": _HEALTH | {"periodSeconds": 30, "failureThreshold": 10},
    }


def controller(plan: Plan) -> o.Object:
    config = f"{SETTINGS}/{CONFIG}"
    # The lease outlasts a master's restart, and vCenter may take minutes over a disk.
    elected = [
        "--leader-election",
        "--leader-election-lease-duration=60s",
        "--leader-election-renew-deadline=40s",
        "--leader-election-retry-period=10s",
    ]
    patient = [*elected, "--timeout=5m"]
    zoned = ["--feature-gates=Topology=true", "--strict-topology"] if plan.cluster.inside.topology else []
    with_account = {
        "securityContext": o.UNPRIVILEGED,
        "volumeMounts": o.mounts(socket="/csi", account=SETTINGS),
    }
    containers = [
        _driver(plan, "controller", VSPHERE_CSI_CONFIG=config) | with_account,
        _vmwares(plan, "syncer", *elected, VSPHERE_CSI_CONFIG=config) | with_account,
        _sidecar(plan, "provisioner", *patient, "--default-fstype=ext4", *zoned),
        _sidecar(plan, "attacher", *patient),
        _sidecar(plan, "resizer", *patient, "--handle-volume-inuse-error=false"),
        _sidecar(plan, "liveness"),
    ]
    tainted = {
        MASTER_ROLE,
        *(re.split("[=:]", text)[0] for master in plan.masters for text in master.wanted.taints),
    }
    apart = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": {"k8s-app": CONTROLLER}},
    }
    pod = {
        "serviceAccountName": CONTROLLER,
        "priorityClassName": "system-cluster-critical",
        "dnsPolicy": "Default",
        "nodeSelector": {MASTER_ROLE: ""},
        "tolerations": [{"key": key, "operator": "Exists"} for key in sorted(tainted)],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
        "containers": containers,
        "volumes": [
            {"name": "socket", "emptyDir": {}},
            {"name": "account", "secret": {"secretName": SECRET}},
        ],
    }
    rollout = {
        "replicas": min(2, len(plan.masters)),
        "strategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 0}},
    }
    return o.namespaced("apps/v1", "Deployment", CONTROLLER, spec=rollout | o.pods(CONTROLLER, pod))


def node(plan: Plan) -> o.Object:
    own = f"{_KUBELET}/plugins/{DRIVER}"
    hosts = {"dev": "/dev", "block": "/sys/block", "devices": "/sys/devices"}
    driver = _driver(plan, "node")
    driver["env"] += o.from_pod(NODE_NAME="spec.nodeName")
    driver["volumeMounts"] += [
        *o.mounts(**hosts),
        {"name": "kubelet", "mountPath": _KUBELET, "mountPropagation": "Bidirectional"},
    ]
    registrar = _sidecar(plan, "registrar", f"--kubelet-registration-path={own}/csi.sock")
    registrar["volumeMounts"] += o.mounts(registry="/registration")
    return o.daemon_set(
        NODE,
        hostNetwork=True,
        dnsPolicy="ClusterFirstWithHostNet",  # File volumes are mounted by name.
        containers=[
            driver | {"securityContext": {"privileged": True}},
            registrar,
            _sidecar(plan, "liveness"),
        ],
        volumes=[
            o.host_path("socket", own),
            o.host_path("registry", f"{_KUBELET}/plugins_registry", "Directory"),
            *(o.host_path(name, path, "Directory") for name, path in (hosts | {"kubelet": _KUBELET}).items()),
        ],
    )
