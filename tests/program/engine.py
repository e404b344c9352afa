"""Runs the program against a mock of Pulumi's engine, which keeps every request and runs no hook."""

import asyncio
import base64
import contextvars
import io
import json
import os
import tarfile
from dataclasses import dataclass
from unittest.mock import patch

import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi.runtime import mocks, rpc, stack
from pulumi.runtime.proto import resource_pb2

from kubewright import Cluster, ClusterArgs

VM = "vsphere:index/virtualMachine:VirtualMachine"
COMMAND = "command:remote:Command"
LEASE = "198.51.100.201"
TEMPLATE = {
    "guestId": "debian12_64Guest",
    "firmware": "efi",
    "scsiType": "pvscsi",
    "networkInterfaceTypes": ["vmxnet3"],
    "disks": [{"size": 30, "thinProvisioned": True, "eagerlyScrub": False}],
}


def is_secret(value):
    return isinstance(value, dict) and value.get(rpc._special_sig_key) == rpc._special_secret_sig


def without_secrets(value, replacement):
    if is_secret(value):
        return replacement(value["value"])
    if isinstance(value, dict):
        return {key: without_secrets(item, replacement) for key, item in value.items()}
    return [without_secrets(item, replacement) for item in value] if isinstance(value, list) else value


def unwrapped(value):
    return without_secrets(value, unwrapped)


@dataclass
class Resource:
    urn: str
    request: resource_pb2.RegisterResourceRequest
    marked: dict  # the inputs, with their secrets wrapped
    outputs: dict

    @property
    def inputs(self):
        return unwrapped(self.marked)

    @property
    def job(self):
        """A step's files, by name."""
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(self.inputs["stdin"]))) as tar:
            return {member.name: tar.extractfile(member).read().decode() for member in tar}


class Run(mocks.MockMonitor):
    def __init__(self, after, missing):
        super().__init__(None)
        self._state, self._missing, self.by_urn = after.by_urn if after else {}, missing, {}

    def __getitem__(self, name):
        (found,) = [resource for resource in self.by_urn.values() if resource.request.name == name]
        return found

    def of_type(self, token):
        return {r.request.name: r for r in self.by_urn.values() if r.request.type == token}

    def waits_for(self, name):
        """The names of all that a resource waits for, directly or not."""
        found, pending = set(), list(self[name].request.dependencies)
        while pending:
            if (urn := pending.pop()) not in found:
                found.add(urn)
                pending += self.by_urn[urn].request.dependencies
        return {self.by_urn[urn].request.name for urn in found}

    def export(self):
        """As `pulumi stack export --show-secrets` prints it."""

        def shown(value):
            return {rpc._special_sig_key: rpc._special_secret_sig, "plaintext": json.dumps(value)}

        resources = [
            {"urn": urn, "type": r.request.type, "outputs": r.outputs | without_secrets(r.marked, shown)}
            for urn, r in self.by_urn.items()
        ]
        return json.dumps({"version": 3, "deployment": {"resources": resources}})

    def make_urn(self, parent, type_, name):
        """With the whole chain of parents, as the real engine has it."""
        parents = parent.split("::")[2].removeprefix("pulumi:pulumi:Stack") if parent else ""
        chain = "$".join(filter(None, [parents, type_]))
        return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{chain}::{name}"

    def RegisterResource(self, request):
        urn = self.make_urn(request.parent, request.type, request.name)
        assert urn not in self.by_urn, f"duplicate {urn}"
        marked = MessageToDict(request.object)
        outputs, identifier = dict(marked), f"{request.name}#{marked.get('replaceTrigger', '')}"
        if request.type == VM:
            outputs |= {"moid": identifier, "uuid": identifier}
            outputs["guestIpAddresses"] = [LEASE] if marked["waitForGuestNetTimeout"] else []
        self.by_urn[urn] = Resource(urn, request, marked, unwrapped(outputs))
        response = resource_pb2.RegisterResourceResponse(urn=urn, id=identifier * request.custom)
        response.object.update(outputs)
        return response

    def Invoke(self, request):
        response, name = resource_pb2.ResourceInvokeResponse(), MessageToDict(request.args).get("name")
        if request.tok == "pulumi:pulumi:readStackResourceOutputs":
            known = {urn: {"type": r.request.type, "outputs": r.outputs} for urn, r in self._state.items()}
            getattr(response, "return").update({"outputs": known})
        elif name in self._missing:
            response.failures.add(reason=f"{name} not found")
        else:
            more = TEMPLATE if request.tok.endswith("getVirtualMachine") else {"resourcePoolId": "pool"}
            getattr(response, "return").update({"id": f"id-of-{name}", **more})
        return response


def differences(before, after):
    """The names of the resources in which the engine would see a change."""

    def compared(resource):
        return {key: value for key, value in resource.inputs.items() if key not in ignored}

    changed = set()
    for urn in before.by_urn.keys() | after.by_urn.keys():
        old, new = before.by_urn.get(urn), after.by_urn.get(urn)
        ignored = new.request.ignoreChanges if new else []
        if not (old and new) or compared(old) != compared(new):
            changed.add(urn.rpartition("::")[2].removeprefix("k8s/"))
    return changed


def run(settings, *, after=None, stack_name="test", clusters=("k8s",), missing=(), request=None):
    """`after` is the run whose outputs make up the state, and `missing` are names that vCenter lacks."""
    monitor = Run(after, missing)

    def program():
        for name in clusters:
            Cluster(name, ClusterArgs(settings))

    def in_own_loop():
        with asyncio.Runner() as runner:
            runner.get_loop()
            mocks.set_mocks(None, "kubewright", stack_name, False, monitor=monitor, organization="org")
            runner.run(stack.run_pulumi_func(program), context=contextvars.copy_context())

    with patch.dict(os.environ, request.environment() if request else {}):
        contextvars.Context().run(in_own_loop)
    return monitor
