"""A model of a cluster and its state, on which a plan's real task graph runs and can be stopped anywhere.

It mirrors what the resources, the hooks and the scripts do, and asserts safety after every move.
"""

from copy import copy
from dataclasses import dataclass, field, replace

from kubewright.plan import quorum
from kubewright.plan.order import Phase, order
from kubewright.plan.records import Deployed, DeployedNode, Machine
from kubewright.spec.versions import numbers

SERVICES = {Phase.ETCD: "etcd", Phase.CONTROL_PLANE: "control_plane", Phase.KUBELET: "kubelet"}


class Stuck(Exception):
    """The update fails on the live cluster, having done no harm."""


@dataclass
class World:
    state: Deployed = field(default_factory=Deployed)
    members: dict = field(default_factory=dict)  # of etcd: whether each is a learner
    running: dict = field(default_factory=dict)  # by node and service: its settings, or None once stopped
    triggers: dict = field(default_factory=dict)  # of each step that has finished
    drained: set = field(default_factory=set)

    def copy(self):
        state = replace(self.state, nodes={name: copy(node) for name, node in self.state.nodes.items()})
        return World(state, *map(copy, (self.members, self.running, self.triggers, self.drained)))

    def kill(self, name):
        self.running |= {key: None for key in self.running if key[0] == name}

    def lose(self, name):
        """Its VM is deleted by hand, and the state refreshed."""
        self.running = {key: value for key, value in self.running.items() if key[0] != name}
        self.triggers = {key: value for key, value in self.triggers.items() if key[0] != name}
        node = self.state.nodes[name]
        self.state.nodes[name] = DeployedNode(node.begun, lost=bool(node.done))

    def restore(self):
        """Every master with a VM becomes a member, and serves."""
        masters = {
            n: node.begun for n, node in self.state.nodes.items() if node.installed and node.begun.etcd
        }
        self.members = dict.fromkeys(masters, False)
        for name, record in masters.items():
            for service in SERVICES.values():
                self.running[name, service] = self.running.get((name, service)) or getattr(record, service)

    def is_down(self, name):
        stopped = any(key[0] == name and not settings for key, settings in self.running.items())
        return stopped or name in self.drained

    def is_healthy(self, member):
        return self.members.get(member) is False and bool(self.running.get((member, "etcd")))

    def has_quorum(self):
        voters = [name for name, learner in self.members.items() if not learner]
        return sum(map(self.is_healthy, voters)) > len(voters) // 2

    def api_servers(self):
        serving = [name for name in self.members if self.is_healthy(name) and self.has_quorum()]
        return [server for name in serving if (server := self.running.get((name, "control_plane")))]

    def moves(self, plan, random):
        """Runs an update in a random one of the schedules that the edges allow, yielding after each move."""
        update, waiting, done, active = _Update(self, plan), dict(order(plan)), set(), {}
        while waiting or active:
            for task in [task for task, earlier in waiting.items() if done.issuperset(earlier)]:
                del waiting[task]
                active[task] = update.perform(task)
            task, had_quorum = random.choice(list(active)), self.has_quorum()
            if next(active[task], "ended") == "ended":
                del active[task]
                done.add(task)
            # A master that is mended while it is being added may be one of two members.
            growing = len(self.members) < 3 and task.node and not plan.changes[task.node].applied
            if had_quorum and len(plan.masters) >= 3 and not growing:
                assert self.has_quorum(), f"{task} cost etcd its quorum"
            yield task
        for name in plan.leaving:
            update.delete_machine(name)
            del self.state.nodes[name]

    def apply(self, plan, random):
        for _ in self.moves(plan, random):
            pass
        for name, node in plan.changes.items():
            assert not self.is_down(name), f"{name} is left down"
            for service in SERVICES.values():
                assert self.running.get((name, service)) == getattr(node.wanted, service)
        assert self.members == {master.name: False for master in plan.masters}


class _Update:
    def __init__(self, world, plan):
        self.world, self.plan, self.nodes = world, plan, world.state.nodes

    def perform(self, task):
        node = self.plan.changes.get(task.node)
        if task.phase in SERVICES:
            yield from self._step(node, SERVICES[task.phase])
        else:
            yield from getattr(self, f"_{task.phase}")(*filter(None, [node])) or []

    def delete_machine(self, name):
        world = self.world
        member = name in world.members and self.nodes[name].machine and not self.plan.founding
        assert not member, f"{name} is deleted while a member of etcd"
        world.running = {key: value for key, value in world.running.items() if key[0] != name}
        world.triggers = {key: value for key, value in world.triggers.items() if key[0] != name}
        world.drained.discard(name)
        self.nodes[name] = DeployedNode(self.nodes[name].begun)

    def _spec(self):
        pass

    def _upkeep(self, node):
        pass

    def _begin(self):
        if self.plan.changes_members and self.world.has_quorum():
            objection = quorum.first_objection(self.plan, self._members())
            _need(not objection, objection)
        self.world.state.begun = self.plan.cluster

    def _prepare(self):
        if self.plan.recovering:
            _need(self.world.has_quorum(), "run kubewright restore")
        doomed = self.plan.leaving_masters + self.plan.rebuilt_masters
        if not self.plan.founding and (doomed or self.plan.begins_upgrade):
            _need(self.world.has_quorum(), "etcd has no quorum")
            for name in doomed:
                if not self.world.is_healthy(name):
                    self.world.members.pop(name, None)

    def _founded(self):
        if self.plan.founding:
            self.world.members = {master.name: False for master in self.plan.masters}
            self.world.state.founded = True

    def _serving(self):
        _need(self.world.api_servers(), "no API server is ready")

    _addons = _serving

    def _retire_masters(self):
        for name in [] if self.plan.founding else self.plan.leaving_masters:
            yield from self._retire(name, for_good=True)

    def _retire_workers(self):
        for name in [] if self.plan.founding else self.plan.leaving_workers:
            yield from self._retire(name, for_good=True)

    def _ready(self):
        self.world.state.ready = self.plan.cluster

    def _record(self, node):
        if self.plan.guards(node) and node.master:
            self._check(node.name, repairing=node.retried and not node.rebuilt)
        self.nodes.setdefault(node.name, DeployedNode(node.wanted)).begun = node.wanted

    def _turn(self, node):
        if self.plan.guards(node) and node.rebuilt:
            yield from self._retire(node.name, for_good=False)
        elif self.plan.guards(node):
            self._open_turn(node, drained=node.drained)

    def _machine(self, node):
        world, name = self.world, node.name
        if not node.kept_machine:
            self.delete_machine(name)
            yield
        elif node.rebooted:
            self._about_to_stop(name)
            assert name in world.drained or not node.applied or not world.api_servers(), f"{name} has pods"
        birth = self.plan.birth(node)
        moid = f"{name}-{birth.update}"
        self.nodes[name].machine = Machine(moid=moid, uuid=moid, birth=birth, size=node.wanted.size)

    def _install(self, node):
        self.nodes[node.name].installed = True

    def _step(self, node, service):
        world, key, wanted = self.world, (node.name, service), getattr(node.wanted, service)
        if world.triggers.get(key) == (wanted, node.wanted.retries):
            return
        if service == "kubelet" and node.kubelet_waits:
            self._open_turn(node, drained=True)
            yield
        if service == "etcd" and not self.plan.founding and node.name not in world.members:
            _need(world.has_quorum(), "there is nothing to join")
            _need(all(map(world.is_healthy, world.members)), "etcd takes no member beside an unsound one")
            world.members[node.name] = True
            yield
        if world.running.get(key) not in (None, wanted):
            self._about_to_stop(node.name)
            world.running[key] = None
            yield
        if service == "kubelet":
            own = [world.running[node.name, "control_plane"]] if node.master else world.api_servers()
            assert all(numbers(wanted.version) <= numbers(api.version) for api in own), f"{key} is too new"
        if service == "etcd" and node.name in world.members:
            world.members[node.name] = False
        world.running[key], world.triggers[key] = wanted, (wanted, node.wanted.retries)

    def _back(self, node):
        if node.kubelet_waits:
            self._settle(node)

    def _done(self, node):
        if node.visited:
            self._settle(node)
        self.nodes[node.name].done = node.wanted

    def _settle(self, node):
        self.world.drained.discard(node.name)
        _need(not self.world.is_down(node.name) and self.world.api_servers(), f"{node.name} is not healthy")

    def _open_turn(self, node, *, drained):
        _need(self.world.api_servers() or (node.master and node.retried), "no API server is ready")
        if drained and self.world.api_servers():
            self._about_to_stop(node.name)
            self.world.drained.add(node.name)
        if node.master:
            self._check(node.name, repairing=node.retried)

    def _retire(self, name, *, for_good):
        world, master = self.world, self.nodes[name].begun.pool is None
        _need(world.api_servers(), "no API server is ready")
        if master:
            self._check(name, for_good=True)
            self._check(name, for_good=for_good)
            assert list(world.members) != [name], f"{name} is retired as the last member of etcd"
        if not for_good:
            self._about_to_stop(name)
        world.running |= {key: None for key in world.running if key[0] == name and key[1] != "etcd"}
        yield
        world.members.pop(name, None)
        world.kill(name)
        yield

    def _members(self):
        world = self.world
        return [quorum.Member(m, m, m, learner, world.is_healthy(m)) for m, learner in world.members.items()]

    def _check(self, name, *, repairing=False, for_good=False):
        world = self.world
        if not world.has_quorum():
            return _need(repairing, "etcd has no quorum")
        objection = quorum.objection(
            self._members(), name, absent=self.plan.absent(world.members), for_good=for_good
        )
        return _need(not objection, objection)

    def _about_to_stop(self, name):
        """Whatever was down before, a node that serves stops only within its group's limit."""
        if self.world.is_down(name) or not self.nodes[name].done:
            return
        pool = self.plan.changes[name].wanted.pool
        group = [other for other, node in self.plan.changes.items() if node.wanted.pool == pool]
        down = list(filter(self.world.is_down, group))
        limit = self.plan.spec.worker_pools[pool].max_unavailable if pool else 1
        assert len(down) < limit, f"{name} stops while {down} are down"


def _need(condition, complaint):
    if not condition:
        raise Stuck(complaint)
