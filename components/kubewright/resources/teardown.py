"""The local step that clears vCenter in a destroy, in place of the vSphere provider.

That provider deletes a volume's disk that the state does not list, and fails on a listed one that has moved,
a VM that is gone or a folder that is not empty. The step precedes every VM, so it covers a failed update too.
"""

import json
import secrets
from collections.abc import Sequence
from typing import Any

import pulumi
from pulumi_command import local

from kubewright.resources.base import Context, secret
from kubewright.resources.login import settings_of

# The program's own Python would be a path on one operator's machine, so the step looks for one when it runs.
_DELETE = """\
for python in "$PULUMI_PYTHON_CMD" "$PULUMI_RUNTIME_VIRTUALENV/bin/python" .venv/bin/python python3; do
  "$python" -P -c 'import kubewright' </dev/null 2>/dev/null && exec "$python" -P -m kubewright.live.teardown
done
echo 'No Python here has Kubewright. Install it, or set PULUMI_PYTHON_CMD, and destroy again.' >&2; exit 1"""


def _name(context: Context) -> str:
    return f"{context.name}/teardown"


def stored_estate(context: Context) -> dict[str, Any]:
    """What the last update told the step. Empty before the first."""
    stdin = context.state.outputs(_name(context)).get("stdin")
    return dict(json.loads(stdin)["estate"]) if stdin else {}


class Teardown:
    """VMs and rules are `deleted_with` the step. Folders come before it, so they are with its parent."""

    def __init__(
        self,
        context: Context,
        parent: pulumi.Resource,
        datacenter_id: str,
        folders: Sequence[pulumi.CustomResource],
        rule: str,
    ) -> None:
        name, stored = _name(context), stored_estate(context)
        self.owner: str = stored.get("owner") or secrets.token_hex(8)  # for the VMs' marks
        # None is forgotten, since an update that fails leaves VMs in a folder that they were to leave.
        folder_ids = pulumi.Output.all(*stored.get("folder_ids", []), *(folder.id for folder in folders))
        estate = {
            "owner": self.owner,
            "name": context.plan.cluster.name,
            "datacenter_id": datacenter_id,
            "folder_ids": folder_ids.apply(lambda ids: sorted({*ids})),
            "rule": rule,
        }
        given = pulumi.Output.json_dumps({"vsphere": settings_of(parent), "estate": estate}, sort_keys=True)

        def refuse(_: pulumi.ResourceHookArgs) -> None:
            raise pulumi.RunError(f"To replace {name} would delete every VM. Leave it out of --replace.")

        guard = pulumi.ResourceHookBinding(
            before_create=[pulumi.ResourceHook(name, refuse)] if stored else []
        )
        # No input here replaces it, and with no `create` a changed input starts no process.
        self.step = local.Command(
            name,
            delete=_DELETE,
            stdin=secret(given),
            add_previous_output_in_env=False,
            opts=pulumi.ResourceOptions(parent=parent, depends_on=list(folders), hooks=guard),
        )
