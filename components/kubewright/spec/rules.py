"""Checks that look at more than one value, and the warnings."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date

from kubewright.problems import Problem
from kubewright.spec import (
    access_rules,
    inside_rules,
    machine_controller_rules,
    network_rules,
    placement_rules,
    versions,
)
from kubewright.spec.fields import DNS_LABEL
from kubewright.spec.model import Group, Spec, group_key
from kubewright.spec.versions import minor, numbers

MAX_NODES = 1000
MAX_MASTERS = 7
LONGEST_NODE_NAME = 64 - len("system:node:")


def names_are_valid(spec: Spec) -> Iterator[Problem]:
    names = [(group_key(pool), pool) for pool, _ in spec.groups() if pool is not None]
    for key, name in names + [(node.key, node.name) for node in spec.nodes()]:
        if not re.fullmatch(DNS_LABEL, name):
            yield Problem(
                key,
                "Kubernetes would reject or change this name. "
                "Use up to 63 lower-case letters, digits and inner hyphens.",
            )
        elif name == "localhost":
            yield Problem(key, "every machine calls itself by this name. Choose another.")
        elif name.isdigit():
            yield Problem(key, "YAML and resolvers take this name for a number. Begin it with a letter.")


def node_names_fit_a_certificate(spec: Spec) -> Iterator[Problem]:
    for node in spec.nodes():
        if LONGEST_NODE_NAME < len(node.name) < 64:
            yield Problem(
                node.key, f"is too long for a certificate. Use up to {LONGEST_NODE_NAME} characters."
            )


def names_are_unique(spec: Spec) -> Iterator[Problem]:
    seen: dict[str, str] = {}
    for node in spec.nodes():
        if seen.setdefault(node.name, node.group_key) != node.group_key:
            yield Problem(node.key, f"{seen[node.name]} has a node of this name too. Rename one of them.")


def counts_are_supported(spec: Spec) -> Iterator[Problem]:
    masters = spec.control_plane.nodes
    if masters is not None and not 1 <= len(masters) <= MAX_MASTERS:
        yield Problem(
            "controlPlane.nodes", f"has {len(masters)} masters. List 1 to {MAX_MASTERS}, as NAME: ADDRESS."
        )
    if (count := sum(1 for _ in spec.nodes())) > MAX_NODES:
        yield Problem("workerPools", f"the cluster has {count} nodes. Keep it to {MAX_NODES}.")


def api_has_one_address(spec: Spec) -> Iterator[Problem]:
    given = spec.control_plane.model_fields_set & {"virtual_ip", "endpoint"}
    both = spec.control_plane.virtual_ip and spec.control_plane.endpoint
    if both or not given:
        yield Problem(
            "controlPlane.virtualIp",
            f"the API needs one address, and has {len(given)}. Set virtualIp to an unused address, "
            "or else endpoint to a load balancer of your own.",
        )


def _supported_minor(spec: Spec) -> int | None:
    version = spec.kubernetes_version or ""
    return minor(version) if version.startswith("v1.") and minor(version) in versions.END_OF_LIFE else None


def kubernetes_is_supported(spec: Spec) -> Iterator[Problem]:
    if spec.kubernetes_version and not _supported_minor(spec):
        yield Problem(
            "kubernetesVersion",
            f"{spec.kubernetes_version} is not supported. "
            f"Choose one from 1.{min(versions.END_OF_LIFE)} to 1.{max(versions.END_OF_LIFE)}.",
        )


def etcd_can_work(spec: Spec) -> Iterator[Problem]:
    if (etcd := spec.versions.etcd) and not numbers(versions.ETCD_FLOOR) <= numbers(etcd) < (4,):
        yield Problem(
            "versions.etcd", f"{etcd} cannot serve Kubernetes. Use {versions.ETCD_FLOOR} or a later v3."
        )


def containerd_can_work(spec: Spec) -> Iterator[Problem]:
    floor = versions.CONTAINERD_FLOOR.get(_supported_minor(spec) or 0)
    if floor and (containerd := spec.versions.containerd) and numbers(containerd) < numbers(floor):
        yield Problem(
            "versions.containerd",
            f"{containerd} is too old for Kubernetes {spec.kubernetes_version}. Use {floor} or later.",
        )


def restic_can_work(spec: Spec) -> Iterator[Problem]:
    if (restic := spec.versions.restic) and numbers(restic) < numbers(versions.RESTIC_FLOOR):
        yield Problem("versions.restic", f"{restic} is too old. Use {versions.RESTIC_FLOOR} or later.")


def taints_are_unique(spec: Spec) -> Iterator[Problem]:
    for pool, group in spec.groups():
        taints = Counter(re.sub("=.*:", ":", taint) for taint in group.taints or [] if taint)
        for taint, count in taints.items():
            if count > 1:
                yield Problem(f"{group_key(pool)}.taints", f"{taint} is there {count} times. Keep one.")


def dns_can_run(spec: Spec) -> Iterator[Problem]:
    """Otherwise the update would wait for CoreDNS in vain, once every machine was built."""
    if not spec.addons.kube_dns or spec.worker_pools is None:
        return
    groups = [group for _, group in spec.groups() if group.nodes != {}]
    if groups and all(_repels_pods(group) for group in groups):
        yield Problem(
            "addons.kubeDns",
            "every node has a taint that keeps CoreDNS away. "
            "Leave the masters or one pool without such taints, or switch this off.",
        )


def s3_is_complete(spec: Spec) -> Iterator[Problem]:
    s3 = spec.backup.s3
    if not any(s3.model_dump(exclude_defaults=True).values()):
        return
    yield from access_rules.needed(spec, ["backupSecretKey", "backupPassphrase"], "backup.s3")
    for key, field in {"url": "url", "accessKeyId": "access_key_id"}.items():
        if field not in s3.model_fields_set:
            yield Problem(f"backup.s3.{key}", "is required for backups to S3. Set it.")


def _repels_pods(group: Group) -> bool:
    return any(taint.endswith((":NoSchedule", ":NoExecute")) for taint in group.taints or [] if taint)


RULES = [
    names_are_valid,
    node_names_fit_a_certificate,
    names_are_unique,
    counts_are_supported,
    api_has_one_address,
    kubernetes_is_supported,
    etcd_can_work,
    containerd_can_work,
    restic_can_work,
    taints_are_unique,
    dns_can_run,
    s3_is_complete,
    *network_rules.RULES,
    *placement_rules.RULES,
    *access_rules.RULES,
    *inside_rules.RULES,
    *machine_controller_rules.RULES,
]


def warnings(spec: Spec, today: date) -> Iterator[Problem]:
    yield from inside_rules.warnings(spec)
    wanted = minor(spec.kubernetes_version)
    if (end := versions.END_OF_LIFE[wanted]) < today:
        yield Problem(
            "kubernetesVersion", f"upstream ended 1.{wanted} on {end}, so it gets no security fixes. Upgrade."
        )
    if (masters := len(spec.control_plane.nodes)) % 2 == 0:
        yield Problem(
            "controlPlane.nodes",
            f"{masters} masters survive no more failures than {masters - 1}. Use an odd number.",
        )
    for name, entry in spec.control_plane.nodes.items():
        if masters > 1 and str(entry.address) == spec.api_host:
            yield Problem(
                "controlPlane.endpoint",
                f"is the address of {name}, so the API is away whenever {name} is. "
                "For a new cluster, use virtualIp or a load balancer.",
            )
