"""The ways into and out of a closed network: mirrors, a proxy, private CAs and a bastion."""

import re
from ipaddress import IPv4Network
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, SecretStr
lazy import asyncssh
lazy from cryptography import x509

from kubewright.problems import shown
from kubewright.spec import fields as f
from kubewright.spec.section import Section

_PEM = r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----"


def _pem_blocks(value: Any) -> list[tuple[str, str]]:
    """Each with its kind, laid out anew, since YAML may have folded the lines into one."""
    blocks = []
    for kind, body in re.findall(_PEM, value if isinstance(value, str) else "", re.DOTALL):
        lines = re.findall(".{1,64}", "".join(body.split()))
        blocks.append((kind, "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])))
    return blocks


def _certificates(value: Any) -> str:
    blocks = _pem_blocks("\n".join(map(str, value)) if isinstance(value, list) else value)
    if {kind for kind, _ in blocks} != {"CERTIFICATE"} or str(value).count("-----BEGIN") != len(blocks):
        raise ValueError("must hold whole PEM certificates, and no key. Paste the file's text, not its name.")
    text = "".join(block for _, block in blocks)
    try:
        x509.load_pem_x509_certificates(text.encode())
    except ValueError:
        raise ValueError("holds a damaged certificate. Paste it again.") from None
    return text


def _private_key(value: Any) -> str:
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    if text == f.UNREAD:
        return f.UNREAD
    key = "".join(block for kind, block in _pem_blocks(text) if kind.endswith("PRIVATE KEY"))
    try:
        asyncssh.import_private_key(key)
    except ValueError:
        raise ValueError(
            "is not an SSH private key without a passphrase. "
            "Run `pulumi config set --secret kubewright:bastionPrivateKey < KEY_FILE`."
        ) from None
    return key


def _host_key(text: str) -> str:
    """A line of a .pub file, or of `ssh-keyscan`."""
    # The command provider would ask for an RSA key with SHA-1, which servers no longer offer.
    if found := re.search(
        r"(?:^| )((?:ssh-ed25519|ecdsa-sha2-nistp\d{3}) AAAA[A-Za-z0-9+/]{64,}=*)(?: |$)", text
    ):
        return found[1]
    raise ValueError(
        "is not an ed25519 or ECDSA public key. "
        "Copy the line in the bastion's /etc/ssh/ssh_host_ed25519_key.pub."
    )


def _exception(text: str) -> str:
    if re.fullmatch(r"[0-9./]+", text):
        try:
            return str(IPv4Network(text)).removesuffix("/32")
        except ValueError:
            pass
    elif re.fullmatch(rf"\.?{f.DNS_NAME}", name := text.lower().removeprefix("*")):
        return name
    raise ValueError(
        f"{shown(text)!r} is not a host, a .domain, an address or a range. Write one in each item."
    )


Certificates = Annotated[str, BeforeValidator(_certificates)]
PrivateKey = Annotated[SecretStr, BeforeValidator(_private_key)]
User = Annotated[
    f.Text, f.matching(r"[^:]+", "has a colon, which HTTP's log-in cannot carry. Choose another.")
]
Registry = Annotated[
    f.Key,
    f.matching(rf"{f.DNS_NAME}(:[0-9]{{1,5}})?", "is not a registry. Write its host, such as docker.io."),
]


class Mirrors(Section):
    files: f.Url | None = None
    """Serves release files and their checksum files as `<mirror>/<upstream host>/<upstream path>`. Default:
    upstream."""
    images: f.Url | None = None
    """A registry mirror for `registry.k8s.io`, `ghcr.io` and `docker.io`. Docker Engine gets it as its mirror
    too. Default: upstream."""
    registries: dict[Registry, f.Url] = {}
    """`REGISTRY: URL`, for a registry with a mirror of its own, or one that only your pods use."""
    docker_packages: f.Url | None = None
    """A copy of Docker's dnf repository, for RHEL, Rocky and Alma. Default: upstream."""
    user: User | None = None
    """Logs in to all of these with `mirrorPassword`. They must then be `https`."""

    def urls(self) -> dict[str, str]:
        """By key."""
        urls = {"files": self.files, "images": self.images, "dockerPackages": self.docker_packages}
        urls |= {f"registries.{name}": url for name, url in (self.registries or {}).items()}
        return {f"mirrors.{key}": url for key, url in urls.items() if url}


class Proxy(Section):
    url: Annotated[f.Url, f.matching(r"\w+://[^/]+", "has a path. Write http(s)://HOST:PORT.")] | None = None
    """`http(s)://HOST:PORT`."""
    user: User | None = None
    """Logs in with `proxyPassword`."""
    no_proxy: list[Annotated[f.Text, AfterValidator(_exception)]] = []
    """More hosts, `.domains`, addresses and ranges to reach directly. The cluster's own always are."""


class Bastion(Section):
    host: f.Host | None = None
    """A name or an address. Required."""
    port: f.Port = 22
    """Of its SSH server, which must allow TCP forwarding."""
    user: f.Word | None = None
    """It needs no shell and no sudo there. Required."""
    host_key: Annotated[f.Text, AfterValidator(_host_key)] | None = None
    """Its ed25519 or ECDSA public key, as in its `.pub` file. Required."""
