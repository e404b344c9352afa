"""What a bastion changes in the program. The mock engine runs no hook, so nothing is dialled."""

import json

import asyncssh
from tests.program.engine import COMMAND, differences, run, without_secrets
from tests.support.configs import config

KEY = asyncssh.generate_private_key("ssh-ed25519")
BASTION = {
    "bastion": {"host": "127.0.0.1", "user": "jump", "hostKey": KEY.export_public_key().decode().strip()},
    "bastionPrivateKey": KEY.export_private_key().decode(),
}


def test_steps_and_the_kubernetes_provider_go_through_it():
    made = run(config(BASTION, masters="cp1", workers="w1"))
    for step in made.of_type(COMMAND).values():
        assert step.inputs["connection"]["proxy"]["hostKey"] == BASTION["bastion"]["hostKey"]
    assert made["k8s/w1/install"].request.hooks.before_create
    (cluster,) = json.loads(made["k8s/kubernetes"].inputs["kubeconfig"])["clusters"]
    assert cluster["cluster"]["server"].startswith("https://127.0.0.1:")
    assert cluster["cluster"]["tls-server-name"] == "198.51.100.10"
    in_clear = json.dumps([without_secrets(made.marked, lambda _: None) for made in made.by_urn.values()])
    assert BASTION["bastionPrivateKey"].splitlines()[2] not in in_clear


def test_a_new_bastion_reruns_no_step():
    before = run(config(masters="cp1", workers="w1"))
    after = run(config(BASTION, masters="cp1", workers="w1"), after=before)
    assert not {name for name in differences(before, after) if name.startswith(("cp1/", "w1/"))}
