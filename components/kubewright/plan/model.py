"""A plan: what one update does to a cluster."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kubewright import rotation
from kubewright.plan.change import Change
from kubewright.plan.records import Birth, ClusterRecord, Deployed, DeployedNode, NodeRecord, digest
from kubewright.spec.manifests import Manifest
from kubewright.spec.model import Spec


@dataclass(frozen=True)
class Plan:
    spec: Spec
    deployed: Deployed
    cluster: ClusterRecord
    changes: dict[str, Change]
    manifests: Sequence[Manifest] = ()  # Empty where the files have not been read.
    leases: dict[str, str] = field(default_factory=dict)  # What DHCP gave to the VMs declared so far.
    uuids: dict[str, str] = field(default_factory=dict)  # Of the VMs declared so far.

    @property
    def founding(self) -> bool:
        return not self.deployed.founded

    @cached_property
    def leaving(self) -> dict[str, DeployedNode]:
        return {name: node for name, node in sorted(self.deployed.nodes.items()) if name not in self.changes}

    @cached_property
    def leaving_masters(self) -> list[str]:
        return [name for name, node in self.leaving.items() if node.begun.pool is None]

    @cached_property
    def leaving_workers(self) -> list[str]:
        return [name for name, node in self.leaving.items() if node.begun.pool is not None]

    @cached_property
    def masters(self) -> list[Change]:
        """In the order of their turns."""
        masters = [change for change in self.changes.values() if change.master]
        if self.founding:
            return masters
        return sorted(masters, key=lambda change: change.urgency)

    @cached_property
    def rebuilt_masters(self) -> list[str]:
        return [master.name for master in self.masters if master.rebuilt]

    @cached_property
    def workers(self) -> list[Change]:
        return [change for change in self.changes.values() if not change.master]

    @property
    def left_blank(self) -> list[str]:
        """The nodes whose VM an earlier update has made, and not set up."""
        return [name for name, node in self.changes.items() if node.kept_machine and not node.kept_installed]

    @property
    def folders(self) -> frozenset[str | None]:
        """Those that are to hold one of the cluster's own."""
        return frozenset(change.wanted.location.folder for change in self.changes.values())

    @property
    def has_work(self) -> bool:
        return self.cluster != self.deployed.ready

    @property
    def upgrade(self) -> bool:
        """Some node, be it one that leaves or is rebuilt, may run another Kubernetes or etcd."""
        return not all(map(self._has_versions, self.deployed.may_be_running))

    @property
    def begins_upgrade(self) -> bool:
        """Every master is still on the old versions, so etcd holds what was there before."""
        masters = [record for record in self.deployed.may_be_running if record.pool is None]
        versions = {(master.host.kubernetes, master.host.etcd) for master in masters}
        return len(versions) == 1 and not self._has_versions(masters[0])

    def _has_versions(self, record: NodeRecord) -> bool:
        host, cluster = record.host, self.cluster
        return host.kubernetes == cluster.kubernetes and host.etcd in (None, cluster.versions["etcd"])

    @property
    def changes_members(self) -> bool:
        """A cluster in service gains, loses or replaces a member of etcd."""
        return (
            self._in_service
            and not self.recovering
            and bool(self.leaving_masters or any(m.new or m.rebuilt for m in self.masters))
        )

    @cached_property
    def recovering(self) -> bool:
        return self.deployed.recovering

    def awaits_data(self, change: Change) -> bool:
        """In a recovery, such a master gets its VM before etcd has a quorum. No VM that exists is stopped."""
        stops = change.machine is not None and (change.rebuilt or change.rebooted)
        return self.recovering and change.master and not (change.applied or stops)

    @property
    def rotates(self) -> dict[str, int]:
        """The phase of each kind of key that this update moves on."""
        return rotation.moved(self.deployed.ready.keys, self.cluster.keys) if self.deployed.ready else {}

    @property
    def drops_keys(self) -> list[str]:
        """The kinds whose last phase begins with this update."""
        return [] if self.founding else rotation.dropped(self.deployed.keys, self.cluster.keys)

    @property
    def masters_change(self) -> bool:
        """The set of masters' addresses differs, or an earlier update may have left it half changed."""
        return bool(self.leaving_masters) or any(not c.applied or c.retried for c in self.masters)

    @cached_property
    def _in_service(self) -> bool:
        return any(node.done for node in self.deployed.nodes.values())

    def guards(self, change: Change) -> bool:
        """Whether the node's turn begins with live checks. Until a node has joined, nothing needs them."""
        never_joined = not (change.master or change.applied or change.rebuilt)
        return (
            self._in_service
            and change.disruptive
            and not (change.new or never_joined or self.awaits_data(change))
        )

    def absent(self, members: Collection[str]) -> list[str]:
        """The masters that etcd has lost. One that has yet to join is no loss."""
        return [m.name for m in self.masters if m.deployed and m.deployed.done and m.name not in members]

    def birth(self, change: Change) -> Birth:
        """Of the VM that the node ends up with."""
        if change.kept_machine:
            return change.kept_machine.birth
        wanted, cluster = change.wanted, self.cluster
        seeds = (
            digest([cluster.name, cluster.api_address, change.name, adapter])
            for adapter in range(1 + len(wanted.identity.extra_adapters))
        )
        # Locally administered, since VMware's range for manual addresses is too small to pick from blindly.
        macs = [bytes.fromhex(f"02{seed[:10]}").hex(":") for seed in seeds]
        return Birth(
            identity=wanted.identity, update=cluster.update, origin=wanted.origin, mac_addresses=macs
        )

    def address(self, change: Change) -> str:
        """Of the VM that the node ends up with. Under DHCP, it is empty until that VM has reported one."""
        if not change.wanted.identity.dhcp:
            return change.wanted.identity.address
        return self.leases.get(change.name) or (change.kept_machine and change.kept_machine.lease) or ""

    def provider_id(self, change: Change) -> str:
        """How the cloud provider finds the node's VM. By its name, it could find another cluster's."""
        uuid = self.uuids.get(change.name) or (change.kept_machine and change.kept_machine.uuid)
        return f"vsphere://{uuid}" if uuid else ""

    @cached_property
    def master_addresses(self) -> list[str]:
        """Of every master that exists at some point of the update."""
        machines = [node.machine for node in self.deployed.nodes.values() if node.begun.pool is None]
        present = {machine.birth.identity.address for machine in machines if machine}
        return sorted(present | {master.wanted.identity.address for master in self.masters})
