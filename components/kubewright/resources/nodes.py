"""What makes machines into a cluster: etcd, the control plane, and the workers."""

import pulumi

from kubewright.plan.change import Change
from kubewright.plan.order import Phase
from kubewright.render import upkeep
from kubewright.render.control_plane import control_plane_job
from kubewright.render.etcd import etcd_job
from kubewright.render.kubelet import kubelet_job
from kubewright.resources.base import Action, After, Context, Part
from kubewright.resources.step import step


class Etcd(Part):
    def __init__(self, context: Context, parent: pulumi.Resource) -> None:
        super().__init__("Etcd", context, parent)

    def member(self, master: Change, after: After) -> pulumi.Resource:
        return step(self._context, self, after, master, Phase.ETCD, settings=master.wanted.etcd, job=etcd_job)

    def upkeep(self, master: Change, after: After) -> pulumi.Resource:
        settings = upkeep.settings(self._plan, self._context.trust)
        return step(
            self._context, self, after, master, Phase.UPKEEP, settings=settings, job=upkeep.upkeep_job
        )


class _Nodes(Part):
    def kubelet(self, node: Change, after: After, first: Action | None = None) -> pulumi.Resource:
        settings = node.wanted.kubelet
        return step(
            self._context, self, after, node, Phase.KUBELET, settings=settings, job=kubelet_job, first=first
        )


class ControlPlane(_Nodes):
    def __init__(self, context: Context, parent: pulumi.Resource) -> None:
        super().__init__("ControlPlane", context, parent)

    def static_pods(self, master: Change, after: After) -> pulumi.Resource:
        settings = master.wanted.control_plane
        return step(
            self._context, self, after, master, Phase.CONTROL_PLANE, settings=settings, job=control_plane_job
        )


class Workers(_Nodes):
    def __init__(self, context: Context, parent: pulumi.Resource) -> None:
        super().__init__("Workers", context, parent)
