"""The Containerfile's downloads."""

import io
import os
import tarfile

from kubewright_controller import programs
from kubewright_mirror import pulumi
from kubewright_mirror.layout import Release


def archive(*names):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(name)
            tar.addfile(member, io.BytesIO(name.encode()))
    return packed.getvalue()


def test_the_image_gets_pulumi_two_plugins_and_kubectl(internet, root):
    kubectl = "dl.k8s.io/release/v1.37.2/bin/linux/amd64/kubectl"
    internet.release(Release(kubectl, f"{kubectl}.sha256"), b"kubectl")
    internet.release(pulumi.cli(), archive("pulumi/pulumi-language-go", "pulumi/pulumi"))
    for name in ("command", "vsphere"):
        internet.release(pulumi.plugin(name), archive("README.md", f"pulumi-resource-{name}"))
    programs.download(root, "v1.37.2")
    assert {file.name: file.read_text() for file in root.iterdir() if os.access(file, os.X_OK)} == {
        "kubectl": "kubectl",
        "pulumi": "pulumi/pulumi",
        "pulumi-resource-command": "pulumi-resource-command",
        "pulumi-resource-vsphere": "pulumi-resource-vsphere",
    }
