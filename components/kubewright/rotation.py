"""How far each kind of key has been rotated.

A rotation is three updates: every node accepts the new key, then uses it, then drops the old one. So one
number for each kind, the count of those phases, says which generations are in use and accepted.
"""

from collections.abc import Collection, Mapping
from enum import StrEnum

Progress = Mapping[str, int]
"""By kind. One that was never rotated is absent."""

PHASES = ("accept the new keys", "use the new keys", "drop the old keys")


class Kind(StrEnum):
    CA = "ca"
    SERVICE_ACCOUNT = "service-account"
    SECRETS = "secrets"
    SSH = "ssh"


def in_use(count: int) -> int:
    """The generation that signs, encrypts or logs in."""
    return 1 + (count + 1) // len(PHASES)


def accepted(count: int) -> list[int]:
    """The generation in use comes first."""
    oldest, newest = 1 + count // len(PHASES), 1 + (count + 2) // len(PHASES)
    return list(dict.fromkeys([in_use(count), oldest, newest]))


def under_way(progress: Progress) -> list[str]:
    return sorted(kind for kind, count in progress.items() if count % len(PHASES))


def advanced(progress: Progress, kinds: Collection[str]) -> dict[str, int]:
    return dict(sorted({**progress, **{str(kind): progress.get(kind, 0) + 1 for kind in kinds}}.items()))


def moved(before: Progress, after: Progress) -> dict[str, int]:
    """Each kind that an update advances, with the number of its phase, from 1."""
    kinds = sorted(kind for kind in after if after[kind] != before.get(kind))
    return {kind: (after[kind] - 1) % len(PHASES) + 1 for kind in kinds}


def dropped(before: Progress, after: Progress) -> list[str]:
    return [kind for kind, phase in moved(before, after).items() if phase == len(PHASES)]


def only(progress: Progress, *kinds: Kind) -> dict[str, int]:
    return {kind: count for kind, count in progress.items() if kind in kinds}
