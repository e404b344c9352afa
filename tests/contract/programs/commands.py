"""A Pulumi program: a command for each entry in scenario.json, local unless it has a connection."""

import json
from pathlib import Path

import pulumi
from pulumi_command import local, remote

commands = {}
for name, arguments in json.loads(Path("scenario.json").read_text()).items():
    for key in arguments.pop("secret", []):
        arguments[key] = pulumi.Output.secret(arguments[key])
    if source := arguments.pop("triggered_by", None):
        arguments["triggers"] = [commands[source].stdout]
    timeouts = pulumi.CustomTimeouts(create=arguments.pop("timeout", None))
    options = pulumi.ResourceOptions(ignore_changes=arguments.pop("ignore", None), custom_timeouts=timeouts)
    if connection := arguments.pop("connection", None):
        if proxy := connection.get("proxy"):
            connection["proxy"] = remote.ProxyConnectionArgs(**proxy)
        connection = remote.ConnectionArgs(**connection)
        commands[name] = remote.Command(name, connection=connection, opts=options, **arguments)
    else:
        commands[name] = local.Command(name, opts=options, **arguments)
