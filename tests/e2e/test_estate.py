"""One cluster in a mixed estate: two Debian releases, two firewalls, two port groups, DHCP, an etcd disk."""

import json

import pytest
import yaml
from tests.e2e import workloads
from tests.e2e.stack import address, answers, eventually

from kubewright.render.node import ADDRESS_LABEL
from kubewright_lab import addresses, gateway, supply, walls, workshop
from kubewright_lab.vcenter import VCenter

pytestmark = [pytest.mark.e2e, pytest.mark.slow]

NODES = ["cp1", "w1", "w2"]
NAMED_MACHINE = {"machineName": "guarded", "template": "debian-12-ufw", "cpus": 3, "memoryGib": 5}


@pytest.fixture(scope="module")
def stack(new_stack, project):
    supply.build_templates(print, ["debian-12"])
    workshop.bake("debian-13-firewalld", workshop.INSTALL_FIREWALLD, workshop.SEAL)
    ufw = workshop.install("ufw"), "ufw allow ssh; ufw --force enable"
    workshop.bake("debian-12-ufw", *ufw, workshop.SEAL, source="debian-12")
    (project / "vsphere_named_machines.yaml").write_text(yaml.safe_dump({"items": [NAMED_MACHINE]}))

    stack = new_stack("estate", project=project).shrink(w1="dhcp")
    stack.config["docker"] = False
    stack.config["placement"].update(template="debian-13-firewalld", extraPortGroups=["backend"])
    stack.masters["nodes"]["cp1"] = {"address": address(11), "extraAddresses": {"backend": "10.213.1.11/24"}}
    stack.masters["etcdDiskGib"] = 8
    stack.pools["named"] = {"machine": "guarded", "memoryGib": 6, "nodes": {"w2": "dhcp"}}
    stack.up()
    return stack


def test_debian_12_runs_beside_13(stack):
    assert stack.ready_nodes() == NODES
    systems = [node["status"]["nodeInfo"]["osImage"] for node in stack.nodes().values()]
    assert [system.split()[2] for system in systems] == ["13", "13", "12"]
    workloads.assert_network_works(stack, *NODES)


def test_a_pool_picks_a_named_machine_and_overrides_it(stack):
    vm = stack.machines()["w2"]
    assert (vm.cpus, vm.memory_mib) == (3, 6 * 1024)
    with VCenter() as vcenter:
        assert vcenter.lineage(vm.moid)[0][1] == "debian-12-ufw"


def test_workers_are_known_by_their_leases(stack):
    outputs, status = json.loads(stack.stack_command("output", "nodes", "--json")), stack.status()
    leases = {name: stack.cards(name)[0] for name in ("w1", "w2")}
    assert len(set(leases.values()) & set(map(address, addresses.LEASED))) == 2
    for name, lease in leases.items():
        assert outputs[name]["address"] == status["nodes"][name]["address"] == lease


def test_the_second_card_carries_no_route_name_server_or_cluster_traffic(stack):
    assert stack.cards("cp1") == [address(11), "10.213.1.11"]
    for name, node in stack.nodes().items():
        first, second = stack.cards(name)
        assert second.startswith("10.213.1.")
        assert [each["address"] for each in node["status"]["addresses"]] == [first, name]
        assert node["metadata"]["annotations"]["flannel.alpha.coreos.com/public-ip"] == first
        routes = json.loads(stack.on(name, "ip -json route show default"))
        assert [route["gateway"] for route in routes] == [addresses.GATEWAY]
        assert "10.213.1." not in stack.on(name, "cat /etc/resolv.conf; resolvectl dns")
    assert stack.on("w1", "ssh-keyscan -t ed25519 10.213.1.11")


def test_the_firewalls_stay_on_and_open_only_what_the_cluster_needs(stack):
    assert stack.on("cp1", "firewall-cmd --state") == stack.on("w1", "firewall-cmd --state") == "running"
    assert "Status: active" in stack.on("w2", "ufw status")
    for node in NODES:
        own = stack.cards(node)[0]
        stack.on(
            node, f"systemd-run --unit stray python3 -m http.server --directory /var/empty --bind {own} 9999"
        )
        eventually(lambda: stack.try_on(node, f"curl --silent {own}:9999").returncode == 0)  # noqa: B023
        assert not answers(own, 9999)
        assert stack.kubectl("logs", f"client-{node}") == f"client-{node} is here\n"


def test_a_node_port_passes_the_firewalls_even_after_a_reload(stack):
    stack.on("cp1", "firewall-cmd --reload")
    stack.on("w1", "systemctl restart firewalld")
    stack.on("w2", "ufw reload")
    stack.kubectl("expose", "deployment/web-w1", "--name=outside", "--type=NodePort", "--port=8080")
    port = stack.get("service", "outside")["spec"]["ports"][0]["nodePort"]
    eventually(lambda: all(answers(stack.cards(node)[0], port) for node in NODES))
    workloads.assert_network_works(stack, *NODES)


def test_a_reboot_keeps_every_address_and_etcds_disk(stack):
    def boots():
        return {node["status"]["nodeInfo"]["bootID"] for node in stack.nodes().values()}

    before, old_boots = {node: stack.cards(node) for node in NODES}, boots()
    stack.power("power_off", *NODES)
    stack.power("power_on", *NODES)
    eventually(lambda: not boots() & old_boots and stack.ready_nodes() == NODES)
    assert {node: stack.cards(node) for node in NODES} == before
    assert stack.etcd_disk("cp1") == ("/dev/sdb", 8)
    workloads.assert_network_works(stack, *NODES)
    stack.refresh()
    assert stack.pulumi("preview", "--expect-no-changes").returncode == 0


def test_the_first_step_refuses_what_would_break_later(stack):
    workshop.bake("debian-13-used", "cloud-init clean; rm /etc/netplan/*; touch -d yesterday /etc/machine-id")
    walls.block_port(address(11), "tcp", 6443)
    squatter = {"address": address(32), "extraAddresses": {"backend": "10.213.1.1/24"}}
    stack.pools["used"] = {"template": "debian-13-used", "nodes": {"twin": address(31)}}
    stack.pools["new"] = {"template": "debian-13", "nodes": {"squatter": squatter, "walled": address(33)}}
    output = stack.up_fails("--continue-on-error")
    walls.remove_all()
    del stack.pools["used"], stack.pools["new"]

    for node, cause in {
        "twin": "the machine-id is the template's",
        "squatter": "10.213.1.1 is taken by the machine with the MAC address 02:00:00:00:00:02",
        "walled": f"TCP port 6443 of cp1 ({address(11)}) is blocked",
    }.items():
        assert any(f"{node}: " in line and cause in line for line in output.splitlines()), output
        assert stack.on(node, "find /opt /etc/kubernetes /usr/local/bin -type f || true") == ""
    stack.up()
    assert list(stack.machines()) == stack.ready_nodes() == NODES


def test_a_worker_follows_its_lease_to_a_new_address(stack):
    gateway.reserve(stack.on("w2", "cat /sys/class/net/ens192/address"), address(199))
    stack.power("power_off", "w2")
    stack.power("power_on", "w2")
    with VCenter() as vcenter:
        eventually(lambda: vcenter.guest_address(stack.vm("w2")) == address(199))
    stack.up("--refresh")
    assert stack.nodes()["w2"]["status"]["addresses"][0]["address"] == address(199)
    assert stack.nodes()["w2"]["metadata"]["labels"][ADDRESS_LABEL] == address(199)
    workloads.assert_network_works(stack, *NODES)  # `exec` checks the kubelet's certificate.


def test_etcd_and_the_floating_address_pass_both_firewalls(stack):
    masters = ["cp1", "cp2", "cp3"]
    stack.masters["template"] = "debian-12-ufw"
    stack.masters["nodes"] |= {"cp2": address(12), "cp3": address(13)}
    stack.up()
    assert stack.healthy_members("cp1") == masters
    assert stack.etcd_disk("cp3") == ("/dev/sdb", 8)
    assert stack.holders(masters) == ["cp1"]
    stack.power("power_off", "cp1")
    eventually(lambda: len(stack.holders(masters[1:])) == 1)
    stack.power("power_on", "cp1")
    eventually(lambda: stack.healthy_members("cp1") and stack.on("cp1", "systemctl is-active keepalived"))
    eventually(lambda: len(stack.holders(masters)) == 1, 20)


def test_destroy_leaves_no_vm(stack):
    stack.destroy()
    assert stack.machines() == {}
