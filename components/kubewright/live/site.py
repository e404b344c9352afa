"""The ways into one cluster during one update or command."""

from kubewright.job import Job
from kubewright.live.api import Api
from kubewright.live.bastion import Bastion
from kubewright.live.etcd import Etcd
from kubewright.live.ssh import Host, Ssh
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import Birth
from kubewright.render import upkeep
from kubewright.trust import Trust


class Site:
    def __init__(self, plan: Plan, trust: Trust, dial_seconds: float = 10) -> None:
        self.plan, self.trust = plan, trust
        self.bastion = Bastion.of(plan.spec)
        self.ssh = Ssh(trust.in_use("ssh").private, dial_seconds, self.bastion)
        self.staying_masters = [self.host(master) for master in plan.masters]
        leaving = [self.old_host(name) for name in plan.leaving_masters + plan.rebuilt_masters]
        self.masters = self.staying_masters + [host for host in leaving if host]
        self.api = Api(self.ssh, self.masters)
        names = {node.begun.identity.address: name for name, node in plan.deployed.nodes.items()}
        self.etcd = Etcd(self.ssh, self.masters, names | {host.address: host.name for host in self.masters})

    def host(self, change: Change) -> Host:
        """The VM that the node ends up with."""
        return self._host(change.name, self.plan.address(change), self.plan.birth(change))

    def old_host(self, name: str) -> Host | None:
        """The VM that the node had when the update began."""
        machine = node.machine if (node := self.plan.deployed.nodes.get(name)) else None
        return self._host(name, machine.address or "", machine.birth) if machine else None

    def reachable_host(self, name: str) -> Host | None:
        """As `old_host`, but with the key that a VM has whose first step has not finished."""
        host, node = self.old_host(name), self.plan.deployed.nodes.get(name)
        if host and node and node.machine and not node.installed:
            return host._replace(key=self.trust.boot_key(name, node.machine.birth.update).public)
        return host

    def present(self, *, masters_only: bool = False) -> list[Host]:
        """The machines that were installed when the update began, masters first."""
        nodes = sorted(self.plan.deployed.nodes.items(), key=lambda item: (bool(item[1].begun.pool), item[0]))
        names = [name for name, node in nodes if node.installed and not (masters_only and node.begun.pool)]
        return [host for name in names if (host := self.old_host(name))]

    def task(self, script: str, host: Host, **inputs: str | bool) -> Job:
        return upkeep.task(script, self.plan, host.address, self.trust, **inputs)

    async def run_task(self, script: str, host: Host, **inputs: str | bool) -> str:
        return await self.ssh.job(host, self.task(script, host, **inputs))

    def _host(self, name: str, address: str, birth: Birth) -> Host:
        return Host(name, address, self.trust.host_key(name, birth.update).public)
