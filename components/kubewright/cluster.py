"""The front door: one highly available Kubernetes cluster."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Self

import pulumi

from kubewright.plan import words
from kubewright.plan.order import Phase, Task, order
from kubewright.plan.planner import plan
from kubewright.problems import Refused
from kubewright.render.addons import refuse_clashes
from kubewright.render.addons.objects import Object
from kubewright.render.text import kubeconfig
from kubewright.request import Request
from kubewright.resources import machine_controller
from kubewright.resources.addons import Addons
from kubewright.resources.base import After, Context, secret
from kubewright.resources.checkpoints import Checkpoints
from kubewright.resources.config import project_folder, spec_from_config
from kubewright.resources.credentials import Credentials
from kubewright.resources.inventory import look_up
from kubewright.resources.machines import Machines
from kubewright.resources.nodes import ControlPlane, Etcd, Workers
from kubewright.resources.state import read_state
from kubewright.spec import manifests
from kubewright.spec.model import Spec
from kubewright.spec.parse import parse
from kubewright.spec.rules import warnings
from kubewright.state import CLUSTER_TYPE


@dataclass(frozen=True)
class ClusterArgs:
    spec: Spec | Mapping[str, Any]
    """Plain values, as a stack file has them under `kubewright:`."""

    @classmethod
    def from_config(cls) -> Self:
        return cls(spec_from_config())


class Cluster(pulumi.ComponentResource):
    """To depend on it is to wait until the cluster works."""

    kubeconfig: pulumi.Output[str]
    """An administrator's, as a secret."""
    endpoint: pulumi.Output[str]
    nodes: pulumi.Output[dict[str, dict[str, str]]]
    """Each node's address, role and version, by name."""

    def __init__(self, name: str, args: ClusterArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__(CLUSTER_TYPE, name, None, opts)
        try:
            context = self._planned(name, args)
            machines = Machines(context, inventory := look_up(context.plan, self), self)
            more = machine_controller.addon(context, machines, inventory)
            refuse_clashes(context.plan, more)
        except Refused as refusal:
            raise pulumi.RunError(refusal.report(f"The config of cluster {name}")) from None
        self._declare(context, machines, more)
        machine_controller.check_in_preview(context)
        self.register_outputs({"kubeconfig": self.kubeconfig, "endpoint": self.endpoint, "nodes": self.nodes})

    def _planned(self, name: str, args: ClusterArgs) -> Context:
        spec = parse(json.loads(args.spec.stored()) if isinstance(args.spec, Spec) else args.spec)
        state = read_state(name)
        deployed = state.deployed()
        request = Request.received(name)
        keys, given = request.resolved(deployed)
        trust = state.trust(deployed, keys, given)
        own = manifests.load(spec.manifests, project_folder())
        planned = plan(
            deployed, spec, f"{pulumi.get_project()}-{pulumi.get_stack()}-{name}", keys, trust.seal, own
        )
        for warning in [
            *warnings(spec, date.today()),
            *words.cautions(planned, rotating=request.keys is not None),
        ]:
            pulumi.warn(str(warning), self)
        if planned.has_work:
            pulumi.info(f"Plan: {words.summary(planned)}.", self)
        return Context(name, state, planned, trust)

    def _declare(self, context: Context, machines: Machines, more: Mapping[str, list[Object]]) -> None:
        """One resource for each task of plan/order.py, waiting for those that the order names."""
        cluster, authority = context.plan.cluster, context.trust.bundle("kubernetes-ca")
        credentials, checkpoints = Credentials(context, self), Checkpoints(context, machines, self)
        etcd, control_plane = Etcd(context, self), ControlPlane(context, self)
        workers, addons = Workers(context, self), Addons(context, self)
        admin = partial(kubeconfig, cluster.name, cluster.api_address, authority, credentials.admin)
        made: dict[Task, After] = {}

        def admin_once(phase: Phase, tunnel: str | None = None) -> pulumi.Output[str]:
            """Unknown in a preview until the cluster has first come that far, so nobody dials it sooner."""
            (stash,) = made[Task(phase)]
            assert isinstance(stash, pulumi.Stash)
            # Its id is also unknown when it fails under --continue-on-error, which would blank the output.
            reached = context.state.outputs(context.name_of(phase))
            return secret((stash.urn if reached else stash.id).apply(lambda _: admin(tunnel)))

        def declare(task: Task, after: After) -> After:
            if task.phase is Phase.ADDONS:
                tunnel = context.api_tunnel()
                access = admin_once(Phase.SERVING, tunnel) if context.plan.has_work else admin(tunnel)
                return addons.apply(access, after, made[Task(Phase.BEGIN)][0], more)
            if task.node is None:
                return [checkpoints.of_cluster(task.phase, after or credentials.stashes)]
            node = context.plan.changes[task.node]
            match task.phase:
                case Phase.MACHINE:
                    return [context.with_address(node, machines.machine(node, after))]
                case Phase.INSTALL:
                    return [machines.install(node, after)]
                case Phase.ETCD:
                    return [etcd.member(node, after)]
                case Phase.CONTROL_PLANE:
                    return [control_plane.static_pods(node, after)]
                case Phase.UPKEEP:
                    return [etcd.upkeep(node, after)]
                case Phase.KUBELET if node.master:
                    return [control_plane.kubelet(node, after, checkpoints.second_turn(node))]
                case Phase.KUBELET:
                    return [workers.kubelet(node, after)]
            return [checkpoints.of_node(task.phase, node, after)]

        for task, earlier in order(context.plan).items():
            made[task] = declare(task, [resource for other in earlier for resource in made[other]])
        machines.keep_masters_apart()
        for part in (credentials, checkpoints, machines, etcd, control_plane, workers, addons):
            part.register_outputs({})

        self.kubeconfig = admin_once(Phase.READY)
        self.endpoint = pulumi.Output.from_input(f"https://{cluster.api_address}")
        nodes: dict[str, Any] = {
            name: {
                "address": context.addresses[name],
                "role": "master" if node.master else "worker",
                "version": node.wanted.kubelet.version,
            }
            for name, node in context.plan.changes.items()
        }
        self.nodes = pulumi.Output.from_input(nodes)
