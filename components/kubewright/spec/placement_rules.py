"""Checks of named machines, zones and placement, once their layers are put together."""

from collections import Counter
from collections.abc import Iterator
from ipaddress import IPv4Interface

from kubewright.problems import Problem
from kubewright.spec.layers import CATALOGUE, Settings, settings_of
from kubewright.spec.model import Spec, group_key
from kubewright.spec.network_rules import ranges
from kubewright.spec.placement import BUILT_IN, Placement, Shape, Zone

_MOST_ADAPTERS = 10  # vSphere's limit


def _shapes(spec: Spec) -> Iterator[tuple[str, Shape]]:
    for machine in filter(None, spec.named_machines or []):
        yield f"{CATALOGUE}: {machine.machine_name}", machine
    yield from ((group_key(pool), group) for pool, group in spec.groups())


def _in_use(spec: Spec) -> Iterator[tuple[str | None, Settings]]:
    """Each group's settings, once for each of its zones. Those of an unknown machine would mislead."""
    for pool, group in spec.groups():
        if "machine" in group.model_fields_set and group.machine not in machine_names(spec):
            continue
        pinned = [entry.zone for entry in (group.nodes or {}).values()]
        spread = (settings_of(spec, pool, group)["zones"] or [None]) if None in (pinned or [None]) else []
        for zone in dict.fromkeys([*spread, *filter(None, pinned)]):
            yield pool, settings_of(spec, pool, group, zone)


def machine_names(spec: Spec) -> list[str]:
    listed = (machine.machine_name for machine in spec.named_machines or [] if machine)
    return sorted({*BUILT_IN, *filter(None, listed)})


def machines_are_known(spec: Spec) -> Iterator[Problem]:
    if spec.named_machines is None:
        return
    listed = Counter(machine and machine.machine_name for machine in spec.named_machines)
    for name, count in listed.items():
        if name and count > 1:
            yield Problem(f"{CATALOGUE}: {name}", f"is there {count} times. Keep one, or rename the others.")
    names = machine_names(spec)
    for pool, group in spec.groups():
        if group.machine and group.machine not in names and None not in listed:
            yield Problem(
                f"{group_key(pool)}.machine",
                f"there is no {group.machine}. Add it to {CATALOGUE}, or choose from {', '.join(names)}.",
            )


def nothing_is_said_twice(spec: Spec) -> Iterator[Problem]:
    places: dict[str, Placement | Zone] = {"placement": spec.placement}
    places |= {f"zones.{name}": zone for name, zone in (spec.zones or {}).items()}
    for key, shape in _shapes(spec):
        places[f"{key}.placement"] = shape.placement
        if shape.template and shape.placement.template:
            yield Problem(f"{key}.template", "is set under placement too. Keep one.")
    for key, place in places.items():
        if place.datastore and place.datastore_cluster:
            yield Problem(f"{key}.datastoreCluster", "is set beside datastore. Keep one.")


def zones_are_known(spec: Spec) -> Iterator[Problem]:
    if spec.zones is None:
        return
    named = [(f"{node.key}.zone", node.entry.zone) for node in spec.nodes()]
    for pool, group in spec.groups():
        settings = settings_of(spec, pool, group)
        named += [(settings.keys["zones"], zone) for zone in settings["zones"] or []]
    for key, zone in named:
        if zone and zone not in spec.zones:
            yield Problem(key, f"there is no zone {zone}. Describe it under zones, with its computeCluster.")


def placement_is_complete(spec: Spec) -> Iterator[Problem]:
    if spec.placement.datacenter is None and len(spec.placement.model_fields_set) <= 1:
        return  # All of it is missing or unreadable, which is reported as such.
    if spec.zones is None or any(zones_are_known(spec)):
        return
    needed = {
        "computeCluster": {"compute_cluster"},
        "datastore": {"datastore", "datastore_cluster"},
        "template": {"template"},
    }
    for _, settings in _in_use(spec):
        for key, names in needed.items():
            if not names & settings.values.keys():
                yield Problem(f"placement.{key}", "is required, and missing or empty. Set it.")


def settings_fit_together(spec: Spec) -> Iterator[Problem]:
    for pool, settings in _in_use(spec):
        keys, memory = settings.keys, settings["memory_gib"]
        if pool is None and settings["cpus"] == 1:
            yield Problem(
                keys["cpus"], "is too small: a master runs etcd and the control plane. Use 2 or more."
            )
        if memory and (settings["memory_reservation_gib"] or 0) > memory:
            yield Problem(
                keys["memory_reservation_gib"],
                f"is more than the {memory} GiB of {group_key(pool)}. Use {memory} or less.",
            )
        if settings["linked_clone"] and settings["content_library"]:
            yield Problem(
                keys["linked_clone"],
                "an item of a content library can only be copied whole. Switch this off, "
                "or use a VM template.",
            )
        if settings["content_library"] and "firmware" not in settings.values:
            yield Problem(
                keys["content_library"],
                "an item's firmware cannot be looked up, and a VM with the wrong one does not boot. "
                "Set firmware beside this: bios, efi or efiSecureBoot.",
            )
        if settings["firmware"] and "content_library" not in settings.values:
            yield Problem(
                keys["firmware"], "is only for contentLibrary: a VM template has its own. Remove it."
            )
        extra = [name for name in settings["extra_port_groups"] or [] if name]
        if len({*extra, spec.network.port_group}) <= len(extra):
            yield Problem(keys["extra_port_groups"], "names one twice, or network.portGroup. List each once.")
        elif len(extra) >= _MOST_ADAPTERS:
            yield Problem(keys["extra_port_groups"], f"is too long. List up to {_MOST_ADAPTERS - 1}.")


def extra_addresses_fit(spec: Spec) -> Iterator[Problem]:
    owners: dict[tuple[str, str], str] = {}
    for node in spec.nodes():
        for port_group, text in (node.entry.extra_addresses or {}).items():
            key, address = f"{node.key}.extraAddresses.{port_group}", IPv4Interface(text)
            listed = settings_of(spec, node.pool, node.group).values.get("extra_port_groups", [])
            if listed is not None and port_group not in listed:
                yield Problem(key, "the node has no adapter there. Add it to placement.extraPortGroups.")
            if (owner := owners.setdefault((port_group, str(address.ip)), node.name)) != node.name:
                yield Problem(key, f"{address.ip} already belongs to node {owner}. Choose another.")
            for name, other in ranges(spec).items():
                if address.network.overlaps(other):
                    yield Problem(key, f"{address.network} overlaps {name}. Choose a range apart from it.")


RULES = [
    machines_are_known,
    nothing_is_said_twice,
    zones_are_known,
    placement_is_complete,
    settings_fit_together,
    extra_addresses_fit,
]
