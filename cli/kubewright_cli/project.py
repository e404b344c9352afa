"""Makes a Pulumi project out of the current folder."""

import json
import sys
from pathlib import Path
lazy from importlib import metadata

from kubewright.spec.project import project_file
from kubewright_cli import stack as s

# Links to the files at the top of the checkout, which a wheel carries as copies.
TEMPLATE = Path(__file__).with_name("template")
PROJECT, PROGRAM, ENVIRONMENT = Path("Pulumi.yaml"), Path("__main__.py"), Path(".venv")


def check() -> None:
    """Refuses a folder that holds another program."""
    if PROGRAM.exists() and b"kubewright" in PROGRAM.read_bytes():
        return
    if taken := [file.name for file in (project_file(Path()), PROGRAM) if file and file.exists()]:
        s.fail(f"{' and '.join(taken)}: this folder holds another program. Use an empty one.", s.REFUSED)


def make(*, lab: bool = False) -> None:
    """Adds what is missing, and overwrites nothing."""
    check()
    files = {PROGRAM: (TEMPLATE / "program.txt").read_text()}
    if lab:
        files[Path("Pulumi.dev.yaml")] = (TEMPLATE / "lab-stack.yaml").read_text()
    if not project_file(Path()):
        files[PROJECT] = (TEMPLATE / "project.yaml").read_text()
        files[Path("requirements.txt")] = f"{_requirement()}\n"
        files[Path(".gitignore")] = f"/{ENVIRONMENT}\n__pycache__/\n"
        # Pulumi makes this environment from requirements.txt where it is missing, as in a colleague's copy.
        if sys.prefix != sys.base_prefix and not ENVIRONMENT.exists():
            ENVIRONMENT.symlink_to(sys.prefix)
    for file, text in files.items():
        if not file.exists():
            file.write_text(text)
            s.report(f"Wrote {file}")


def _requirement() -> str:
    """This very Kubewright, from wherever it was installed."""
    installed = metadata.distribution("kubewright")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"kubewright @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"kubewright @ {origin['url']}" if origin else f"kubewright=={installed.version}"
