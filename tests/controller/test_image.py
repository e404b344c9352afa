"""The Containerfile's context."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_it_holds_every_file_of_the_wheel_and_what_links_point_to():
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    files = (file.resolve() for folder in folders for file in (ROOT / folder).rglob("*"))
    needed = {file.relative_to(ROOT).parts[0] for file in files} | {project["project"]["readme"]}
    assert needed - let_in == set()
