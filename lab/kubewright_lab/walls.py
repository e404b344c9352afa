"""Closes the lab's network as a strict data centre would."""

from kubewright_lab import addresses, network


def close_mirror(*, but_for: str = addresses.HOST) -> None:
    """The mirror, apt's packages included, then refuses every machine but one."""
    others = f"ip saddr != {{ {addresses.HOST}, {but_for} }}"
    _build("ip", "mirror", "input", f"{others} tcp dport {addresses.MIRROR_PORT} reject with tcp reset")


def hide_nodes(*, but_for: str) -> None:
    """Nothing then passes between the host and a machine, in either direction, but for one machine."""
    _build(
        "bridge",
        "nodes",
        "forward",
        f"ip saddr {addresses.HOST} ip daddr != {but_for} drop",
        f"ip daddr {addresses.HOST} ip saddr != {but_for} drop",
    )


def block_port(address: str, protocol: str, port: int) -> None:
    """Drops what other machines and the host send to one port, as a firewall outside the guest does."""
    _build("bridge", "port", "forward", f"ip daddr {address} {protocol} dport {port} drop")


def remove_all() -> None:
    network.in_gateway("nft", "flush", "ruleset")


def _build(family: str, name: str, hook: str, *rules: str) -> None:
    chain = f"chain wall {{ type filter hook {hook} priority 0; {'; '.join(rules)}; }}"
    network.in_gateway("nft", f"table {family} {name} {{ {chain}; }}")
