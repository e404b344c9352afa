"""A Pulumi program: Kubewright's own plan, records and VMs for scenario.json, with no step on any node."""

import json
from pathlib import Path

import pulumi

from kubewright import Cluster, ClusterArgs
from kubewright.plan.order import Phase
from kubewright.resources.base import checkpoint
from kubewright.resources.credentials import Credentials


class BareMachines(Cluster):
    def _declare(self, context, machines, *_):
        def record(phase, value, after, node=None):
            return checkpoint(context.name_of(phase, node), value, self, after)

        cluster = context.plan.cluster.stored()
        begin, ends = record(Phase.BEGIN, cluster, Credentials(context, self).stashes), []
        for node in context.plan.changes.values():
            wanted = node.wanted.stored()
            vm = machines.machine(node, [record(Phase.RECORD, wanted, [begin], node)])
            ends.append(record(Phase.DONE, {"record": wanted, "moid": context.moids[node.name]}, [vm], node))
        machines.keep_masters_apart()
        record(Phase.READY, cluster, [record(Phase.FOUNDED, True, ends)])
        self.kubeconfig = self.endpoint = self.nodes = pulumi.Output.from_input(None)


if __name__ == "__main__":
    BareMachines("k8s", ClusterArgs(json.loads(Path("scenario.json").read_text())))
