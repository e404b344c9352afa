"""The machine controller's keys."""

from collections.abc import Iterator
from ipaddress import IPv4Address
from typing import Annotated

from pydantic import AfterValidator

from kubewright.problems import shown
from kubewright.spec import fields as f
from kubewright.spec.inside import CloudAccount

ADDON = "machineController"


def ends(span: str) -> tuple[IPv4Address, IPv4Address]:
    first, last = (IPv4Address(part.strip()) for part in span.split("-"))
    return first, last


def addresses_in(span: str) -> Iterator[IPv4Address]:
    first, last = ends(span)
    return map(IPv4Address, range(int(first), int(last) + 1))


def _span(text: str) -> str:
    try:
        first, last = ends(text)
    except ValueError:
        raise ValueError(
            f"{shown(text)!r} is not a span of addresses. Write it like 10.20.0.100-10.20.0.149."
        ) from None
    if last < first:
        raise ValueError(f"ends before it begins. Write {last}-{first}.")
    return f"{first}-{last}"


Image = Annotated[
    f.Text,
    f.matching(
        r"[a-z0-9][-a-z0-9._:/]{0,254}(:\w[-\w.]{0,127}|@sha256:[0-9a-f]{64}){1,2}",
        "is not an image with a tag or a digest. Write it like registry.example.com/kubewright:0.1.0.",
    ),
]


class MachineController(CloudAccount):
    image: Image | None = None
    """[The controller's image](machines.md#switch-it-on), with a tag or a digest. Required."""
    addresses: Annotated[f.Text, AfterValidator(_span)] | None = None
    """`FIRST-LAST`, within `network.subnet` and used by nothing else. Without it, Machines must use DHCP."""
