import pytest
from tests.scripts.template import boot, give

LIBRARIES = ("common", "packages", "etcd-disk")
BOTH = "find_etcd_disk; mount_etcd_disk"


@pytest.fixture
def attach(node, trust):
    give(boot(node), trust, {"controlPlane.etcdDiskGib": 8})
    node.fake("lsblk", "cat $ROOT/disks")
    node.fake("mountpoint", "false")
    node.fake("mkfs.ext4", "touch $ROOT/labelled")
    node.fake("blkid", 'if [[ $1 == --label ]]; then [[ -e $ROOT/labelled ]]; else exit "$(<"$2.probe")"; fi')
    listing = node.file("disks", "")

    def attach(name, gib=8, probe=2, data=""):
        """`probe` is blkid's status: 0 for a find, 2 for none, 4 for an error, 8 for several."""
        disk = node.file(name, data.ljust(1 << 20, "\0"))
        node.file(f"{name}.probe", str(probe))
        listing.write_text(f"{listing.read_text()}{disk} {gib << 30} disk\n")
        return disk

    attach("sda", probe=0)
    return attach


def test_the_blank_disk_of_the_right_size_is_formatted_once(node, attach):
    attach("sdb", gib=9)
    disk = attach("sdc")
    node.run(f"{BOTH}; {BOTH}", *LIBRARIES)
    assert node.calls("mkfs") == [f"mkfs.ext4 -m 0 -L kubewright-etcd {disk}"]
    assert node.calls("systemctl start var-lib-kubewright-etcd.mount")


@pytest.mark.parametrize(
    "disks", [[{"probe": 0}], [{"probe": 4}], [{"probe": 8}], [{"data": "raw"}], [{}, {}]]
)
def test_no_disk_is_formatted_in_doubt(node, attach, disks):
    for number, disk in enumerate(disks):
        attach(f"disk{number}", **disk)
    assert "needs one blank disk of 8 GiB" in node.run(BOTH, *LIBRARIES, ok=False)
    assert not node.calls("mkfs")


def test_a_blank_disk_never_takes_the_place_of_a_lost_one(node, attach):
    attach("sdb")
    node.run(BOTH, *LIBRARIES)
    (node.root / "labelled").unlink()
    assert "etcd's disk is gone" in node.run(BOTH, *LIBRARIES, ok=False)
    assert len(node.calls("mkfs")) == 1
