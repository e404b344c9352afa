"""The vCenter log-in of the vSphere provider which a resource's children get."""

from typing import Any

import pulumi

from kubewright.resources.config import vsphere_settings
lazy from kubewright.live.vcenter import Login

_KEYS = ("allowUnverifiedSsl", "password", "user", "vcenterServer", "vsphereServer")


async def settings_of(resource: pulumi.Resource) -> dict[str, Any]:
    """Without what the provider takes from the environment, which is each operator's own."""
    if provider := resource.get_provider("vsphere:index/folder:Folder"):
        # The SDK's object does not give back allowUnverifiedSsl, but the engine has every input.
        urn = await provider.urn.future()
        inputs = (await pulumi.runtime.invoke_async("pulumi:pulumi:getResource", {"urn": urn}))["state"]
    else:
        inputs = vsphere_settings()
    return {key: inputs[key] for key in _KEYS if key in inputs}


async def login_of(resource: pulumi.Resource) -> Login:
    return Login.of(await settings_of(resource))
