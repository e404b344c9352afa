"""Applies the add-ons and the user's manifests, once for the cluster."""

import json
from collections.abc import Mapping
from copy import deepcopy

import pulumi
import pulumi_kubernetes as kubernetes

from kubewright.render.addons import MANIFESTS, addon_objects
from kubewright.render.addons.objects import NAMESPACE, Object
from kubewright.render.addons.order import in_order
from kubewright.resources.base import After, Context, Part, secret
from kubewright.spec.identity import Identity

_ANNOTATIONS = {"pulumi.com/deletionPropagationPolicy": "background", "pulumi.com/patchForce": "true"}
_WAIT_FOR = "pulumi.com/waitFor"
_SECRET_PARTS = ("data", "stringData")
_LASTING_NAMESPACES = ("default", "kube-node-lease", "kube-public", NAMESPACE)
# What the API refuses to change, each with its default. Such an object is replaced, and loses nothing by it.
_FIXED: dict[str, Object] = {
    "StorageClass": {
        "provisioner": None,
        "parameters": None,
        "reclaimPolicy": "Delete",
        "volumeBindingMode": "Immediate",
    },
    "PriorityClass": {"value": 0},
    "RoleBinding": {"roleRef.kind": None, "roleRef.name": None},
    "ClusterRoleBinding": {"roleRef.name": None},
}


async def _after(resources: After, value: pulumi.Input[str]) -> str:
    for resource in resources:
        await resource.urn.future()
    return str(await pulumi.Output.from_input(value).future())


def _type(api_version: str, kind: str) -> str:
    return f"kubernetes:{api_version if '/' in api_version else f'core/{api_version}'}:{kind}"


def _annotations(item: Object) -> Object:
    own: dict[str, str] = item["metadata"].get("annotations", {})
    if item["kind"] == "CustomResourceDefinition":
        return _ANNOTATIONS | {_WAIT_FOR: "condition=Established"} | own
    # Waiting for pods, to start or to stop, would hang on a dead node. The update's last step waits instead.
    return _ANNOTATIONS | ({} if _WAIT_FOR in own else {"pulumi.com/skipAwait": "true"}) | own


def _fixed_values(item: Object) -> list[object]:
    def at(path: str) -> object:
        outer, _, inner = path.partition(".")
        return item[outer].get(inner) if inner and isinstance(item.get(outer), dict) else item.get(outer)

    return [at(path) or default for path, default in _FIXED.get(item["kind"], {}).items()]


class Addons(Part):
    def __init__(self, context: Context, parent: pulumi.Resource) -> None:
        super().__init__("Addons", context, parent)

    def apply(
        self,
        kubeconfig: pulumi.Input[str],
        after: After,
        cluster: pulumi.Resource,
        more: Mapping[str, list[Object]] | None = None,
    ) -> list[pulumi.Resource]:
        """A destroy of `cluster` takes the objects along, and needs no API. `more` are further add-ons."""
        addons = addon_objects(self._plan, more)
        if not addons:
            return list(after)
        provider = self._connect(kubeconfig, after)
        options = pulumi.ResourceOptions(parent=self, provider=provider, deleted_with=cluster)
        own = addons.pop(MANIFESTS, [])
        ends = [
            resource
            for items in addons.values()
            for resource in self._objects([self._following_secrets(i, items) for i in items], options, after)
        ]
        return ends + self._objects(own, options, ends or after)

    def _connect(self, kubeconfig: pulumi.Input[str], after: After) -> kubernetes.Provider:
        # The provider tries the API once, when it is made, so it too must wait. Once it exists it waits
        # without an edge: under --continue-on-error, the engine crashes as it skips a provider.
        name = f"{self._context.name}/kubernetes"
        exists = bool(self._context.state.outputs(name))
        if exists:
            kubeconfig = _after(after if self._plan.has_work else [], kubeconfig)
        return kubernetes.Provider(
            name,
            kubeconfig=secret(pulumi.Output.from_input(kubeconfig)),
            cluster_identifier=self._plan.cluster.name,
            enable_config_map_mutable=True,
            enable_secret_mutable=True,
            upsert_existing_objects=True,  # A killed update leaves objects that the state does not list.
            skip_update_unreachable=True,  # Or `pulumi refresh` would fail just when VMs have been lost.
            opts=pulumi.ResourceOptions(
                parent=self,
                depends_on=[] if exists else list(after),
                additional_secret_outputs=["kubeconfig"],
            ),
        )

    def _following_secrets(self, item: Object, addon: list[Object]) -> Object:
        """Its pods restart when one of the add-on's Secrets that they name changes."""
        pods = json.dumps(item.get("spec", {}).get("template", {}))
        used = [s for s in addon if Identity.of(s).is_secret and json.dumps(s["metadata"]["name"]) in pods]
        if not used:
            return item
        item = deepcopy(item)
        annotations = item["spec"]["template"]["metadata"].setdefault("annotations", {})
        annotations["kubewright.io/secrets"] = self._context.trust.seal(json.dumps(used, sort_keys=True))
        return item

    def _objects(
        self, items: list[Object], options: pulumi.ResourceOptions, after: After
    ) -> list[pulumi.Resource]:
        """Returns those that no other waits for."""
        made: dict[Identity, pulumi.Resource] = {}
        needed: set[Identity] = set()
        for item, needs in in_order(items):
            edges = pulumi.ResourceOptions(depends_on=[made[other] for other in needs] or list(after))
            made[Identity.of(item)] = self._object(item, options.merge(edges))
            needed.update(needs)
        return [resource for identity, resource in made.items() if identity not in needed]

    def _object(self, item: Object, options: pulumi.ResourceOptions) -> pulumi.Resource:
        """Named by the object alone. Under a new name, the engine would apply it and then delete it."""
        identity, kind = Identity.of(item), _type(item["apiVersion"], item["kind"])
        folder = "" if identity.namespace in ("", NAMESPACE) else f"{identity.namespace}/"
        name = f"{self._context.name}/{folder}{identity.name.replace('::', ':%3A')}"
        last, annotations = self._context.state.applied(name, identity) or item, _annotations(item)
        if pulumi.runtime.is_dry_run() and _fixed_values(last) != _fixed_values(item):
            # Unless a value is unknown, the provider tries the new object on top of the old, and fails.
            annotations["kubewright.io/replacing"] = pulumi.UNKNOWN
        earlier = _type(last["apiVersion"], item["kind"])
        inputs = item | {"metadata": item["metadata"] | {"annotations": annotations}}
        hidden = [part for part in _SECRET_PARTS if identity.is_secret and item.get(part)]
        inputs |= {part: pulumi.Output.secret(item[part]) for part in hidden}
        own = pulumi.ResourceOptions(
            aliases=[pulumi.Alias(type_=earlier)] if earlier != kind else None,
            # On a Secret that kubectl once applied, an annotation repeats the data.
            additional_secret_outputs=[*_SECRET_PARTS, "metadata"] if identity.is_secret else None,
            retain_on_delete=(identity.kind == "Namespace" and identity.name in _LASTING_NAMESPACES) or None,
            replace_on_changes=list(_FIXED.get(identity.kind, ())) or None,
            delete_before_replace=identity.kind in _FIXED or None,
        )
        return pulumi.CustomResource(kind, name, inputs, options.merge(own))
