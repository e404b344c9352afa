"""Removes a folder or a rule that is in the way of its own creation. Neither holds any data."""

from kubewright.live.failure import Failure
from kubewright.live.vcenter import Login, connect, vim


def remove_folder(login: Login, datacenter_id: str, name: str) -> None:
    with connect(login) as session:
        if not (folder := session.vm_folder(datacenter_id, name)):
            return
        # vCenter deletes a folder with all that is in it, so a failed read must not pass for an empty list.
        if len(folder.childEntity):
            raise Failure(
                f"vCenter has a folder {name} that is not empty, and that this stack's state does not list. "
                "If it holds this cluster, bring back the stack's state. If not, rename it."
            )
        session.finish(folder.Destroy())


def remove_rule(login: Login, cluster_id: str, name: str) -> None:
    with connect(login) as session:
        cluster = session.object(vim.ClusterComputeResource, cluster_id)
        for rule in session.get(cluster, "configurationEx").rule:
            if rule.name == name and isinstance(rule, vim.cluster.AntiAffinityRuleSpec):
                change = vim.cluster.RuleSpec(operation="remove", removeKey=rule.key)
                session.finish(cluster.ReconfigureEx(vim.cluster.ConfigSpecEx(rulesSpec=[change]), True))
