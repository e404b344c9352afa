"""The edits that cannot be made safely to a cluster that exists, each with the way out."""

from collections.abc import Iterator

from kubewright.plan import inside, placement
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.problems import Problem
from kubewright.spec.model import group_key
from kubewright.spec.versions import ETCD_STEPPING_STONES, minor, numbers


def refusals(plan: Plan) -> Iterator[Problem]:
    for change in plan.changes.values():
        yield from [*_role(change)] or [*_identity(change), *_disk(change), *placement.refusals(plan, change)]
    yield from _addresses(plan)
    if not plan.founding:
        yield from _fixed_settings(plan)
        yield from inside.refusals(plan.deployed.ready, plan.cluster)
        yield from _kubernetes(plan)
        yield from _etcd(plan)
        yield from _quorum(plan)


def _role(change: Change) -> Iterator[Problem]:
    if change.deployed and (change.deployed.begun.pool is None) != change.master:
        yield Problem(
            change.key, "a node cannot change between master and worker. Give it a new name and address."
        )


def _identity(change: Change) -> Iterator[Problem]:
    if not change.machine:
        return
    now, wanted = change.machine.birth.identity, change.wanted.identity
    if wanted.group_generation > now.group_generation or wanted.node_generation > now.node_generation:
        return
    generations = [
        (change.group_key, now.group_generation, wanted.group_generation),
        (change.key, now.node_generation, wanted.node_generation),
    ]
    if lowered := [(key, was) for key, was, asked in generations if asked < was]:
        # Taking back a rebuild that never finished builds the node once more.
        if not (done := change.deployed and change.deployed.done):
            return
        if done.pool != change.wanted.pool:  # Raising the pool's generation would rebuild all its nodes.
            yield Problem(
                change.key,
                f"was built in {group_key(done.pool)} at a higher generation. "
                f"To rebuild it here, raise its generation to {now.node_generation + 1}.",
            )
            return
        for key, was in lowered:
            yield Problem(
                f"{key}.generation",
                f"is lower than {was}, which is built. Keep {was}, or raise it to rebuild.",
            )
    elif now.address != wanted.address:
        yield Problem(
            change.key,
            f"a VM keeps the address that it was built with ({now.address}). "
            f"To rebuild it at {wanted.address}, raise its generation to {now.node_generation + 1} as well.",
        )
    elif now.extra_adapters != wanted.extra_adapters:
        yield Problem(
            change.key,
            "a VM keeps the extra adapters and addresses that it was built with. "
            f"To rebuild it with these, raise its generation to {now.node_generation + 1}, or its group's.",
        )
    elif now.etcd_disk_gib != wanted.etcd_disk_gib:
        yield Problem(
            "controlPlane.etcdDiskGib",
            f"a master keeps the etcd disk that it was built with ({now.etcd_disk_gib or 'none'}). "
            "Raise controlPlane.generation as well, to rebuild the masters.",
        )
    elif now != wanted:
        yield Problem(
            "network.gateway" if now.gateway != wanted.gateway else "network.subnet",
            f"a VM keeps the gateway and prefix that it was built with ({now.gateway}, "
            f"/{now.prefix_length}). "
            f"Raise {change.group_key}.generation as well, to rebuild its nodes.",
        )


def _disk(change: Change) -> Iterator[Problem]:
    if not (machine := change.machine):
        return
    key, wanted = f"{change.group_key}.diskGib", change.wanted.size.disk_gib
    if wanted < machine.size.disk_gib:
        yield Problem(
            key,
            f"a disk cannot shrink from {machine.size.disk_gib} to {wanted} GiB, even in a rebuild. "
            f"Keep {machine.size.disk_gib}, or give the nodes new names and addresses.",
        )
    elif wanted > machine.size.disk_gib and machine.foreign_disks and not change.rebuilt:
        yield Problem(
            key,
            f"{change.name} holds disks that are not its own, and growing its disk would detach them. "
            "Drain it, run `pulumi refresh`, and try again.",
        )


def _addresses(plan: Plan) -> Iterator[Problem]:
    nodes = plan.deployed.nodes.items()
    held = {node.machine.address: name for name, node in nodes if node.machine}
    # etcd knows a member by its address, even once its VM is gone.
    held |= {node.begun.identity.address: name for name, node in plan.leaving.items() if not node.machine}
    for change in plan.changes.values():
        address = change.wanted.identity.address
        if not change.wanted.identity.dhcp and (holder := held.get(address, change.name)) != change.name:
            yield Problem(
                change.key,
                f"{address} belongs to {holder} until this update ends. Choose another address, "
                f"or free it in an update of its own. To rebuild {holder} in place, raise its generation.",
            )


def _fixed_settings(plan: Plan) -> Iterator[Problem]:
    was, wanted = plan.deployed.begun or plan.cluster, plan.cluster
    address_key = "controlPlane.virtualIp" if was.floating else "controlPlane.endpoint"
    for key, before, same in [
        ("network.podSubnet", was.pod_subnet, was.pod_subnet == wanted.pod_subnet),
        ("network.serviceSubnet", was.service_subnet, was.service_subnet == wanted.service_subnet),
        (
            address_key,
            was.api_address.removesuffix(":6443"),
            (was.api_address, was.floating) == (wanted.api_address, wanted.floating),
        ),
    ]:
        if not same:
            yield Problem(
                key,
                f"is fixed once a cluster exists. Set it back to {before}, "
                "or build a new cluster in a new stack.",
            )


def _kubernetes(plan: Plan) -> Iterator[Problem]:
    running = sorted({record.kubelet.version for record in plan.deployed.may_be_running}, key=numbers)
    wanted = plan.cluster.kubernetes
    if not running:
        return
    oldest, newest = running[0], running[-1]
    if numbers(wanted) < numbers(newest):
        yield Problem(
            "kubernetesVersion",
            f"{wanted} is a downgrade: nodes run {newest}, or have begun to. Use {newest} or later.",
        )
    elif minor(wanted) > minor(oldest) + 1:
        yield Problem(
            "kubernetesVersion",
            f"{wanted} skips a minor version, as nodes run {oldest}. Upgrade to 1.{minor(oldest) + 1} first.",
        )
    elif minor(wanted) > minor(oldest):
        yield from _new_masters_in_upgrade(plan)


def _new_masters_in_upgrade(plan: Plan) -> Iterator[Problem]:
    begun = plan.deployed.begun
    under_way = begun is not None and minor(begun.kubernetes) == minor(plan.cluster.kubernetes)
    added = [master for master in plan.masters if master.new]
    rebuilt = [master for master in plan.masters if master.rebuilt]
    if under_way and len(added) <= len(plan.leaving_masters):
        return  # A master that dies during an upgrade must stay replaceable, by generation or by name.
    for master in added + rebuilt:
        yield Problem(
            master.key,
            "a master cannot be added or rebuilt along with a minor upgrade. "
            "Make these two separate updates.",
        )


def _etcd(plan: Plan) -> Iterator[Problem]:
    wanted = plan.cluster.versions["etcd"]
    for running in sorted({record.etcd.version for record in plan.deployed.may_be_running if record.etcd}):
        steps = minor(wanted) - minor(running)
        stone = ETCD_STEPPING_STONES.get((3, minor(running)), running)
        if steps < 0:
            yield Problem(
                "versions.etcd", f"{wanted} cannot read the data of {running}. Use {running} or later."
            )
        elif steps > 1:
            yield Problem(
                "versions.etcd", f"{wanted} skips a minor version. Move to 3.{minor(running) + 1} first."
            )
        elif steps == 1 and numbers(running) < numbers(stone):
            yield Problem("versions.etcd", f"{running} cannot move straight to {wanted}. Set {stone} first.")


def _quorum(plan: Plan) -> Iterator[Problem]:
    nodes = plan.deployed.nodes.items()
    masters = {name: node for name, node in nodes if node.begun.pool is None}
    lost = sorted(name for name, node in masters.items() if not node.machine)
    if masters and len(lost) == len(masters) and not plan.recovering:
        yield Problem(
            "controlPlane.nodes",
            "every master's VM is gone, and the cluster had not yet come up. "
            "Destroy the stack and start again.",
        )
        return
    serving = any(node.done for node in masters.values())
    for master in plan.masters:
        if not (master.rebuilt and master.deployed and master.machine):
            continue
        # Leaving masters are no help, since they may be out of etcd already, or never have joined.
        if len(plan.masters) == 1 and (master.deployed.done or not serving):
            yield Problem(
                master.key,
                "rebuilding the only master would erase the cluster. Give it a new name and address instead: "
                "the new master then joins before the old one leaves.",
            )
        elif not serving and plan.recovering:
            yield Problem(
                master.key,
                "a master cannot be rebuilt in a recovery. Delete its VM and run `pulumi refresh` instead.",
            )
        elif not serving:
            yield Problem(
                master.key,
                "a master cannot be rebuilt before the cluster has first come up. "
                "Give it a new name and address instead, or destroy the stack and start again.",
            )
