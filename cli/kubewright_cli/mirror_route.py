"""The way by which a stack's nodes download: its keys `mirrors`, `proxy` and `trustedCas`."""

import os
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from kubewright.render import access
from kubewright.render.software import REGISTRIES
from kubewright.spec.model import Spec
from kubewright_mirror.layout import Image, Release
from kubewright_mirror.source import Mirrors, Source
from kubewright_mirror.web import Login


def like_nodes(spec: Spec, password: Callable[[str], str]) -> Source:
    """Puts the stack's proxy, or none, in place of this process's. `password` is told `mirror` or `proxy`."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    if url := spec.proxy.url:
        if user := spec.proxy.user:
            url = url.replace("//", f"//{quote(user, safe='')}:{quote(password('proxy'), safe='')}@")
        os.environ.update(http_proxy=url, https_proxy=url, no_proxy=",".join(access.no_proxy(spec)))
    login = Login(spec.mirrors.user, password("mirror")) if spec.mirrors.user else None
    return Source(Mirrors(spec.mirrors.files, access.registries(spec), login=login), spec.trusted_cas)


def gaps(spec: Spec, wanted: Sequence[Release | Image]) -> Iterator[str]:
    """The keys without which nodes would still ask upstream for some of what is wanted."""
    if not spec.mirrors.files and any(isinstance(item, Release) for item in wanted):
        yield "mirrors.files"
    direct = {item.registry for item in wanted if isinstance(item, Image)} - access.registries(spec).keys()
    if direct & {*REGISTRIES}:
        yield "mirrors.images"
    yield from (f'mirrors.registries["{registry}"]' for registry in sorted(direct - {*REGISTRIES}))
