"""The placement program as a library's user has it: with a provider, and a config that names no vCenter."""

import json
from pathlib import Path

import pulumi
import pulumi_vsphere as vsphere
from placement import BareMachines

from kubewright import ClusterArgs

config = pulumi.Config()
provider = vsphere.Provider(
    "own",
    vsphere_server=config.require("server"),
    user=config.require("user"),
    password=config.require_secret("password"),
    allow_unverified_ssl=True,
)
arguments = ClusterArgs(json.loads(Path("scenario.json").read_text()))
BareMachines("k8s", arguments, pulumi.ResourceOptions(providers=[provider]))
