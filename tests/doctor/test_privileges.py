"""docs/vcenter.md says what the doctor checks."""

import re
from pathlib import Path

from kubewright.operations.doctor.findings import Check
from kubewright.operations.doctor.privileges import FOR_VMS, NEEDS, Account

DOC = (Path(__file__).parents[2] / "docs/vcenter.md").read_text()


def rows_under(heading):
    section = re.search(rf"(?ms)^#+ {re.escape(heading)}$(.*?)(?=^#|\Z)", DOC)[1]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]


def listed(heading):
    rows = rows_under(heading)
    return {(on, name, when) for on, names, when in rows for name in re.findall("`(.+?)`", names)}


def needed(needs):
    return {(need.on, name, need.when.words) for need in needs for name in need.privileges.split()}


def test_the_tables_are_the_codes():
    for_vms = listed("To make VMs")
    assert for_vms == needed(FOR_VMS) == needed(NEEDS[Account.CONTROLLER])
    assert for_vms | listed("The stack's account") == needed(NEEDS[Account.STACK])
    assert listed("The cloud provider's and CSI driver's account") == needed(NEEDS[Account.CLOUD])


def test_every_check_is_described():
    assert [name.strip("`") for name, _ in rows_under("The doctor")] == list(Check)
