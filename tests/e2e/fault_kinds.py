"""The faults. Each is a context manager that holds one, and yields a test of whether it has bitten yet."""

from contextlib import contextmanager

from tests.e2e.stack import eventually

from kubewright_lab import disks, network
from kubewright_lab.machine import Machine
from kubewright_lab.mirror_fault import MirrorFault


def _booted(stack, node):
    stack.on(node, "true")
    return Machine(stack.machines()[node].moid)


@contextmanager
def power_cut(stack, node):
    guest = _booted(stack, node)
    stack.power("power_off", node)
    try:
        yield lambda: not guest.pid()
    finally:
        if node in stack.machines():
            stack.power("power_on", node)


@contextmanager
def partition(stack, node):
    guest = _booted(stack, node)
    network.cut_off(guest.moid)
    try:
        yield lambda: True
    finally:
        network.reconnect(guest.moid)


@contextmanager
def full_disk(stack, node):
    guest = _booted(stack, node)
    # A failed first boot takes a rebuild, and has a scenario of its own.
    stack.try_on(node, "cloud-init status --wait")
    write = ["dd", "if=/dev/zero", "of=/var/tmp/more", "bs=1M", "count=64"]
    try:
        disks.fill(guest.folder)
        yield lambda: "No space left on device" in guest.run(write).stderr
    finally:
        disks.make_room(guest.folder)


def _mirror(kind):
    @contextmanager
    def fault(stack, part):
        mirror = MirrorFault()
        mirror.begin(kind, part)
        try:
            yield mirror.victims
        finally:
            mirror.end()

    return fault


ON_A_NODE = {"power_cut": power_cut, "partition": partition, "full_disk": full_disk}
ON_THE_MIRROR = {"mirror_down": _mirror("down"), "corrupt": _mirror("corrupt")}


def wait_until_back(stack, node):
    """As an operator would before trying again: the machine is up, and so is its etcd member if it can be."""
    if node not in stack.machines():
        return
    eventually(lambda: stack.try_on(node, "systemctl is-active ssh").returncode == 0, 60)
    member = "systemctl is-enabled etcd && test -e /etc/kubernetes/kubelet.conf"
    health = "until kubewright-etcdctl endpoint health; do sleep 1; done"
    stack.try_on(node, f"{member} && timeout 30 bash -c '{health}'")
