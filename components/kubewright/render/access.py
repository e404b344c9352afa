"""What a node needs to get out of a closed network: the inputs of lib/access.sh and its users."""

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from kubewright.job import Inputs
from kubewright.render.software import REGISTRIES
from kubewright.spec.fields import is_address
from kubewright.spec.model import Spec

DOCKER_PACKAGES = "https://download.docker.com/linux/rhel"


def registries(spec: Spec) -> dict[str, str]:
    """The mirror of each registry that has one."""
    mirrors = spec.mirrors
    return (dict.fromkeys(REGISTRIES, mirrors.images) if mirrors.images else {}) | mirrors.registries


def no_proxy(spec: Spec) -> list[str]:
    """By range and not by node, so that a new node changes nothing on the others."""
    network = spec.network
    own = [spec.api_host, network.subnet, network.pod_subnet, network.service_subnet]
    direct = ["localhost", "127.0.0.1", ".svc", ".cluster.local", *map(str, own), *spec.proxy.no_proxy]
    # apt, and curl before 7.86, take no range.
    ranges = [ip_network(item) for item in direct if "/" in item]
    hosts = [urlsplit(url).hostname or "" for url in spec.mirrors.urls().values()]
    inside = [host for host in hosts if is_address(host) and any(ip_address(host) in r for r in ranges)]
    return list(dict.fromkeys(direct + inside))


def inputs(spec: Spec) -> Inputs:
    """All but the passwords."""
    mirrors, proxy = spec.mirrors, spec.proxy
    return {
        "proxy-url": proxy.url or "",
        "proxy-user": proxy.user or "",
        "no-proxy": ",".join(no_proxy(spec)) if proxy.url else "",
        "trusted-cas": spec.trusted_cas or "",
        "mirror-user": mirrors.user or "",
        "file-mirror": mirrors.files or "",
        "registries": [f"{registry} {url}" for registry, url in registries(spec).items()],
        "docker-packages": mirrors.docker_packages or DOCKER_PACKAGES,
        "docker-login": bool(mirrors.docker_packages and mirrors.user),
    }


def passwords(spec: Spec) -> Inputs:
    secrets = spec.secrets()
    return {f"{kind}-password": secrets.get(f"{kind}Password", "") for kind in ("mirror", "proxy")}
