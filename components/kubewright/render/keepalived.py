"""The floating address."""

from collections.abc import Iterable
from ipaddress import IPv4Address

from kubewright.job import Job


def config(virtual_ip: str, address: str, masters: Iterable[str]) -> str:
    """keepalived.conf, but for its first line, where the node defines $INTERFACE."""
    # Without any peer keepalived would multicast to the whole network. So a lone master names the floating
    # address: it advertises only while it holds that, and nothing leaves the machine.
    peers = "\n    ".join([peer for peer in masters if peer != address] or [virtual_ip])
    # Priorities only break ties: whoever holds the address keeps it. Spreading them spreads the timers.
    priority = 100 + int(IPv4Address(address)) * 47 % 150
    return f"""\
global_defs {{
  enable_script_security
  script_user root
  vrrp_version 3
}}

vrrp_script api {{
  script /usr/libexec/keepalived/kubewright-check
  interval 1
  timeout 5
  fall 3
  rise 1
  init_fail
}}

track_file step_down {{
  file /run/kubewright-step-down
  weight 0
  init_file 0 overwrite
}}

vrrp_instance kubernetes {{
  state BACKUP
  nopreempt
  interface $INTERFACE
  virtual_router_id {int(IPv4Address(virtual_ip)) % 255 + 1}
  priority {priority}
  advert_int 0.5
  garp_master_refresh 10
  unicast_src_ip {address}
  unicast_peer {{
    {peers}
  }}
  virtual_ipaddress {{
    {virtual_ip}/32
  }}
  track_script {{
    api
  }}
  track_file {{
    step_down
  }}
}}
"""


def peers_job(virtual_ip: str, address: str, masters: Iterable[str]) -> Job:
    return Job("peers", {"address": address, "keepalived": config(virtual_ip, address, masters)})
