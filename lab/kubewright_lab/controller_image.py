"""Puts together what the Containerfile does, from this machine's Python and the lab's programs."""

import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from kubewright_lab import host, paths, plugins
from kubewright_lab.supply import files, registry

_NAME = "kubewright/machine-controller:lab"
IMAGE = f"docker.io/{_NAME}"

_BIN, _LIBRARIES, _PACKAGES = "usr/local/bin", "usr/local/libraries", "opt/kubewright"
_PYTHON = Path(sys.executable).resolve()
_UNUSED = {"__pycache__", "ensurepip", "idlelib", "site-packages", "test", "tkinter"}
_STAND_IN = """\
#!/usr/local/bin/python
import runpy, sys
sys.argv[1:1] = [{name!r}, {version!r}]
runpy.run_module("kubewright_lab.plugins", run_name="__main__")
"""


def publish() -> None:
    """In the lab's mirror, with the controller as it is now in this checkout."""
    interpreter, packages = _interpreter(), dict(_dependencies())
    libraries = _libraries(file for file in [*interpreter.values(), *packages.values()] if _is_linked(file))
    variables = {
        "PATH": f"/{_BIN}",
        "HOME": "/tmp",
        "USER": "kubewright",
        "PYTHONPATH": f"/{_PACKAGES}",
        "PYTHONPYCACHEPREFIX": "/tmp/compiled",
        "LD_LIBRARY_PATH": f"/{_LIBRARIES}",
    }
    settings = {
        "Env": [f"{name}={value}" for name, value in variables.items()],
        "Entrypoint": ["python", "-m", "kubewright_controller"],
        "User": "65532:65532",
    }
    with TemporaryDirectory() as scratch:
        layers: list[files.Tree] = [interpreter | libraries, packages, _programs(Path(scratch)), dict(_own())]
        registry.publish(paths.MIRROR / "v2", _NAME, layers, settings)


def _below(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name not in _UNUSED and entry.suffix != ".a":
            yield from _below(entry) if entry.is_dir() else [entry] * entry.is_file()


def _interpreter() -> dict[str, Path]:
    """Python finds its standard library beside itself, so the host's paths and links play no part."""
    source = Path(sysconfig.get_path("stdlib"))
    target = f"usr/local/{sys.platlibdir}/{source.name}"
    standard = {f"{target}/{file.relative_to(source)}": file for file in _below(source)}
    return {f"{_BIN}/python": _PYTHON, **standard}


def _is_linked(file: Path) -> bool:
    return file == _PYTHON or file.suffix == ".so"


def _libraries(programs: Iterable[Path]) -> dict[str, Path]:
    """Without those that a package brings along. Only the loader, which has no name, keeps its path."""
    found = re.findall(r"(?:(\S+) => )?(/\S+) \(0x", host.run("ldd", *programs))
    return {
        f"{_LIBRARIES}/{name}" if name else path.removeprefix("/"): Path(path)
        for name, path in sorted(found)
        if not Path(path).is_relative_to(sysconfig.get_path("platlib"))
    }


def _dependencies() -> Iterator[tuple[str, Path]]:
    """The Kubernetes SDK is left out: it is large, and no Machine's stack imports it."""
    seen, waiting = {"kubewright", "pulumi-kubernetes"}, [metadata.distribution("kubewright")]
    while waiting:
        for requirement in waiting.pop().requires or []:
            name = re.split(r"[^-\w.]", requirement)[0]
            if name in seen or re.search(r"extra == ['\"](?!controller)", requirement):
                continue
            seen.add(name)
            for package in metadata.distributions(name=name):  # None, if it is for another platform.
                waiting.append(package)
                own = (file for file in package.files or [] if not {"..", "__pycache__"} & {*file.parts})
                yield from ((f"{_PACKAGES}/{file}", Path(file.locate())) for file in own)


def _own() -> Iterator[tuple[str, Path]]:
    """Laid out as in the wheel. The stand-ins are the lab's."""
    names = ("kubewright", "kubewright_controller", "kubewright_lab", "kubewright_mirror")
    folders = {name: Path(str(spec.origin)).parent for name in names if (spec := find_spec(name))}
    if not (folders["kubewright"] / "scripts").is_dir():
        folders["kubewright/scripts"] = folders["kubewright"].parents[1] / "scripts"
    for name, folder in folders.items():
        yield from ((f"{_PACKAGES}/{name}/{file.relative_to(folder)}", file) for file in _below(folder))


def _programs(scratch: Path) -> dict[str, Path]:
    """The plugins are those that the lab's own `pulumi` uses."""
    programs = {name: paths.BIN / name for name in ("pulumi", "kubectl")}
    for name, used in plugins.in_use().items():
        launcher = scratch / name
        launcher.write_text(_STAND_IN.format(name=name, version=metadata.version(f"pulumi-{name}")))
        launcher.chmod(0o755)
        programs[f"pulumi-resource-{name}"] = Path(used) if Path(used).is_absolute() else launcher
    return {f"{_BIN}/{name}": program for name, program in programs.items()}
