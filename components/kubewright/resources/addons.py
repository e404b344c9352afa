"""Applies the add-ons, once for the cluster."""

import pulumi
import pulumi_kubernetes as kubernetes

from kubewright.render.addons import addon_objects
from kubewright.render.addons.objects import Object
from kubewright.resources.base import After, Context, Part, secret

_ANNOTATIONS = {
    # Waiting for pods, to start or to stop, would hang on a dead node. The update's last step waits instead.
    "pulumi.com/skipAwait": "true",
    "pulumi.com/deletionPropagationPolicy": "background",
    "pulumi.com/patchForce": "true",
}


async def _after(resources: After, value: pulumi.Output[str]) -> str:
    for resource in resources:
        await resource.urn.future()
    return str(await value.future())


class Addons(Part):
    def __init__(self, context: Context, parent: pulumi.Resource) -> None:
        super().__init__("Addons", context, parent)

    def apply(
        self, kubeconfig: pulumi.Output[str], after: After, cluster: pulumi.Resource
    ) -> list[pulumi.Resource]:
        """A destroy of `cluster` takes the objects along, and needs no API."""
        addons = addon_objects(self._plan)
        if not addons:
            return list(after)
        # The provider tries the API once, when it is made, so it too must wait. Once it exists it waits
        # without an edge: under --continue-on-error, the engine crashes as it skips a provider.
        name = f"{self._context.name}/kubernetes"
        exists = bool(self._context.state.outputs(name))
        provider = kubernetes.Provider(
            name,
            kubeconfig=secret(pulumi.Output.from_input(_after(after, kubeconfig))) if exists else kubeconfig,
            cluster_identifier=self._plan.cluster.name,
            enable_config_map_mutable=True,
            upsert_existing_objects=True,  # A killed update leaves objects that the state does not list.
            skip_update_unreachable=True,  # Or `pulumi refresh` would fail just when VMs have been lost.
            opts=pulumi.ResourceOptions(
                parent=self,
                depends_on=[] if exists else list(after),
                additional_secret_outputs=["kubeconfig"],
            ),
        )
        options = pulumi.ResourceOptions(parent=self, provider=provider, deleted_with=cluster)
        workloads = []
        for *supports, workload in addons.values():
            made = [self._object(item, options, after) for item in supports]
            workloads.append(self._object(workload, options, made))
        return workloads

    def _object(self, item: Object, options: pulumi.ResourceOptions, after: After) -> pulumi.Resource:
        group = item["apiVersion"] if "/" in item["apiVersion"] else f"core/{item['apiVersion']}"
        return pulumi.CustomResource(
            f"kubernetes:{group}:{item['kind']}",
            f"{self._context.name}/{item['metadata']['name']}",
            item | {"metadata": item["metadata"] | {"annotations": _ANNOTATIONS}},
            options.merge(pulumi.ResourceOptions(depends_on=list(after))),
        )
