"""A real S3 server on the lab's bridge."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from tests.e2e.stack import address, eventually, succeeded

from kubewright_lab.paths import BIN

PORT = 18333
URL = f"http://{address(254)}:{PORT}/backups/cluster"
ACCESS_KEY, SECRET_KEY = "lab", "lab-secret-key"
PASSPHRASE = 'it\'s $(a) "long" passphrase'


def _listens():
    with socket.socket() as probe:
        return probe.connect_ex((address(254), PORT)) == 0


@contextmanager
def serving(folder):
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "lab", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = {
        "dir": folder,
        "ip": "127.0.0.1",
        "master.port": 19333,
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.port": 18080,
        "volume.max": 32,
        "filer.port": 18888,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.ip.bind": address(254),
        "s3.port": PORT,
        "s3.port.iceberg": 0,
    }
    argv = [BIN / "weed", "server", *(f"-{name}={value}" for name, value in flags.items())]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(argv, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(_listens, 60)
            restic("init", "--repo", f"s3:{URL}-{server.pid}")  # It makes the bucket.
            yield
        finally:
            server.kill()


def configure(stack):
    stack.config["backup"] = {"s3": {"url": URL, "accessKeyId": ACCESS_KEY}}
    stack.set_secret("backupSecretKey", SECRET_KEY)
    stack.set_secret("backupPassphrase", PASSPHRASE)


def restic(*args, passphrase=PASSPHRASE):
    """As an operator would run it, with nothing of the cluster or the stack."""
    env = {
        "PATH": os.environ["PATH"],
        "RESTIC_REPOSITORY": f"s3:{URL}",
        "RESTIC_PASSWORD": passphrase,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    }
    argv = [BIN / "restic", "--no-cache", *args]
    return succeeded(subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60))
