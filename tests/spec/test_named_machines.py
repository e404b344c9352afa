"""The catalogue beside the stack files, and how its entries lie under a group's own settings."""

import pytest
from tests.spec.samples import ABSENT, assert_begin_with, edited, problems, stack_text

from kubewright.spec.layers import CATALOGUE, settings_of
from kubewright.spec.stack_file import load

BIG = """\
items:
  - machineName: big
    template: rocky
    cpus: 16
    memoryGib: 64
    placement: {datastoreCluster: fast, tags: [tier/gold]}
"""


@pytest.fixture
def read(tmp_path):
    def read(catalogue, edits=None):
        if catalogue is not None:
            (tmp_path / CATALOGUE).write_bytes(
                catalogue.encode() if isinstance(catalogue, str) else catalogue
            )
        (file := tmp_path / "Pulumi.test.yaml").write_text(stack_text(edited(edits or {})))
        return load(file)

    return read


def settings(spec, *names, pool="general"):
    found = settings_of(spec, pool, dict(spec.groups())[pool])
    return [found[name] for name in names]


def test_the_built_in_machines_need_no_file(read):
    spec = read(None, {"workerPools.general.machine": "standard-master"})
    assert settings(spec, "cpus", "memory_gib", "disk_gib") == [2, 4, 40]


def test_a_pool_takes_its_machines_settings_and_overrides_them(read):
    spec = read(BIG, {"workerPools.general.machine": "big", "workerPools.general.cpus": 8})
    assert settings(spec, "cpus", "memory_gib", "disk_gib", "template") == [8, 64, 60, "rocky"]
    assert settings(spec, "cpus", "template", pool=None) == [2, "ubuntu"]


def test_a_datastore_cluster_replaces_the_datastore_and_tags_add_up_by_category(read):
    spec = read(BIG, {"workerPools.general.machine": "big", "placement.tags": ["tier/tin", "team/web"]})
    assert settings(spec, "datastore", "datastore_cluster", "tags") == [
        None,
        "fast",
        ["team/web", "tier/gold"],
    ]


def test_an_entry_with_a_built_in_name_changes_the_default(read):
    spec = read("items: [{machineName: standard-node, cpus: 6}]")
    assert settings(spec, "cpus", "memory_gib") == [6, 8]


@pytest.mark.parametrize(
    "content",
    [
        BIG.encode("utf-8-sig"),
        BIG.encode("utf-16"),
        BIG.replace("\n", "  \r\n"),
        BIG.replace("16", '"16"'),
        f"---\n{BIG}    diskGib:\n",
        BIG.replace("  - machineName: big", "  - &big\n    machineName: big")
        + "  - {<<: *big, machineName: b}",
    ],
    ids=["bom", "utf-16", "crlf", "quoted", "blank", "anchor"],
)
def test_the_same_catalogue_saved_another_way(read, content):
    assert read(content).named_machines[0] == read(BIG).named_machines[0]


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "items:\n", "items: []"])
def test_an_empty_catalogue_is_none(read, content):
    assert read(content).named_machines == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (BIG + "  - {machineName: big}", ": big: is there 2 times"),
        ("items: [{machineName: old, machineHcl: 'resource {}'}]", ": item 1: has machineHcl"),
        ("items: [{machineName: a, memoryGb: 4}]", ": item 1.memoryGb: unknown key. Did you mean memoryGib?"),
        ("items: [{machineName: a}, {cpus: 4}]", ": item 2.machineName: is required"),
        ("items: [{machineName: a, cpus: 4, cpus: 8}]", ": line 1: 'cpus' is there twice"),
        ("items: {big: {cpus: 4}}", ": items: is not a list"),
        ("- machineName: big", ": must hold `items:` alone"),
        ("items: [", ": line "),
    ],
)
def test_a_bad_catalogue(read, content, expected):
    assert_begin_with(problems(read, content), CATALOGUE + expected)


def test_an_unknown_machine_is_refused_with_the_names_that_there_are(read):
    (found,) = problems(read, BIG, {"controlPlane.machine": "huge"})
    assert found.startswith("controlPlane.machine: there is no huge")
    assert "big, standard-master, standard-node" in found


def test_a_problem_names_the_layer_that_caused_it(read):
    found = problems(read, "items: [{machineName: tiny, cpus: 1}]", {"controlPlane.machine": "tiny"})
    assert_begin_with(found, f"{CATALOGUE}: tiny.cpus: is too small")


def test_the_cluster_needs_no_template_if_every_group_has_one(read):
    edits = {"placement.template": ABSENT, "workerPools.general.machine": "big"}
    assert_begin_with(problems(read, BIG, edits), "placement.template: is required")
    assert problems(read, BIG, edits | {"controlPlane.machine": "big"}) == []
