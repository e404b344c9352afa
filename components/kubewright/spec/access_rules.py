"""Checks that the keys of a closed network come in whole sets."""

from collections.abc import Iterator

from pydantic.alias_generators import to_snake

from kubewright.problems import Problem
from kubewright.spec.model import SECRET_KEYS, Spec

# Where any key of a row is set, those of the row's second half must be.
_SETS = [
    ([], ["mirrors.user", "mirrorPassword"]),
    ([], ["proxy.user", "proxyPassword"]),
    (["proxy.user", "proxy.noProxy"], ["proxy.url"]),
    (["bastion.port"], ["bastion.host", "bastion.user", "bastion.hostKey", "bastionPrivateKey"]),
]


def is_set(spec: Spec, key: str) -> bool:
    *path, last = map(to_snake, key.split("."))
    section = getattr(spec, path[0]) if path else spec
    return last in section.model_fields_set and getattr(section, last) != []


def needed(spec: Spec, keys: list[str], by: str) -> Iterator[Problem]:
    for key in keys:
        if not is_set(spec, key):
            remedy = f"Run `pulumi config set --secret kubewright:{key}`" if key in SECRET_KEYS else "Set it"
            yield Problem(key, f"{by} needs it. {remedy}.")


def sets_are_whole(spec: Spec) -> Iterator[Problem]:
    for optional, required in _SETS:
        if given := [key for key in [*required, *optional] if is_set(spec, key)]:
            yield from needed(spec, required, given[0])


def a_login_has_a_mirror(spec: Spec) -> Iterator[Problem]:
    if spec.mirrors.user and spec.mirrors.model_fields_set == {"user"}:
        yield Problem("mirrors.user", "there is no mirror to log in to. Set mirrors.files or mirrors.images.")


def no_password_travels_in_clear(spec: Spec) -> Iterator[Problem]:
    for key, url in spec.mirrors.urls().items():
        if spec.mirrors.user and url.startswith("http:"):
            yield Problem(key, "would get mirrorPassword unencrypted. Use https, with trustedCas if need be.")


RULES = [sets_are_whole, a_login_has_a_mirror, no_password_travels_in_clear]
