"""When the program looks for what a killed update left in vCenter."""

import subprocess
import sys

import pytest
from tests.program.engine import run
from tests.program.test_running import edit, hooked, tampered
from tests.support.configs import address, config


def test_a_node_without_a_vm_is_looked_for_before_the_update_is_recorded(founded):
    assert "begin" in hooked(edit(tampered(founded, drop="k8s/w1/machine"), {}))
    assert "begin" not in hooked(edit(founded, {"workerPools.general.cpus": 16}))


@pytest.mark.parametrize(("missing", "key_type"), [((), "ssh-ed25519"), ((None,), "ecdsa")])
def test_a_rebuild_taken_back_expects_a_new_machine_if_the_old_is_gone(founded, missing, key_type):
    rebuilt = edit(founded, {"workerPools.general.nodes.w1": {"address": address("w1"), "generation": 2}})
    state = tampered(founded)
    for name in ("k8s/begin", "k8s/w1/record"):
        state[name].outputs = rebuilt[name].outputs
    # A lookup by UUID has no name.
    again = run(config({"addons.kured": True}), after=state, missing=missing)
    assert again["k8s/w1/install"].inputs["connection"]["hostKey"].startswith(key_type)


def test_an_update_with_nothing_to_do_needs_no_vcenter_library():
    code = (
        "import sys; sys.modules['pyVmomi'] = None\n"
        "from tests.program.engine import run\n"
        "from tests.support.configs import config\n"
        "again = run(config(), after=run(config()))\n"
        "hooks = {name for r in again.by_urn.values() for name in r.request.hooks.before_create}\n"
        "assert hooks == {'k8s/teardown', 'k8s/unplanned'}, hooks"  # Both only refuse.
    )
    subprocess.run([sys.executable, "-c", code], check=True)
