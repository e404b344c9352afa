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


def leaves_folder(plan: Plan) -> bool:
    """Whether the masters may go without their folder, which holds the Machines.

    If one folder is given up and one is needed, it is moved with all that it holds.
    """
    home = plan.masters[0].wanted.location.folder
    had, wanted = plan.deployed.folders, plan.folders
    homes = {record.location.folder for record in plan.deployed.may_be_running if record.pool is None}
    left = (homes & had) - {home}
    return bool(left) and not (had - wanted == left and wanted - had == {home})


def is_at_stake(plan: Plan) -> bool:
    """Whether the update could collide with a Machine, or leave one behind."""
    begun, ready = plan.deployed.begun, plan.deployed.ready
    if plan.founding or not any(record and ADDON in record.addons for record in (begun, ready)):
        return False
    assert begun
    if ADDON not in plan.cluster.addons:
        return True
    joins = any(node.new or (node.rebuilt and not node.master) for node in plan.changes.values())
    upgrades = minor(begun.kubernetes) != minor(plan.cluster.kubernetes)
    return not plan.recovering and (joins or upgrades or leaves_folder(plan))
