"""The names that `kubewright init` offers."""

from kubewright.live.inventory import Item, Kind
from kubewright.operations.proposal import by_name


def offered(*paths):
    return list(by_name(Item(Kind.NETWORK, None, path, {}) for path in paths))


def test_namesakes_are_offered_by_their_paths():
    assert offered("/dc/network/b/k8s", "/dc/network/lan", "/dc/network/a/k8s") == [
        "/dc/network/a/k8s",
        "/dc/network/b/k8s",
        "lan",
    ]


def test_namesakes_in_folders_that_the_user_may_not_see_do_not_spoil_the_choice():
    assert offered("/.../k8s", "/.../k8s", "/dc/network/lan") == ["/.../k8s", "lan"]
