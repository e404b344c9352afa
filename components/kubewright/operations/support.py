"""A bundle of logs and status for somebody who is to help, with no secret in it."""

import asyncio
import base64
import io
import json
import re
import tarfile
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import BinaryIO
from urllib.parse import quote

from kubewright.live.failure import Failure
from kubewright.live.ssh import Host
from kubewright.live.vcenter import Login
from kubewright.operations.stack import Report, Stack
from kubewright.operations.status import status

_LINES = 3000
_AT_ONCE = 16
_UNITS = ("kubelet", "containerd", "docker", "etcd", "keepalived", "kubewright*", "cloud-*")
_ON_A_NODE = {
    "system.txt": "cat /etc/os-release; uname -a; uptime; free -m; df -h; timedatectl; systemctl --failed",
    "network.txt": "ip address; ip route; ss -lntu; cat /etc/resolv.conf",
    "containers.txt": "/usr/local/bin/crictl ps --all; /usr/local/bin/crictl images",
    "kernel.log": f"journalctl --dmesg --lines {_LINES}",
    **{f"{unit.strip('-*')}.log": f"journalctl --unit '{unit}' --lines {_LINES}" for unit in _UNITS},
    # Of the system's pods alone: what other workloads print is theirs.
    "pods.log": f"tail --verbose --lines {_LINES // 3} /var/log/pods/kube-system_*/*/*.log",
}
# Tables, and no object whole, since a pod's spec may hold a password.
_OF_THE_API = ("nodes", "pods", "deployments,daemonsets", "events", "leases", "certificatesigningrequests")

REMOVED = "[removed]"
_CREDENTIALS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|\beyJ[-\w]{8,}\.[-\w]{8,}\.[-\w]+"  # A service account's token, or an identity provider's.
    r"|\b[a-z0-9]{6}\.[a-z0-9]{16}\b"  # A bootstrap token.
    r"|(?<=://)[^/\s:@]+:[^/\s]+(?=@)"
    r"|(?:(?<=\bBearer )|(?<=\bBasic ))[-\w.~+/=]{8,}",
    re.DOTALL,
)


def censor(secrets: Iterable[str]) -> Callable[[str], str]:
    """Takes out these, also line by line and encoded, and whatever else looks like a credential."""
    whole = [secret for secret in secrets if secret]
    lines = [line for secret in whole for line in secret.splitlines() if len(line) >= 16 and line[0] != "-"]
    spellings = [
        (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], base64.b64encode(secret.encode()).decode())
        for secret in whole
    ]
    known = sorted({*lines, *(each for some in spellings for each in some)}, key=len, reverse=True)

    def censored(text: str) -> str:
        for secret in known:
            text = text.replace(secret, REMOVED)
        return _CREDENTIALS.sub(REMOVED, text)

    return censored


def _secrets(stack: Stack) -> list[str]:
    found = [*stack.plan.spec.secrets().values(), *(pair.private for pair in stack.trust.pairs.values())]
    with suppress(Failure):
        found.append(Login.of(stack.vcenter_settings()).password)
    return found


async def bundle(stack: Stack, file: BinaryIO, report: Report) -> list[str]:
    """Writes a .tar.gz, and returns what could not be asked."""
    site, censored, missing = stack.site(impatient=True), censor(_secrets(stack)), []
    places = asyncio.Semaphore(_AT_ONCE)

    def add(name: str, text: str) -> None:
        content, member = censored(text).encode(), tarfile.TarInfo(f"{stack.plan.cluster.name}/{name}")
        member.size, member.mtime = len(content), int(time.time())
        archive.addfile(member, io.BytesIO(content))

    async def of_a_node(host: Host) -> None:
        async def one(name: str, script: str) -> None:
            add(
                f"nodes/{host.name}/{name}",
                (await site.ssh.run(host, ["sh", "-c", f"exec 2>&1; {script}"])).stdout,
            )

        async with places:
            await site.ssh.run(host, ["true"])
            await asyncio.gather(*(one(*item) for item in _ON_A_NODE.items()))
            if host not in site.masters:
                site.ssh.forget(host)
        report(f"Collected {host.name}")

    async def of_the_api() -> None:
        for kinds in _OF_THE_API:
            table = await site.api.output("get", kinds, "--all-namespaces", "--output=wide")
            add(f"api/{kinds.partition(',')[0]}.txt", table)

    async def attempt(work: Awaitable[None]) -> None:
        try:
            await work
        except Failure as failure:
            missing.append(str(failure))

    async def of_the_stack() -> None:
        add("spec.json", stack.plan.spec.model_dump_json(indent=2, exclude={"manifests"}))
        add("status.json", json.dumps(asdict(await status(stack)), indent=2, default=datetime.isoformat))

    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
        await asyncio.gather(*map(attempt, [of_the_stack(), of_the_api(), *map(of_a_node, site.present())]))
        add("missing.txt", "".join(f"{line}\n" for line in missing))
    return missing
