"""Formats that several renderers write."""

import base64
import json
from collections.abc import Mapping
from typing import Any

from kubewright.pki import Pair, Token


def yaml(*documents: Mapping[str, Any]) -> str:
    """As JSON, which every YAML reader takes the same way: a node named `no` stays a string."""
    return "---\n".join(json.dumps(document, indent=2) + "\n" for document in documents)


def base64_of(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def exec_start(program: str, flags: Mapping[str, str]) -> str:
    """A systemd drop-in that runs a program with flags, whatever characters their values hold."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
    words = [f'"--{name}={value.translate(escapes)}"' for name, value in sorted(flags.items())]
    return "[Service]\nExecStart=\nExecStart=" + " \\\n  ".join([program, *words]) + "\n"


def kubeconfig(
    name: str, server: str, authority: str, user: Pair | Token | str, tunnel: str | None = None
) -> str:
    """`user` is a credential, or the path of a file that holds both halves. `tunnel` leads to `server`."""
    if isinstance(user, str):
        credential = {"client-certificate": user, "client-key": user}
    elif isinstance(user, Token):
        credential = {"token": user.text}
    else:
        credential = {
            "client-certificate-data": base64_of(user.public),
            "client-key-data": base64_of(user.private),
        }
    cluster = {"server": f"https://{server}", "certificate-authority-data": base64_of(authority)}
    if tunnel:
        cluster |= {"server": f"https://{tunnel}", "tls-server-name": server.partition(":")[0]}
    return yaml(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": credential}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
    )
