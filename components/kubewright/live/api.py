"""The Kubernetes API, through kubectl on a master whose own API server is ready."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from kubewright.live.failure import Failure, attempts
from kubewright.live.masters import AnyMaster
from kubewright.live.ssh import Host, Result, Ssh
from kubewright.render.addons.objects import NAMESPACE, Object

_SERVER = "https://127.0.0.1:6443"
_KUBECTL = ["/usr/local/bin/kubectl", "--kubeconfig=/etc/kubernetes/super-admin.conf", f"--server={_SERVER}"]
_PROBE = ["curl", "-fsS", "-m", "4", "--cacert", "/etc/kubernetes/pki/ca.crt", f"{_SERVER}/readyz"]


class Api:
    def __init__(self, ssh: Ssh, hosts: Sequence[Host]) -> None:
        self.masters = AnyMaster(ssh, hosts, _PROBE, "no master's API server is ready.")

    async def kubectl(self, *args: str, seconds: float = 60) -> Result:
        return await self.masters.run([*_KUBECTL, *args], seconds=seconds)

    async def output(self, *args: str, stdin: str = "") -> str:
        """Raises Failure."""
        return await self.masters.output([*_KUBECTL, *args], stdin)

    async def get(self, kind: str, name: str) -> Object | None:
        found: Object | None = await self._json("get", kind, name, "--ignore-not-found", "-n", NAMESPACE)
        return found

    async def items(self, kinds: str, *args: str) -> list[Object]:
        return list((await self._json("get", kinds, *args))["items"])

    async def delete(self, kind: str, *which: str) -> None:
        await self.output("delete", kind, *which, "-n", NAMESPACE, "--ignore-not-found", "--wait=false")

    async def update(self, kind: str, name: str, patch_for: Callable[[Object], Object | None]) -> None:
        """Applies a merge patch made from the object as it is, and again if somebody else wrote meanwhile."""
        async for _ in attempts(60):
            if not (current := await self.get(kind, name)) or not (patch := patch_for(current)):
                return
            patch.setdefault("metadata", {})["resourceVersion"] = current["metadata"]["resourceVersion"]
            result = await self.kubectl(
                "patch", kind, name, "-n", NAMESPACE, "--type=merge", "-p", json.dumps(patch)
            )
            if result.ok:
                return
            if "(Conflict)" not in result.stderr:
                break
        raise Failure(f"cannot update {kind} {name}: {result.stderr.strip()}")

    async def _json(self, *args: str) -> Any:
        return json.loads(await self.output(*args, "-o", "json") or "null")


def annotations(item: Object) -> dict[str, str]:
    return dict(item["metadata"].get("annotations", {}))


def ready_condition(item: Object) -> Object:
    """Of a Node or a Pod."""
    return next((c for c in item.get("status", {}).get("conditions", []) if c["type"] == "Ready"), {})


def is_ready(item: Object) -> bool:
    return ready_condition(item).get("status") == "True"
