"""Checks that the keys of a closed network come in whole sets."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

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
_MIRRORS = ("files", "images", "registries", "dockerPackages")


def _value(spec: Spec, key: str) -> Any:
    return attrgetter(".".join(map(to_snake, key.split("."))))(spec)


def _is_set(spec: Spec, key: str) -> bool:
    """To something other than its default, which may be something unreadable."""
    *path, last = map(to_snake, key.split("."))
    section = getattr(spec, path[0]) if path else spec
    value, default = getattr(section, last), type(section).model_fields[last].default
    return last in section.model_fields_set and (value is None or value != default)


def needed(spec: Spec, keys: list[str], by: str) -> Iterator[Problem]:
    for key in keys:
        if not _is_set(spec, key):
            remedy = f"Run `pulumi config set --secret kubewright:{key}`" if key in SECRET_KEYS else "Set it"
            yield Problem(key, f"{by} needs it. {remedy}.")


def sets_are_whole(spec: Spec) -> Iterator[Problem]:
    for optional, required in _SETS:
        if given := [key for key in [*required, *optional] if _is_set(spec, key) and _value(spec, key)]:
            yield from needed(spec, required, given[0])


def a_login_has_a_mirror(spec: Spec) -> Iterator[Problem]:
    if spec.mirrors.user and not any(_is_set(spec, f"mirrors.{key}") for key in _MIRRORS):
        yield Problem("mirrors.user", "there is no mirror to log in to. Set mirrors.files or mirrors.images.")


def no_password_travels_in_clear(spec: Spec) -> Iterator[Problem]:
    for key, url in spec.mirrors.urls().items():
        if spec.mirrors.user and url.startswith("http:"):
            yield Problem(key, "would get mirrorPassword unencrypted. Use https, with trustedCas if need be.")


RULES = [sets_are_whole, a_login_has_a_mirror, no_password_travels_in_clear]
