"""The environment in which `pulumi` and `kubectl` are the lab's, apart from the user's own."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from kubewright_lab import addresses, certificates, host
from kubewright_lab.paths import BIN, STATE, UPSTREAM

DEV_STACK, UPSTREAM_STACK = "dev", "upstream"
PASSPHRASE = "kubewright-lab"
PULUMI_HOME = STATE / "pulumi"
BACKEND = STATE / "backend"
KUBECONFIG = STATE / "kubeconfig"
COMMANDS = STATE / "bin"


def stack_name() -> str:
    return UPSTREAM_STACK if UPSTREAM.exists() else DEV_STACK


def variables() -> dict[str, str]:
    """What to lay over the present environment. Laying it twice changes nothing."""
    return {
        "PATH": _path(),
        "PULUMI_HOME": str(PULUMI_HOME),
        "PULUMI_BACKEND_URL": f"file://{BACKEND}",
        "PULUMI_STACK": stack_name(),
        "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        # Pulumi's default follows the host's cores, though the steps mostly wait for machines.
        "PULUMI_PARALLEL": "32",
        "SSL_CERT_FILE": str(certificates.FOLDER / certificates.BUNDLE),
        "KUBECONFIG": str(KUBECONFIG),
        "KUBECACHEDIR": str(STATE / "kubectl-cache"),
        **_proxy_exceptions(),
    }


def exports(values: Mapping[str, str]) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())


def install() -> None:
    """Makes the folders and commands that `variables` names."""
    for folder in (PULUMI_HOME, BACKEND, COMMANDS):
        folder.mkdir(parents=True, exist_ok=True)
    for name, program in {"pulumi": "pulumi", "kubectl.real": "kubectl"}.items():
        (COMMANDS / name).unlink(missing_ok=True)
        (COMMANDS / name).symlink_to(_programs() / program)
    shutil.copyfile(host.SHELL_SCRIPTS / "kubectl.sh", COMMANDS / "kubectl")
    (COMMANDS / "kubectl").chmod(0o755)
    (STATE / "env.sh").write_text(exports(variables()))


def _programs() -> Path:
    return UPSTREAM / "bin" if UPSTREAM.exists() else BIN


def _path() -> str:
    # Only `pulumi` and `kubectl` go first. The rest go last, so that the user's own plugins win.
    venv = [str(Path(sys.prefix, "bin"))] if sys.prefix != sys.base_prefix else []
    present = [folder for folder in os.get_exec_path() if folder != str(BIN)]
    return os.pathsep.join(dict.fromkeys([str(COMMANDS), *venv, *present, str(_programs())]))


def _proxy_exceptions() -> dict[str, str]:
    if not any(os.environ.get(name) for name in ("HTTPS_PROXY", "https_proxy")):
        return {}
    present = (os.environ.get("NO_PROXY") or os.environ.get("no_proxy", "")).split(",")
    hosts = dict.fromkeys([*filter(None, present), addresses.VCENTER_HOST, str(addresses.SUBNET)])
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(hosts))
