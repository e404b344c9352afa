"""What happens to one node."""

from dataclasses import dataclass

from kubewright.plan.records import DeployedNode, Location, Machine, NodeRecord
from kubewright.spec.model import group_key


@dataclass(frozen=True)
class Change:
    name: str
    wanted: NodeRecord
    deployed: DeployedNode | None

    @staticmethod
    def of(name: str, wanted: NodeRecord, deployed: DeployedNode | None, *, retired: bool) -> Change:
        """A node left half changed, or whose VM is not what was applied, gets all its steps again."""
        if deployed:
            begun, machine = deployed.begun, deployed.machine
            sound = begun == deployed.done and machine and machine.size == begun.size
            sound = sound and not (retired or deployed.readdressed)
            if machine and machine.birth.identity == wanted.identity:
                wanted = wanted.model_copy(update={"origin": machine.birth.origin})
            wanted = wanted.model_copy(update={"retries": begun.retries + (not sound), "turn": begun.turn})
        return Change(name, wanted, deployed)

    @property
    def master(self) -> bool:
        return self.wanted.pool is None

    @property
    def group_key(self) -> str:
        return group_key(self.wanted.pool)

    @property
    def key(self) -> str:
        return f"{self.group_key}.nodes.{self.name}"

    @property
    def machine(self) -> Machine | None:
        """The VM that exists now."""
        return self.deployed.machine if self.deployed else None

    @property
    def new(self) -> bool:
        return self.deployed is None

    @property
    def rebuilt(self) -> bool:
        """The node is known, and gets a new VM."""
        return not self.new and (not self.machine or self.machine.birth.identity != self.wanted.identity)

    @property
    def kept_machine(self) -> Machine | None:
        return None if self.rebuilt else self.machine

    @property
    def kept_installed(self) -> bool:
        """The VM stays, and its first step has finished."""
        return bool(self.kept_machine and self.deployed and self.deployed.installed)

    @property
    def applied(self) -> NodeRecord | None:
        """What was last completed on the VM that stays. None if the node has yet to join on it."""
        return self.deployed.done if self.deployed and not self.rebuilt else None

    @property
    def retried(self) -> bool:
        return self.deployed is not None and self.deployed.begun.retries != self.wanted.retries

    @property
    def unfinished(self) -> bool:
        """An earlier update began its turn, and did not end it."""
        return self.deployed is not None and self.deployed.begun != self.deployed.done

    @property
    def touched(self) -> bool:
        return self.applied != self.wanted

    @property
    def only_marked(self) -> bool:
        """Nothing but labels and taints differs, which takes the API alone."""
        marks = self.wanted.model_dump(include={"pool", "machine_name", "zone", "labels", "taints", "turn"})
        return self.applied is not None and self.applied.model_copy(update=marks) == self.wanted

    @property
    def visited(self) -> bool:
        """There is work on the machine itself."""
        return self.touched and not self.only_marked

    @property
    def resized(self) -> bool:
        return self.kept_machine is not None and self.kept_machine.size != self.wanted.size

    @property
    def rebooted(self) -> bool:
        if not self.kept_machine:
            return False
        now, wanted = self.kept_machine.size, self.wanted.size
        return (now.cpus, now.memory_mib) != (wanted.cpus, wanted.memory_mib)

    @property
    def locations(self) -> list[Location]:
        """Where the VM that stays may be. After an update that did not finish, there are two."""
        if not (self.deployed and self.kept_machine):
            return []
        return [record.location for record in (self.deployed.begun, self.deployed.done) if record]

    @property
    def migrated(self) -> bool:
        """Its VM moves while it runs. A volume that is still attached would be moved with it."""
        return any(each.resources != self.wanted.location.resources for each in self.locations)

    @property
    def upgraded(self) -> bool:
        return self.applied is not None and self.applied.kubelet.version != self.wanted.kubelet.version

    @property
    def kubelet_waits(self) -> bool:
        """A master's new kubelet gets a turn of its own, after every API server.

        Not in a retry: the kubelet may be what is broken, and the first turn cannot end without one.
        """
        return self.master and self.upgraded and not self.retried

    @property
    def drained(self) -> bool:
        """Its pods must leave before its first turn."""
        if self.rebuilt or self.rebooted or self.migrated:
            return True
        if not self.applied:
            return False
        # New keys restart the kubelet too, and leave its pods as they are.
        kubelet = self.applied.kubelet.model_copy(update={"keys": self.wanted.kubelet.keys})
        new_kubelet = kubelet != self.wanted.kubelet and not self.kubelet_waits
        return new_kubelet or self.applied.host.runtime != self.wanted.host.runtime

    @property
    def disruptive(self) -> bool:
        """Its first turn may stop something that serves the cluster."""
        if self.drained or self.retried:
            return True
        if not self.applied:
            return False
        before, after = self.applied, self.wanted
        restarts = (before.etcd, before.control_plane) != (after.etcd, after.control_plane)
        return restarts or before.location.port_group != after.location.port_group

    @property
    def urgency(self) -> tuple[int, int]:
        """Lowest first. Masters join before any leaves etcd, and are mended before a sound one stops."""
        half_built = self.deployed is not None and self.deployed.done is None
        rank = [half_built, self.new, self.rebuilt, self.retried, True].index(True)
        # Of several unfinished masters, the one that stopped the last update has the highest turn.
        return rank, -self.deployed.begun.turn if self.deployed and self.unfinished else 0
