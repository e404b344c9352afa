"""The lab's etcd and API server on loopback, with no nodes and no controllers."""

import contextlib
import json
import socket
import subprocess

from tests.e2e.stack import eventually

from kubewright import pki
from kubewright.render.text import kubeconfig
from kubewright_lab import paths
from kubewright_lab.supply import programs, versions


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class ApiServer:
    def __init__(self, folder):
        self.folder, self.port, self.config = folder, _free_port(), folder / "kubeconfig"

    def kubectl(self, *args, given=None):
        argv = [paths.BIN / "kubectl", f"--kubeconfig={self.config}", f"--cache-dir={self.folder}", *args]
        return subprocess.run(argv, input=json.dumps(given), capture_output=True, text=True, timeout=60)

    def create(self, item, *flags):
        return self.kubectl("create", "--filename=-", "--output=json", *flags, given=item)


@contextlib.contextmanager
def running(folder):
    server, life = ApiServer(folder), pki.AUTHORITY_LIFE
    ca = pki.authority("test")
    serving, admin = (
        pki.server(ca, "api", [], life, "localhost", "127.0.0.1"),
        pki.client(ca, "admin", ["system:masters"], life),
    )
    texts = {"ca.crt": ca.public, "serving.pem": "".join(serving), "tokens.key": pki.token_key().private}
    for name, text in texts.items():
        (folder / name).write_text(text)
    server.config.write_text(kubeconfig("test", f"127.0.0.1:{server.port}", ca.public, admin))
    clients, peers = (f"http://127.0.0.1:{_free_port()}" for _ in range(2))
    etcd = [
        programs.ETCD[0].outputs[0],
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
    ]
    flags = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": server.port,
        "service-cluster-ip-range": "10.96.0.0/24",
        "authorization-mode": "RBAC",
        "client-ca-file": "ca.crt",
        "tls-cert-file": "serving.pem",
        "tls-private-key-file": "serving.pem",
        "service-account-issuer": "test",
        "service-account-key-file": "tokens.key",
        "service-account-signing-key-file": "tokens.key",
    }
    _, api = programs.kubernetes("kube-apiserver", versions.KUBERNETES_PREBUILT[-1])
    commands = [
        [*etcd, f"--listen-peer-urls={peers}"],
        [api, *(f"--{key}={value}" for key, value in flags.items())],
    ]
    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for argv in commands:
            process = stack.enter_context(subprocess.Popen(argv, cwd=folder, stdout=log, stderr=log))
            stack.callback(process.kill)
        eventually(lambda: server.kubectl("get", "namespace", "kube-system").returncode == 0)
        yield server
