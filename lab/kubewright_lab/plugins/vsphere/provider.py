"""The engine's calls, answered the way Pulumi's Terraform bridge answers them.

A diff compares the inputs with the last state read from vCenter, not with the last inputs. Secrets are
left to the engine, which marks an output when the input of the same name is secret.
"""

import os
from typing import Any

from google.protobuf.empty_pb2 import Empty
from pulumi.runtime import proto

from kubewright_lab.plugins import schema
from kubewright_lab.plugins.plugin import (
    Plugin,
    PluginError,
    UnimplementedError,
    check_response,
    diff_response,
)
from kubewright_lab.plugins.schema import Field
from kubewright_lab.plugins.values import (
    UNKNOWN,
    Properties,
    decode,
    differences,
    encode,
    keep_old,
    reveal,
    steps,
)
from kubewright_lab.plugins.vsphere.anti_affinity_rule import AntiAffinityRule
from kubewright_lab.plugins.vsphere.folder import Folder
from kubewright_lab.plugins.vsphere.lookups import LOOKUPS
from kubewright_lab.plugins.vsphere.resource import Resource
from kubewright_lab.plugins.vsphere.vcenter import VCenter, failing_as
from kubewright_lab.plugins.vsphere.virtual_machine import VirtualMachine

RESOURCES: dict[str, type[Resource]] = {
    "Folder": Folder,
    "VirtualMachine": VirtualMachine,
    "ComputeClusterVmAntiAffinityRule": AntiAffinityRule,
}
CONFIG = {
    "vsphereServer": Field(str, os.environ.get("VSPHERE_SERVER"), required=True),
    "user": Field(str, os.environ.get("VSPHERE_USER"), required=True),
    "password": Field(str, os.environ.get("VSPHERE_PASSWORD"), required=True),
    "allowUnverifiedSsl": Field(object, os.environ.get("VSPHERE_ALLOW_UNVERIFIED_SSL", False)),
    "version": Field(str),
}


class Provider(Plugin):
    def Configure(self, request: proto.ConfigureRequest) -> proto.ConfigureResponse:
        config = _checked(CONFIG, reveal(decode(request.args)))
        verify = str(config["allowUnverifiedSsl"]).lower() not in ("true", "1")
        with failing_as("error setting up new vSphere SOAP client"):
            self.vcenter = VCenter(config["vsphereServer"], config["user"], config["password"], verify=verify)
        return proto.ConfigureResponse(supportsPreview=True)

    def Invoke(self, request: proto.InvokeRequest) -> proto.InvokeResponse:
        fields, look_up = _implementation(LOOKUPS, request.tok)
        arguments = _checked(fields, decode(request.args))
        with failing_as(f"invoking {request.tok}"):
            return proto.InvokeResponse(**{"return": encode(arguments | look_up(self.vcenter, arguments))})

    def Check(self, request: proto.CheckRequest) -> proto.CheckResponse:
        return check_response(self._resource(request.type).fields, request)

    def Diff(self, request: proto.DiffRequest) -> proto.DiffResponse:
        resource = self._resource(request.type)
        with failing_as(f"diffing {request.urn}"):
            state, planned = _plan_change(resource, request)
        response = diff_response(differences(state, planned), resource.replacing)
        # Two resources cannot share a name that the program chose.
        response.deleteBeforeReplace = bool(response.replaces) and "name" in planned
        return response

    def Create(self, request: proto.CreateRequest) -> proto.CreateResponse:
        resource = self._resource(request.type)
        with failing_as(f"creating {request.urn}"):
            planned = resource.plan(None, decode(request.properties))
            if request.preview:
                return proto.CreateResponse(
                    properties=encode(dict.fromkeys(resource.computed, UNKNOWN) | planned)
                )
            resource_id = resource.create(planned)
            return proto.CreateResponse(id=resource_id, properties=_read_back(resource, resource_id, planned))

    def Update(self, request: proto.UpdateRequest) -> proto.UpdateResponse:
        resource = self._resource(request.type)
        with failing_as(f"updating {request.urn}"):
            state, planned = _plan_change(resource, request)
            if request.preview:
                return proto.UpdateResponse(properties=encode(planned))
            resource.update(request.id, state, planned)
            return proto.UpdateResponse(properties=_read_back(resource, request.id, planned))

    def Read(self, request: proto.ReadRequest) -> proto.ReadResponse:
        resource = self._resource(request.type)
        state, inputs = decode(request.properties), decode(request.inputs)
        if not inputs:
            raise UnimplementedError("importing a resource")
        with failing_as(f"refreshing {request.urn}"):
            live = resource.read(request.id, state)
        if live is None:
            return proto.ReadResponse()
        drifted = {key: value for key, value in live.items() if key in inputs and value != state.get(key)}
        return proto.ReadResponse(
            id=request.id, properties=encode(state | live), inputs=encode(inputs | drifted)
        )

    def Delete(self, request: proto.DeleteRequest) -> Empty:
        with failing_as(f"deleting {request.urn}"):
            self._resource(request.type).delete(request.id)
        return Empty()

    def _resource(self, token: str) -> Resource:
        kind: type[Resource] = _implementation(RESOURCES, token)
        return kind(self.vcenter)


def _implementation(table: dict[str, Any], token: str) -> Any:
    try:
        return table[token.rpartition(":")[2]]
    except KeyError:
        raise UnimplementedError(token) from None


def _checked(fields: schema.Fields, values: Properties) -> Any:
    checked, problems = schema.check(fields, values)
    if problems:
        raise PluginError("\n".join(reason for _, reason in problems))
    return checked


def _plan_change(
    resource: Resource, request: proto.DiffRequest | proto.UpdateRequest
) -> tuple[Properties, Properties]:
    """The state now, and the state that the request asks for."""
    state, inputs = decode(request.olds), decode(request.news)
    for path in request.ignoreChanges:
        if path == "clone":  # The released plugin can then show a diff for ever.
            raise UnimplementedError("ignoring all of 'clone'")
        inputs = keep_old(state, inputs, steps(path))
    return state, {key: state[key] for key in resource.computed if key in state} | resource.plan(
        state, inputs
    )


def _read_back(resource: Resource, resource_id: str, planned: Properties) -> Any:
    live = resource.read(resource_id, planned)
    if live is None:
        raise PluginError("the resource vanished while it was being changed")
    return encode(planned | live)
