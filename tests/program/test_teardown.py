"""What the destroy's step is told, and what depends on it."""

import json

from tests.program.engine import VM, differences, run
from tests.support.configs import config

STEP = "k8s/teardown"


def test_no_vm_is_made_before_the_step_or_deleted_without_it(founded):
    for name, vm in founded.of_type(VM).items():
        assert STEP in founded.waits_for(name)
        assert vm.request.deletedWith == founded[STEP].urn


def test_a_folder_that_is_given_up_is_not_forgotten():
    def folders(update):
        return json.loads(update[STEP].inputs["stdin"])["estate"]["folder_ids"]

    two = run(config({"workerPools.general.placement.folder": "teams"}))
    one = run(config(), after=two)
    assert len(folders(two)) == 2
    assert folders(one) == folders(two)
    assert "teardown" not in differences(one, run(config(), after=one))
