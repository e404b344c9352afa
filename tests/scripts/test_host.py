import pytest

APT_LOCK = "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (unattended-upgr)"
DPKG_LOCK = "dpkg: error: dpkg frontend lock was locked by another process with pid 7"


@pytest.mark.parametrize("complaint", [APT_LOCK, DPKG_LOCK])
def test_a_lock_is_waited_for_and_its_holder_named_once(node, complaint):
    node.fake("apt-get", f"echo >>tries; (($(wc -l <tries) > 3)) || {{ echo '{complaint}' >&2; exit 100; }}")
    assert node.run("patiently apt-get update", "common", "packages") == f"cp1: waiting: {complaint}\n"
    assert len(node.calls("apt-get")) == 4


@pytest.mark.parametrize(
    ("complaint", "error"), [(APT_LOCK, "still locked"), ("E: No such package", "failed")]
)
def test_apt_gives_up_with_the_cause(node, complaint, error):
    node.fake("apt-get", f"echo '{complaint}' >&2; exit 100")
    output = node.run("PACKAGE_LOCK_SECONDS=0; patiently apt-get update", "common", "packages", ok=False)
    assert complaint in output
    assert error in output.splitlines()[-1]


def test_only_missing_packages_are_installed(node):
    node.fake("dpkg-query", "[[ ${*: -1} == curl ]] && echo installed")
    node.fake("dpkg")
    node.fake("apt-get")
    node.run("install_packages curl", "common", "packages")
    assert not node.calls("apt-get")
    node.run("install_packages curl iptables", "common", "packages")
    assert node.calls("apt-get install")[0].endswith("confold iptables")


def test_swap_is_switched_off_for_good(node):
    lines = ["UUID=1 /swap ext4 defaults 0 1", "# /old none swap sw 0 0", "LABEL=swap /data xfs defaults 0 2"]
    swap = ["/swap.img\tnone\tswap\tsw\t0\t0", "  UUID=2 swap swap defaults 0 0"]
    fstab = node.file("etc/fstab", "\n".join([*lines, *swap, ""]))
    node.file("proc/swaps", "Filename\n/swap.img\n")
    node.fake("swapoff")
    node.run("mkdir -p $ROOT/etc/systemd/system; disable_swap; disable_swap", "common", "host")
    assert fstab.read_text().splitlines() == lines + [f"#{line}" for line in swap]
    assert node.calls("swapoff --all")
    assert (node.root / "etc/systemd/system/swap.target").is_symlink()


@pytest.mark.parametrize(
    ("system", "version", "machine", "supported"),
    [
        ("debian", "12", "x86_64", True),
        ("debian", "13", "x86_64", True),
        ("ubuntu", "24.04", "x86_64", True),
        ("ubuntu", "26.04", "x86_64", True),
        ("ubuntu", "22.04", "x86_64", False),
        ("debian", "", "x86_64", False),
        ("debian", "13", "aarch64", False),
        ("alpine", "3.20", "x86_64", False),
    ],
)
def test_supported_systems(node, system, version, machine, supported):
    node.file("etc/os-release", f"ID={system}\n" + f'VERSION_ID="{version}"\n' * bool(version))
    node.fake("uname", f"echo {machine}")
    output = node.run("check_system", "common", "checks", ok=supported)
    assert supported or f"{system} {version} on {machine} is not supported" in output


def test_a_disk_is_rescanned_before_its_partition_and_file_system_grow(node):
    node.file("sys/class/block/sda/device/rescan", "")
    node.fake("cloud-init", "grep -q 1 $ROOT/sys/class/block/sda/device/rescan")
    node.run("grow_disk", "common", "host")
    assert [call.split()[3] for call in node.calls("cloud-init")] == ["growpart", "resizefs"]


def test_a_disk_that_does_not_grow_fails_the_step(node):
    node.fake("cloud-init", "echo no space; exit 1")
    assert "no space" in node.run("grow_disk", "common", "host", ok=False)
