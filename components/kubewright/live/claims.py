"""The volumes of vSphere's CSI driver."""

from kubewright.live.api import Api
from kubewright.live.failure import Failure
from kubewright.plan.words import listed
from kubewright.render.addons.csi_pods import DRIVER


async def require_none(api: Api) -> None:
    """Without the driver they could be neither mounted nor detached, and no drain would end."""
    volumes = await api.items("persistentvolumes")
    if left := [v["metadata"]["name"] for v in volumes if v["spec"].get("csi", {}).get("driver") == DRIVER]:
        raise Failure(
            f"addons.vsphereCsi: the PersistentVolumes {listed(left)} need the driver. "
            "Delete them and their claims first, or leave it on."
        )
