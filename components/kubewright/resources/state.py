"""Reads what the stack's last update left behind, before anything is declared."""

import time

import pulumi

from kubewright.state import State

_RETRIES = 5


def read_state(cluster: str) -> State:
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"

    def read() -> State:
        answer = pulumi.runtime.invoke("pulumi:pulumi:readStackResourceOutputs", {"stackName": stack})
        return State(cluster, answer.value["outputs"])

    for _ in range(_RETRIES):
        try:
            return read()
        except Exception as error:
            # The engine is saving the state as we read, and the file backend's `.attrs` is empty meanwhile.
            if "failed to load checkpoint" not in str(error):
                raise
            time.sleep(0.2)
    return read()
