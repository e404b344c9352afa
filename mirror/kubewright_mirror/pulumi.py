"""Where Pulumi's released programs for Linux on x86-64 are."""

from importlib.metadata import version

from kubewright_mirror.layout import Release

PLUGINS = ("command", "kubernetes", "vsphere")


def releases() -> list[Release]:
    return [cli(), *map(plugin, PLUGINS)]


def cli() -> Release:
    """The release that the installed SDK came out with."""
    wanted = f"v{version('pulumi')}"
    folder = f"github.com/pulumi/pulumi/releases/download/{wanted}"
    return Release(
        f"{folder}/pulumi-{wanted}-linux-x64.tar.gz", f"{folder}/pulumi-{wanted[1:]}-checksums.txt"
    )


def plugin_version(name: str) -> str:
    """The one that the installed SDK asks for."""
    return version(f"pulumi-{name}")


def plugin(name: str) -> Release:
    wanted = plugin_version(name)
    folder = f"github.com/pulumi/pulumi-{name}/releases/download/v{wanted}"
    return Release(
        f"{folder}/pulumi-resource-{name}-v{wanted}-linux-amd64.tar.gz",
        f"{folder}/pulumi-{name}_{wanted}_checksums.txt",
    )
