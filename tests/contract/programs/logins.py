"""A Pulumi program that exports the log-ins which Kubewright takes from the config and from a provider."""

from dataclasses import astuple

import pulumi
import pulumi_vsphere as vsphere

from kubewright.resources.login import login_of

config = pulumi.Config("vsphere")
own = vsphere.Provider(
    "own",
    vsphere_server=config.require("vsphereServer").replace("127.0.0.1", "localhost"),
    user=config.require("user"),
    password=config.require_secret("password"),
    allow_unverified_ssl=True,
)
for name, providers in {"default": [], "explicit": [own]}.items():
    cluster = pulumi.ComponentResource(
        "test:index:Cluster", name, None, pulumi.ResourceOptions(providers=providers)
    )
    part = pulumi.ComponentResource("test:index:Part", name, None, pulumi.ResourceOptions(parent=cluster))
    pulumi.export(name, pulumi.Output.from_input(login_of(part)).apply(lambda login: list(astuple(login))))
