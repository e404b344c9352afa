"""Where the lab's parts are found. `Pulumi.dev.yaml` and the simulator repeat some of these."""

from ipaddress import IPv4Network

SUBNET = IPv4Network("10.213.0.0/24")
GATEWAY = str(SUBNET[1])
HOST = str(SUBNET[254])
MIRROR_PORT = 8080

# The gateway has the first address of each. The host is on `nodes` alone.
PORT_GROUPS = {"nodes": SUBNET, "backend": IPv4Network("10.213.1.0/24")}
LEASED = range(200, 240)

VCENTER_HOST = "127.0.0.1"
VCENTER_PORT = 18443
VCENTER_USER = "lab"
CONTROLLER_USER = "controller"  # A second account, with the same password and rights.
VCENTER_PASSWORD = "kubewright-lab-password"
