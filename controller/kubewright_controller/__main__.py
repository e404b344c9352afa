"""The controller's process. It ends when it loses its lease, and Kubernetes starts it again."""

import asyncio
import logging
import os
import sys
from pathlib import Path
from typing import Any

import kopf

from kubewright.live.failure import Failure
from kubewright.render.addons.machine_controller import HEALTH_PORT, SETTINGS
from kubewright.render.addons.machine_kinds import GROUP
from kubewright_controller.handlers import Shared
from kubewright_controller.kube import Kube
from kubewright_controller.lease import Lease
from kubewright_controller.objects import FINALIZER
from kubewright_controller.runs import Runs
from kubewright_controller.settings import Settings
from kubewright_controller.vcenter import VCenter
from kubewright_controller.work import Tools

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@kopf.on.login()
async def log_in(**_: Any) -> kopf.ConnectionInfo:
    """By address, where kopf's own would need the cluster's DNS. Called again when the token expires."""
    return kopf.ConnectionInfo(
        server=f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}",
        ca_path=str(_ACCOUNT / "ca.crt"),
        token=(_ACCOUNT / "token").read_text(),
    )


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    settings.persistence.finalizer = FINALIZER
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage(prefix=f"kopf.{GROUP}")
    settings.persistence.diffbase_storage = kopf.AnnotationsDiffBaseStorage(prefix=f"kopf.{GROUP}")
    settings.watching.connect_timeout = settings.networking.connect_timeout = 10
    return settings


async def main() -> None:
    settings, kube = Settings.read(Path(SETTINGS)), Kube()
    lease, lost = Lease(kube, os.environ["POD_NAME"]), asyncio.Event()
    await lease.take()
    holding = asyncio.create_task(lease.hold())
    holding.add_done_callback(lambda _: lost.set())
    await kopf.operator(
        settings=_kopf_settings(),
        memo=Shared(Tools(settings, kube, VCenter(settings), Runs())),
        standalone=True,
        clusterwide=True,
        liveness_endpoint=f"http://0.0.0.0:{HEALTH_PORT}/healthz",
        stop_flag=lost,
    )
    if lost.is_set():
        raise Failure("The lease is lost, the cluster was restored, or its API has not answered for long.")
    holding.cancel()
    await lease.release()


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for chatty in ("kopf.objects", "aiohttp.access", "asyncssh"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    try:
        asyncio.run(main())
    except Failure as failure:
        sys.exit(str(failure))
