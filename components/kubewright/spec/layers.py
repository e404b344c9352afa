"""A node's settings, in layers: built in, the cluster's placement, a named machine, and its group on top."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic.alias_generators import to_camel

from kubewright.spec.model import Group, Spec, group_key
from kubewright.spec.placement import BUILT_IN, MASTER, NODE, Placement, Shape, Zone
from kubewright.spec.section import Section

CATALOGUE = "vsphere_named_machines.yaml"

_SIZES = ("template", "cpus", "memory_gib", "disk_gib", "etcd_disk_gib")
# A layer that sets the first does not inherit the others, which went with the value that it replaces.
_REPLACES = {
    "compute_cluster": ("resource_pool", "zones"),
    "datastore": ("datastore_cluster",),
    "datastore_cluster": ("datastore",),
    "template": ("content_library", "firmware"),
}


@dataclass
class Settings:
    """By field name. In a spec that was salvaged, a value that could not be read is there as None."""

    machine_name: str
    values: dict[str, Any]
    keys: dict[str, str] = field(default_factory=dict)  # The config key that gave each value.

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name)

    def lay(self, given: dict[str, tuple[str, Any]]) -> None:
        for name in given:
            for replaced in _REPLACES.get(name, ()):
                self.values.pop(replaced, None)
        for name, (key, value) in given.items():
            if name == "tags" and value:  # A layer replaces only the categories that it names.
                own = {_category(tag) for tag in value}
                value = [tag for tag in self["tags"] or [] if _category(tag) not in own] + value
            self.values[name], self.keys[name] = value, key


def _category(tag: str | None) -> str:
    return (tag or "").partition("/")[0]


def _given(key: str, section: Section, names: Any) -> dict[str, tuple[str, Any]]:
    found = section.model_fields_set & {*names}
    return {name: (f"{key}.{to_camel(name)}", getattr(section, name)) for name in found}


def _of_shape(key: str, shape: Shape) -> dict[str, tuple[str, Any]]:
    placement = _given(f"{key}.placement", shape.placement, Placement.model_fields)
    return placement | _given(key, shape, _SIZES)


def _layers(spec: Spec, machine_name: str, key: str, group: Shape) -> Iterator[dict[str, tuple[str, Any]]]:
    yield _given("placement", spec.placement, Placement.model_fields)
    for machine in spec.named_machines or []:
        if machine and machine.machine_name == machine_name:
            yield _of_shape(f"{CATALOGUE}: {machine_name}", machine)
    yield _of_shape(key, group)


def settings_of(spec: Spec, pool: str | None, group: Group, zone: str | None = None) -> Settings:
    """A zone lies on the layer that lists the zones, so that a pool can still choose its own datastore."""
    standard = MASTER if pool is None else NODE
    name, key = group.machine or standard, group_key(pool)
    sizes = BUILT_IN.get(name, BUILT_IN[standard])
    settings = Settings(name, dict(sizes), {size: f"{key}.{to_camel(size)}" for size in sizes})
    layers = list(_layers(spec, name, key, group))
    for layer in layers:
        settings.lay(layer)
    if zone in (spec.zones or {}):
        place = max((n for n, layer in enumerate(layers) if "zones" in layer), default=len(layers))
        zones = settings["zones"]
        later = layers[place + 1 :] if zones else []
        for layer in [_given(f"zones.{zone}", spec.zones[zone], Zone.model_fields), *later]:
            settings.lay(layer)
        settings.values["zones"] = zones
    return settings


def with_sizes(spec: Spec) -> Spec:
    """Each group states the sizes that it would take from the layers below it."""
    groups = {}
    for pool, group in spec.groups():
        settings = settings_of(spec, pool, group)
        groups[pool] = group.model_copy(update={size: settings[size] for size in BUILT_IN[NODE]})
    return spec.model_copy(update={"control_plane": groups.pop(None), "worker_pools": groups})
