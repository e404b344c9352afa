"""The Kubernetes API through the pod's own kubectl, so that the stack's drains and waits work here too."""

import asyncio
import json
import logging
from contextlib import suppress
from datetime import UTC, datetime

from kubewright.live.api import Api
from kubewright.live.failure import Failure, Unreachable
from kubewright.live.ssh import Result
from kubewright.render.addons.machine_kinds import MACHINES, POOLS
from kubewright.render.addons.machine_rights import NAME, NAMESPACE
from kubewright.render.addons.objects import Object
from kubewright.render.node import MACHINE_LABEL
from kubewright_controller.ledger import Ledger
from kubewright_controller.objects import Machine, MachineStatus, Pool, PoolStatus, Sight, World

_log = logging.getLogger(NAME)
_LONGEST_EVENT = 1000


class Kube(Api):
    def __init__(self) -> None:
        """It needs no master."""

    async def kubectl(self, *args: str, seconds: float = 60, stdin: str = "") -> Result:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec("kubectl", *args, stdin=pipe, stdout=pipe, stderr=pipe)
        try:
            out, err = await asyncio.wait_for(process.communicate(stdin.encode()), seconds)
        except TimeoutError:
            raise Unreachable("The Kubernetes API does not answer in time.") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        return Result(process.returncode == 0, out.decode(), err.decode())

    async def output(self, *args: str, stdin: str = "") -> str:
        result = await self.kubectl(*args, stdin=stdin)
        if not result.ok:
            raise Failure(result.stderr.strip())
        return result.stdout

    async def create(self, item: Object) -> None:
        await self.output("create", "--validate=false", "--filename=-", stdin=json.dumps(item))

    async def own(self, kind: str, name: str) -> Object | None:
        """From the controller's namespace."""
        found: Object | None = await self._json("get", kind, name, "--ignore-not-found", "-n", NAMESPACE)
        return found

    async def world(self, sight: Sight) -> World:
        """As it is now. What the watches have seen may lack even the controller's own last write."""
        items = await self.items(f"{MACHINES},{POOLS},nodes")

        def of(kind: str) -> dict[str, Object]:
            return {item["metadata"]["name"]: item for item in items if item["kind"] == kind}

        machines = {name: Machine.model_validate(item) for name, item in of("Machine").items()}
        pools = {name: Pool.model_validate(item) for name, item in of("MachinePool").items()}
        return World(machines, pools, of("Node"), sight)

    async def replace(self, item: Machine | Pool, part: str, value: Object) -> None:
        """The whole `spec` or `status`, of this very object and no successor of its name."""
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": item.metadata.uid},
            {"op": "add", "path": f"/{part}", "value": value},
        ]
        kind, flags = (
            MACHINES if isinstance(item, Machine) else POOLS,
            ["--subresource=status"] * (part == "status"),
        )
        await self.output("patch", kind, item.name, *flags, "--type=json", "--patch", json.dumps(patch))

    async def publish(self, item: Machine | Pool, status: MachineStatus | PoolStatus) -> None:
        if status != item.status:
            await self.replace(item, "status", status.model_dump(mode="json", exclude_none=True))

    async def event(self, item: Machine | Pool, reason: str, message: str, *, warning: bool = False) -> None:
        """kopf's own would name a namespace for the object, and `kubectl describe` would not find them."""
        _log.log(
            logging.WARNING if warning else logging.INFO,
            "%s %s: %s: %s",
            item.kind,
            item.name,
            reason,
            message,
        )
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": f"{item.name}-", "namespace": "default"},
            "involvedObject": item.reference,
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message[-_LONGEST_EVENT:],
            "source": {"component": NAME},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        with suppress(Failure):
            await self.create(event)

    async def ledger(self, machine: Machine) -> Ledger | None:
        secret = await self.own("secret", _ledger_name(machine))
        return Ledger.unpacked(secret["data"]) if secret else None

    async def keep(self, machine: Machine, ledger: Ledger) -> None:
        metadata = {"name": _ledger_name(machine), "namespace": NAMESPACE}
        owned = {"labels": {MACHINE_LABEL: machine.name}, "ownerReferences": [machine.reference]}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata | owned, "data": ledger.packed()}
        flags = ["--server-side", "--force-conflicts", "--validate=false", "--filename=-"]
        await self.output("apply", *flags, stdin=json.dumps(secret))


def _ledger_name(machine: Machine) -> str:
    return f"{machine.name}.{machine.metadata.uid}"
