"""When a command runs, and what it records."""

import asyncio
import math
import secrets
import threading
import time

from google.protobuf.empty_pb2 import Empty
from pulumi.runtime import proto

from kubewright_lab.plugins.command import local
from kubewright_lab.plugins.command.output import Log
from kubewright_lab.plugins.plugin import Plugin, UnimplementedError, check_response, diff_response
from kubewright_lab.plugins.schema import Field
from kubewright_lab.plugins.values import UNKNOWN, Properties, decode, differences, encode, reveal
lazy from kubewright_lab.plugins.command import ssh  # The released plugin starts at once.

LOGGED_STREAMS = {
    "stdoutAndStderr": ("stdout", "stderr"),
    "stdout": ("stdout",),
    "stderr": ("stderr",),
    "none": (),
}
CONNECTION = {
    "host": Field(str, required=True),
    "port": Field(int, 22),
    "user": Field(str, "root"),
    "privateKey": Field(str, required=True),
    "hostKey": Field(str),
    "dialErrorLimit": Field(int, 10),
    "perDialTimeout": Field(int, 15),
}
COMMON = {
    "create": Field(str),
    "update": Field(str),
    "stdin": Field(str),
    "triggers": Field(list),
    "logging": Field(str, choices=tuple(LOGGED_STREAMS)),
    "addPreviousOutputInEnv": Field(bool),
}
FIELDS = {
    "command:remote:Command": COMMON
    | {
        "connection": Field(
            dict, required=True, fields=CONNECTION | {"proxy": Field(dict, fields=CONNECTION)}
        )
    },
    "command:local:Command": COMMON
    | {
        "delete": Field(str),
        "interpreter": Field(list, items=Field(str)),
        "environment": Field(dict, items=Field(str)),
    },
}
NO_OUTPUT = {"stdout": "", "stderr": ""}


class Provider(Plugin):
    def Configure(self, _: proto.ConfigureRequest) -> proto.ConfigureResponse:
        # One loop for all calls, because connections stay open until the plugin exits.
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        return proto.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    def Check(self, request: proto.CheckRequest) -> proto.CheckResponse:
        if request.type not in FIELDS:
            raise UnimplementedError(request.type)
        return check_response(FIELDS[request.type], request)

    def Diff(self, request: proto.DiffRequest) -> proto.DiffResponse:
        # A change inside `triggers` replaces too, but that is the SDK's doing, through replace_on_changes.
        return diff_response(differences(decode(request.old_inputs), decode(request.news)), {"triggers"})

    def Create(self, request: proto.CreateRequest) -> proto.CreateResponse:
        state = self._run(request, decode(request.properties), "create", NO_OUTPUT)
        return proto.CreateResponse(id=request.name + secrets.token_hex(4), properties=encode(state))

    def Update(self, request: proto.UpdateRequest) -> proto.UpdateResponse:
        inputs, previous = decode(request.news), _output_of(decode(request.olds))
        state = self._run(request, inputs, "update" if "update" in inputs else "create", previous)
        return proto.UpdateResponse(properties=encode(state))

    def Read(self, request: proto.ReadRequest) -> proto.ReadResponse:
        return proto.ReadResponse(id=request.id, properties=request.properties, inputs=request.inputs)

    def Delete(self, request: proto.DeleteRequest) -> Empty:
        state = decode(request.properties)
        self._run(request, state, "delete", _output_of(state))
        return Empty()

    def _run(
        self,
        request: proto.CreateRequest | proto.UpdateRequest | proto.DeleteRequest,
        inputs: Properties,
        script: str,
        previous: dict[str, str],
    ) -> Properties:
        """The new state. Each input keeps its secrecy, and the output gains none from them."""
        if not isinstance(request, proto.DeleteRequest) and request.preview:
            return inputs | dict.fromkeys(NO_OUTPUT, UNKNOWN)
        if script not in inputs:
            return inputs | previous
        plain = reveal(inputs)
        deadline = time.monotonic() + (request.timeout or math.inf)
        passed_on = previous if plain.get("addPreviousOutputInEnv", True) else {}

        def log(line: str) -> None:
            self.engine.Log(
                proto.LogRequest(severity=proto.INFO, message=line, urn=request.urn, ephemeral=True)
            )

        def given_up() -> bool:
            return self.cancelled.is_set() or time.monotonic() > deadline

        async def run() -> dict[str, str]:
            command, stdin = plain[script], plain.get("stdin", "")
            env = {f"PULUMI_COMMAND_{stream.upper()}": text for stream, text in passed_on.items() if text}
            logs: dict[str, Log] = dict.fromkeys(LOGGED_STREAMS[plain.get("logging", "stdoutAndStderr")], log)
            if "connection" in plain:
                connection = await ssh.dial(plain["connection"], log, given_up)
                return await ssh.run(connection, command, stdin=stdin, env=env, logs=logs)
            env, interpreter = plain.get("environment", {}) | env, plain.get("interpreter", [])
            return await local.run(
                command, interpreter=interpreter, stdin=stdin, env=env, logs=logs, given_up=given_up
            )

        return inputs | asyncio.run_coroutine_threadsafe(run(), self.loop).result()


def _output_of(state: Properties) -> dict[str, str]:
    return {stream: reveal(state[stream]) for stream in NO_OUTPUT}
