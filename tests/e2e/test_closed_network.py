"""One VM is the only way in, as a bastion, and the only way out, as a proxy. The mirror lies beyond it."""

import asyncio
import base64
import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import asyncssh
import pytest
from tests.e2e import workloads
from tests.e2e.stack import address, answers, eventually, run, succeeded

from kubewright_lab import addresses, certificates, environment, machine, walls, workshop

pytestmark = [pytest.mark.e2e, pytest.mark.slow]

DOOR = address(5)
MIRROR_PORT = 18444
MIRROR = f"host.lab:{MIRROR_PORT}"
MIRROR_PASSWORD = "mirror's p@ss:w/rd $HOME #1%"
PROXY_PASSWORD = "proxy-password"  # tinyproxy's config takes no punctuation.
# As they are, in a URL, and in an Authorization header.
SECRETS = [
    form
    for password in (MIRROR_PASSWORD, PROXY_PASSWORD)
    for form in (
        password,
        "%" + password.encode().hex("%"),
        base64.b64encode(f"nodes:{password}".encode()).decode(),
    )
]
TINYPROXY = f"""\
User tinyproxy
Group tinyproxy
Port 3128
PidFile "/run/tinyproxy/tinyproxy.pid"
LogFile "/var/log/tinyproxy/tinyproxy.log"
LogLevel Connect
BasicAuth nodes {PROXY_PASSWORD}
"""


@pytest.fixture(scope="module")
def bare(new_stack):
    return new_stack("closed").shrink(w1=address(21))


@pytest.fixture(scope="module")
def mirror_log(bare):
    """Fills a mirror from the lab's, and serves it with TLS and a password."""
    folder, tls, log = (bare.folder / name for name in ("mirror", "tls", "mirror.log"))
    wanted = ["--config-file", bare.save_config(), "--image", workloads.IMAGE, "--skip", "github.com/pulumi/"]
    succeeded(run(["kubewright", "mirror", folder, *wanted, "--from", bare.config["mirrors"]["files"]]))
    certificates.issue(tls, "host.lab")
    serve = ["--serve", f"{addresses.HOST}:{MIRROR_PORT}", "--user", "nodes"]
    keys = ["--cert", tls / certificates.CERTIFICATE, "--key", tls / certificates.KEY]
    command = [Path(sys.executable).with_name("kubewright"), "mirror", folder, *serve, *keys]
    env = os.environ | {"KUBEWRIGHT_MIRROR_PASSWORD": MIRROR_PASSWORD}
    with log.open("w") as output, subprocess.Popen(command, env=env, stdout=output, stderr=output) as server:
        try:
            eventually(lambda: "Serving" in log.read_text(), 30)
            bare.config["mirrors"] = {
                "files": f"https://{MIRROR}",
                "images": f"https://{MIRROR}",
                "user": "nodes",
            }
            bare.config["trustedCas"] = (tls / certificates.CA).read_text()
            bare.set_secret("mirrorPassword", MIRROR_PASSWORD)
            yield log
        finally:
            server.terminate()


@contextlib.contextmanager
def tunnel(key, host_key, *target):
    """The operator's own `ssh -L`, for kubectl."""

    async def forward():
        known = ([asyncssh.import_public_key(host_key)], [], [])
        jump = await asyncssh.connect(
            DOOR, username="jump", client_keys=[key], known_hosts=known, config=None
        )
        return await jump.forward_local_port("127.0.0.1", 0, *target)

    loop = asyncio.new_event_loop()
    port = loop.run_until_complete(forward()).get_port()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield port
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture(scope="module")
def door(bare):
    """Debian's tinyproxy and OpenSSH. The bastion's account can forward, and has no shell."""
    key = asyncssh.generate_private_key("ssh-ed25519")
    workshop.start_vm("door", DOOR)
    workshop.run("door", workshop.install("tinyproxy"))
    workshop.run("door", f"echo '{TINYPROXY}' >/etc/tinyproxy/tinyproxy.conf; systemctl restart tinyproxy")
    workshop.run(
        "door",
        "useradd --create-home --shell /bin/false --password '*' jump; mkdir ~jump/.ssh\n"
        f"echo 'restrict,port-forwarding {key.export_public_key().decode()}' >~jump/.ssh/authorized_keys",
    )
    host_key = workshop.run("door", "cat /etc/ssh/ssh_host_ed25519_key.pub").strip()
    bare.config["proxy"] = {"url": f"http://{DOOR}:3128", "user": "nodes"}
    bare.config["bastion"] = {"host": DOOR, "user": "jump", "hostKey": host_key}
    bare.set_secret("proxyPassword", PROXY_PASSWORD)
    bare.set_secret("bastionPrivateKey", key.export_private_key().decode())
    walls.hide_nodes(but_for=DOOR)
    walls.close_mirror(but_for=DOOR)
    with tunnel(key, host_key, address(10), 6443) as port:
        bare.kubectl_options = [f"--server=https://127.0.0.1:{port}", f"--tls-server-name={address(10)}"]
        yield


@pytest.fixture(scope="module")
def stack(bare, mirror_log, door):
    bare.up()
    return bare


def files_with_secrets(vm, *as_user):
    folders = ["/etc", "/home", "/root", "/tmp", "/var/lib/kubewright", "/var/log", "/var/tmp"]
    return machine.run(vm, [*as_user, "grep", "-rlsF", "--file=-", *folders], "\n".join(SECRETS)).stdout


def test_the_bastion_is_the_only_way_in(stack):
    assert not any(answers(*target) for target in [(address(11), 22), (address(21), 22), (address(10), 6443)])
    assert stack.ready_nodes() == ["cp1", "w1"]
    assert all(node["ready"] for node in stack.status()["nodes"].values())


def test_files_images_and_packages_come_through_the_proxy(stack, mirror_log):
    workloads.assert_network_works(stack, "cp1", "w1")
    proxied = workshop.run("door", "cat /var/log/tinyproxy/tinyproxy.log")
    assert f"CONNECT {MIRROR}" in proxied
    assert "/debian/trixie/./keepalived" in proxied
    assert not any(address(last) + ":" in proxied for last in (10, 11, 21))
    for path in ("/kubelet", "/library/busybox/blobs/"):
        assert path in mirror_log.read_text()
    for direct in (f"https://{MIRROR}", f"http://{addresses.GATEWAY}:{addresses.MIRROR_PORT}"):
        assert stack.try_on("w1", f"curl --noproxy '*' --max-time 2 {direct}").returncode in (7, 28)


def test_the_proxy_and_the_mirror_do_ask_for_their_passwords(stack):
    ask = "curl --silent --output /dev/null --write-out '%{http_connect} %{http_code}' --proxy"
    assert stack.try_on("w1", f"{ask} {DOOR}:3128 https://{MIRROR}/v2/").stdout == "407 000"
    assert stack.on("w1", f"{ask} nodes:{PROXY_PASSWORD}@{DOOR}:3128 https://{MIRROR}/v2/") == "200 401"


def test_no_password_is_in_the_output_the_state_guestinfo_or_a_file_that_all_can_read(stack):
    as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups"
    on_nodes = [
        "cat /var/lib/cloud/instance/user-data.txt",
        "journalctl --output cat",
        f"{as_nobody} systemctl show containerd docker kubelet",
    ]
    texts = [
        *stack.outputs,
        stack.stack_command("export"),
        json.dumps(stack.get("pods,configmaps", "--all-namespaces")),
        *(stack.on(node, script) for node in ("cp1", "w1") for script in on_nodes),
    ]
    assert not [secret for secret in SECRETS for text in texts if secret in text]
    assert files_with_secrets(stack.vm("cp1")) != ""
    assert files_with_secrets(stack.vm("cp1"), *as_nobody.split()) == ""


def test_a_template_is_preloaded_through_the_proxy_and_keeps_no_password(stack):
    script = succeeded(run(["kubewright", "preload", "node", "--config-file", stack.save_config()]))
    passwords = {"MIRROR": MIRROR_PASSWORD, "PROXY": PROXY_PASSWORD}
    exports = environment.exports({f"KUBEWRIGHT_{key}_PASSWORD": value for key, value in passwords.items()})
    workshop.start_vm("builder")
    workshop.run("builder", exports + script)
    assert "kube-proxy" in workshop.run("builder", "grep -ao kube-proxy /var/lib/containerd/*bolt/meta.db")
    assert files_with_secrets("builder") == ""


def test_a_bastion_with_another_key_is_refused(stack):
    pinned = stack.config["bastion"]["hostKey"]
    stack.config["bastion"]["hostKey"] = (
        asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode().strip()
    )
    stack.pools["general"]["nodes"] = {}
    assert "bastion.hostKey" in stack.up_fails()
    assert "w1" in stack.machines()
    stack.config["bastion"]["hostKey"] = pinned


def test_a_worker_an_addon_and_then_the_cluster_are_removed_through_the_bastion(stack):
    stack.kubectl("delete", "pods,deployments", "--all", "--wait=false")
    assert "kube-router" in stack.kubectl("get", "daemonsets", "--all-namespaces")
    stack.config["addons"] = {"kubeRouter": False}
    stack.up()
    assert list(stack.nodes()) == ["cp1"] and "w1" not in stack.machines()
    assert "kube-router" not in stack.kubectl("get", "daemonsets", "--all-namespaces")
    stack.destroy()
    assert stack.machines() == {}
