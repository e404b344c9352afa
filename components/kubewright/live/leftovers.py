"""Removes folders and rules. Neither holds any data."""

from collections.abc import Collection
from typing import Any

from kubewright.live.failure import Failure
from kubewright.live.vcenter import Login, Session, connect, vim


def remove_folder(login: Login, datacenter_id: str, name: str) -> None:
    """One that is in the way of its own creation."""
    with connect(login) as session:
        if (folder := session.vm_folder(datacenter_id, name)) and not remove_if_empty(session, folder):
            raise Failure(
                f"vCenter has a folder {name} that is not empty, and that this stack's state does not list. "
                "If it holds this cluster, bring back the stack's state. If not, rename it."
            )


def remove_rule(login: Login, cluster_id: str, name: str, folder_ids: Collection[str]) -> None:
    """One that is in the way of its own creation, if all its VMs lie in the cluster's folders."""
    with connect(login) as session:
        cluster = session.object(vim.ClusterComputeResource, cluster_id)
        for rule in rules_named(session, cluster, name):
            parents = [session.get(vm, "parent") for vm in rule.vm]
            if not all(parent and parent._moId in folder_ids for parent in parents):
                raise Failure(f"vCenter has a rule {name} for VMs that are not this cluster's. Rename it.")
            drop_rule(session, cluster, rule)


def remove_if_empty(session: Session, folder: Any) -> bool:
    # vCenter deletes a folder with all that is in it, so a failed read must not pass for an empty list.
    if len(folder.childEntity):
        return False
    session.finish(folder.Destroy())
    return True


def rules_named(session: Session, cluster: Any, name: str) -> list[Any]:
    rules = getattr(session.get(cluster, "configurationEx"), "rule", [])
    return [
        rule for rule in rules if rule.name == name and isinstance(rule, vim.cluster.AntiAffinityRuleSpec)
    ]


def drop_rule(session: Session, cluster: Any, rule: Any) -> None:
    change = vim.cluster.RuleSpec(operation="remove", removeKey=rule.key)
    session.finish(cluster.ReconfigureEx(vim.cluster.ConfigSpecEx(rulesSpec=[change]), True))
