"""A cluster's credentials: which there are, and what derives from them. Pure."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, Self

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import BaseModel, model_validator

from kubewright import pki, rotation
from kubewright.pki import Pair
from kubewright.rotation import Kind, Progress

JOIN_LIFE = timedelta(minutes=15)
ADMINS = "kubeadm:cluster-admins"
AUTHORITIES = ("kubernetes-ca", "front-proxy-ca", "etcd-ca")

_Mint = Callable[[str], Pair]
_CREDENTIALS: dict[str, tuple[Kind | None, _Mint]] = {
    **dict.fromkeys(AUTHORITIES, (Kind.CA, pki.authority)),
    "service-account": (Kind.SERVICE_ACCOUNT, lambda _: pki.token_key()),
    "secrets-key": (Kind.SECRETS, lambda _: pki.random_key()),
    "ssh": (Kind.SSH, lambda _: pki.ed25519_ssh_key()),
    "host-key-seed": (None, lambda _: pki.random_key()),
}
_BRIDGE = "bridge"  # The certificates that lead from the newest Kubernetes CA back to every earlier one.
_OF_THE_MACHINES = ("ssh.", "host-key-seed.")


def labels(progress: Progress) -> Iterator[str]:
    """The credentials that a cluster has, as NAME.GENERATION."""
    for name, (kind, _) in _CREDENTIALS.items():
        generations = sorted(rotation.accepted(progress.get(kind or "", 0)))
        # Older backups need every key that has ever encrypted Secrets.
        kept = range(1, generations[-1] + 1) if kind is Kind.SECRETS else generations
        yield from (f"{name}.{generation}" for generation in kept)
        if name == "kubernetes-ca":
            yield from (f"{_BRIDGE}.{generation}" for generation in kept if generation > 1)


class Exported(BaseModel):
    """trust.json, which lies beside each snapshot off the cluster. A stored format."""

    format: Literal[1]
    keys: dict[Kind, int]
    pairs: dict[str, Pair]
    checksum: str

    @staticmethod
    def checksum_of(keys: Mapping[Kind, int], pairs: Mapping[str, Pair]) -> str:
        return hashlib.sha256(json.dumps([keys, pairs], sort_keys=True).encode()).hexdigest()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.checksum != self.checksum_of(self.keys, self.pairs):
            raise ValueError("it does not hold the keys that it should")
        return self

    @property
    def progress(self) -> dict[str, int]:
        return {str(kind): count for kind, count in self.keys.items()}


@dataclass(frozen=True, repr=False)
class Trust:
    pairs: Mapping[str, Pair]  # by label
    progress: Progress

    @classmethod
    def completed(cls, stored: Mapping[str, Pair], progress: Progress) -> Self:
        """Mints what is missing."""
        pairs: dict[str, Pair] = {}
        for label in labels(progress):
            pairs[label] = stored.get(label) or _mint(label, pairs)
        return cls(pairs, progress)

    def in_use(self, name: str) -> Pair:
        return next(iter(self.accepted(name).values()))

    def accepted(self, name: str) -> dict[int, Pair]:
        """By generation, with the one in use first."""
        count = self.progress.get(_CREDENTIALS[name][0] or "", 0)
        return {generation: self.pairs[f"{name}.{generation}"] for generation in rotation.accepted(count)}

    def bundle(self, name: str) -> str:
        """The public halves that are accepted, with the one in use first."""
        return "".join(pair.public.rstrip() + "\n" for pair in self.accepted(name).values())

    @property
    def bridge(self) -> str:
        """Served after the API's certificate, so that pods and kubeconfigs from before a rotation go on."""
        generation = rotation.in_use(self.progress.get(Kind.CA, 0))
        return self.pairs[f"{_BRIDGE}.{generation}"].public if generation > 1 else ""

    @property
    def every_secrets_key(self) -> dict[int, Pair]:
        """Those that are accepted, and then the retired."""
        accepted = self.accepted("secrets-key")
        return accepted | {n: self.pairs[f"secrets-key.{n}"] for n in range(1, min(accepted))}

    @property
    def cluster_id(self) -> str:
        """Kept in etcd, so that a snapshot tells whose it is. It outlives every rotation."""
        return "kubewright-cluster-" + _derive(self.pairs["secrets-key.1"], "cluster").hex()[:24]

    def exported(self) -> str:
        """All that the data needs, and nothing that logs in to a machine."""
        pairs = {label: pair for label, pair in self.pairs.items() if not label.startswith(_OF_THE_MACHINES)}
        keys = {Kind(kind): count for kind, count in self.progress.items() if kind != Kind.SSH}
        checksum = Exported.checksum_of(keys, pairs)
        return Exported(format=1, keys=keys, pairs=pairs, checksum=checksum).model_dump_json(indent=2)

    def seal(self, secret: str) -> str:
        """Changes with a secret, and may be stored in clear: no guess can be tried against it."""
        return _derive(self.in_use("host-key-seed"), f"seal/{secret}").hex()[:16]

    def boot_key(self, node: str, born: int) -> Pair:
        """The host key that passes through guestinfo, and serves the first step alone."""
        return pki.ecdsa_ssh_key(_derive(self.in_use("host-key-seed"), f"boot/{node}/{born}"))

    def host_key(self, node: str, born: int) -> Pair:
        """The lasting host key of the VM that update number `born` made for a node."""
        return pki.ed25519_ssh_key(_derive(self.in_use("host-key-seed"), f"host/{node}/{born}"))

    def join_credential(self, node: str) -> Pair | pki.Token:
        """Lets a kubelet ask for its own certificate, under this one name, for a few minutes."""
        return self.user_credential(f"system:node:{node}", ["system:nodes"], JOIN_LIFE)

    def serving_credential(self, node: str, address: str, life: timedelta) -> Pair:
        """A kubelet's first. It has just the names that the kubelet would ask for, so it asks for none."""
        issuer = self.in_use("kubernetes-ca")
        return pki.server(issuer, f"system:node:{node}", ["system:nodes"], life, node, address)

    def serving_chain(self, node: str, address: str, life: timedelta) -> str:
        """As the kubelet's file has it."""
        serving = self.serving_credential(node, address, life)
        return serving.public + self.bridge + serving.private

    def user_credential(self, name: str, groups: Sequence[str], life: timedelta) -> Pair:
        return pki.client(self.in_use("kubernetes-ca"), name, groups, life)

    def admin_credential(self, current: Pair | None, life: timedelta) -> Pair:
        """The current one, until the last third of its life or a new CA."""
        if current and pki.is_issued_by(current, self.in_use("kubernetes-ca")):
            left = pki.expiry(current) - datetime.now(UTC)
            if life / 3 < left <= life + pki.CLOCK_SLACK:
                return current
        return self.user_credential("kubewright-admin", [ADMINS], life)


def _mint(label: str, earlier: Mapping[str, Pair]) -> Pair:
    name, _, number = label.partition(".")
    if name != _BRIDGE:
        return _CREDENTIALS[name][1](label)
    before = int(number) - 1
    link = pki.cross_signed(earlier[f"kubernetes-ca.{number}"], earlier[f"kubernetes-ca.{before}"])
    return Pair(link + (earlier[f"{_BRIDGE}.{before}"].public if before > 1 else ""), "")


def _derive(seed: Pair, purpose: str) -> bytes:
    return HKDF(hashes.SHA256(), 32, None, purpose.encode()).derive(seed.private.encode())
