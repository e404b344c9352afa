"""Reads what the stack's last update left behind, before anything is declared."""

import pulumi

from kubewright.state import State


def read_state(cluster: str) -> State:
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    answer = pulumi.runtime.invoke("pulumi:pulumi:readStackResourceOutputs", {"stackName": stack})
    return State(cluster, answer.value["outputs"])
