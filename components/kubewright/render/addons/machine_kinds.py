"""The definitions of Machine and MachinePool."""

from typing import Any

from kubewright.render.addons.objects import Object
from kubewright.spec import fields as f
from kubewright.spec.placement import NODE
from kubewright.spec.rules import LONGEST_NODE_NAME

GROUP, VERSION = "kubewright.io", "v1alpha1"
MACHINES, POOLS = f"machines.{GROUP}", f"machinepools.{GROUP}"
SUFFIX_LENGTH = 5  # of a Machine's name, after its pool's and a hyphen

_TEXT, _NUMBER, _SWITCH = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def _object(description: str, /, **properties: Object) -> Object:
    return {"type": "object", "description": description, "properties": properties}


def _whole(description: str, least: int, most: int, **more: Any) -> Object:
    return _NUMBER | {"description": description, "minimum": least, "maximum": most, **more}


def _text(description: str, pattern: str, longest: int = 63, **more: Any) -> Object:
    return _TEXT | {"description": description, "pattern": f"^{pattern}$", "maxLength": longest, **more}


def _rules(*rules: tuple[str, str]) -> Object:
    """Each is a message, and the CEL that must hold."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for message, rule in rules]}


def _machine_spec() -> Object:
    key = rf"({f.DNS_LABEL}(\.{f.DNS_LABEL})*/)?{f.LABEL_WORD}"
    reserved = r"([^/]*[.])?kubewright[.]io/|node-role[.]kubernetes[.]io/control-plane($|[=:])"
    labels = {
        "type": "object",
        "description": "The Node's labels.",
        "maxProperties": 64,
        "additionalProperties": _text("A label's value.", f"({f.LABEL_WORD})?"),
    } | _rules(
        ("a key is not a label key", f"self.all(k, k.matches(r'^{key}$'))"),
        ("a label is Kubewright's own", f"self.all(k, !k.matches('^({reserved})'))"),
    )
    taint = _text(
        "KEY[=VALUE]:EFFECT", f"{key}(=({f.LABEL_WORD})?)?:(NoSchedule|PreferNoSchedule|NoExecute)", 400
    ) | _rules(
        (
            "this taint is Kubewright's or Kubernetes' own",
            f"!self.matches('^({reserved}|node[.]kubernetes[.]io/)')",
        )
    )
    return _object(
        "One worker.",
        machineName=_text("A named machine, of the ConfigMap named-machines.", f.LABEL_WORD, default=NODE),
        kubeletVersion=_text("Left out, it follows the control plane.", r"v1(\.(0|[1-9][0-9]{0,3})){2}"),
        cpus=_whole("Overrides the named machine's.", 1, 1024),
        memoryGib=_whole("Overrides the named machine's.", 2, 16 * 1024),
        diskGib=_whole("Overrides the named machine's.", 20, 62 * 1024),
        zone=_text("One of the stack's zones.", f.LABEL_WORD),
        dhcp=_SWITCH | {"description": "Instead of an address that the stack set aside.", "default": False},
        generation=_whole("Change it to get a new VM.", 1, f.LARGEST_NUMBER, default=1),
        labels=labels,
        taints={"type": "array", "maxItems": 32, "items": taint, "x-kubernetes-list-type": "set"},
    ) | {"default": {}}


def _status(**properties: Object) -> Object:
    condition = _object(
        "As Kubernetes' own.",
        **dict.fromkeys(("type", "status", "reason", "message"), _TEXT),
        lastTransitionTime=_TEXT | {"format": "date-time"},
    ) | {"required": ["type", "status"]}
    conditions = {"type": "array", "items": condition}
    conditions |= {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    return _object("The controller's.", observedGeneration=_NUMBER, conditions=conditions, **properties)


def _column(name: str, path: str, kind: str = "string", *, wide: bool = False) -> Object:
    return {"name": name, "type": kind, "jsonPath": path} | ({"priority": 1} if wide else {})


def _definition(
    kind: str, schema: Object, longest_name: int, columns: list[Object], **subresources: Object
) -> Object:
    name = "self.metadata.name"
    schema |= _rules(
        (
            f"a name has up to {longest_name} lower-case letters, digits and hyphens, begins with a letter, "
            "and is not localhost",
            f"{name}.matches('^[a-z][-a-z0-9]*$') && size({name}) <= {longest_name} && {name} != 'localhost'",
        )
    )
    plural = f"{kind.lower()}s"
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}, **subresources},
        "additionalPrinterColumns": [*columns, _column("Age", ".metadata.creationTimestamp", "date")],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural, "singular": kind.lower()},
            "versions": [version],
        },
    }


def _of_condition(condition: str, field: str) -> str:
    return f'.status.conditions[?(@.type=="{condition}")].{field}'


def _machine() -> Object:
    status = _status(
        **dict.fromkeys(("phase", "address", "zone", "vmName", "kubeletVersion"), _TEXT),
        joined=_SWITCH,
        hasTurn=_SWITCH,
        keys={"type": "object", "additionalProperties": _NUMBER},
    )
    schema = _object("A worker, whose Node has the same name.", spec=_machine_spec(), status=status)
    columns = [
        _column("Phase", ".status.phase"),
        _column("Address", ".status.address"),
        _column("Version", ".status.kubeletVersion"),
        _column("Machine", ".spec.machineName"),
        _column("Exists", _of_condition("Exists", "status")),
        _column("Message", _of_condition("UpToDate", "message"), wide=True),
    ]
    return _definition("Machine", schema, LONGEST_NODE_NAME, columns)


def _pool() -> Object:
    spec: Object = _object(
        "How many Machines, and of what kind.",
        replicas=_whole("How many Machines.", 0, 1000, default=1),
        maxUnavailable=_whole("How many may be out of service for a change.", 1, 1000, default=1),
        notReadySeconds=_whole(
            "A Machine that is not Ready for so long is replaced.", 30, 86400, default=300
        ),
        maxUnhealthy=_whole("With more unhealthy, none is replaced. Default: 40%, at least 1.", 0, 1000),
        template=_machine_spec(),
    ) | {"default": {}}
    status = _status(replicas=_NUMBER, readyReplicas=_NUMBER, updatedReplicas=_NUMBER, selector=_TEXT)
    schema = _object("Keeps a number of Machines, and replaces dead ones.", spec=spec, status=status)
    columns = [
        _column("Desired", ".spec.replicas", "integer"),
        _column("Current", ".status.replicas", "integer"),
        _column("Ready", ".status.readyReplicas", "integer"),
        _column("Up-to-date", ".status.updatedReplicas", "integer"),
        _column("Healing", _of_condition("Healing", "reason")),
    ]
    scale = {
        "specReplicasPath": ".spec.replicas",
        "statusReplicasPath": ".status.replicas",
        "labelSelectorPath": ".status.selector",
    }
    return _definition("MachinePool", schema, LONGEST_NODE_NAME - SUFFIX_LENGTH - 1, columns, scale=scale)


def definitions() -> list[Object]:
    return [_machine(), _pool()]
