"""Which updates concern the machine controller's workers."""

from kubewright import rotation
from kubewright.plan.model import Plan
from kubewright.rotation import Kind, Progress
from kubewright.spec.machine_controller import ADDON
from kubewright.spec.versions import minor


def keys_of_machines(keys: Progress) -> dict[str, int]:
    """The rotations that reach a Machine. It has SSH keys of its own."""
    return rotation.only(keys, Kind.CA, Kind.SERVICE_ACCOUNT)


def keys_to_await(plan: Plan) -> dict[str, int] | None:
    """Each phase of a rotation relies on every node having finished the one before."""
    was = plan.deployed.begun
    if plan.founding or not (was and ADDON in was.addons):
        return None
    return keys if (keys := keys_of_machines(was.keys)) != keys_of_machines(plan.cluster.keys) else None


def is_at_stake(plan: Plan) -> bool:
    """Whether the update could collide with a Machine, or leave one behind."""
    begun, ready = plan.deployed.begun, plan.deployed.ready
    if plan.founding or not any(record and ADDON in record.addons for record in (begun, ready)):
        return False
    assert begun
    if ADDON not in plan.cluster.addons:
        return True
    joins = any(node.new or (node.rebuilt and not node.master) for node in plan.changes.values())
    return not plan.recovering and (joins or minor(begun.kubernetes) != minor(plan.cluster.kubernetes))
