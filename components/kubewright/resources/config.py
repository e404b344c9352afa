"""The one place that reads the stack's config."""

from pathlib import Path

import pulumi
from pulumi.runtime import config

from kubewright.problems import Refused
from kubewright.spec import catalogue
from kubewright.spec.model import Spec
from kubewright.spec.parse import parse_stack
from kubewright.spec.project import Project


def project_folder() -> Path:
    """Where Pulumi.yaml is. An older language host, such as the lab's, does not say, but starts us there."""
    return Path(pulumi.get_root_directory() or Path.cwd())


def spec_from_config() -> Spec:
    # pulumi.Config cannot list keys, so it would never notice a misspelt one.
    values = config.get_config_env() | config.CONFIG.get()
    if values.get("vsphere:allowUnverifiedSsl") == "true":
        pulumi.warn("vsphere:allowUnverifiedSsl: vCenter's certificate is not checked. Trust its CA instead.")
    try:
        machines, problems = catalogue.read(Project.at(project_folder()).stacks)
        return parse_stack(
            values, [key for key in values if config.is_config_secret(key)], problems, machines
        )
    except Refused as refusal:
        raise pulumi.RunError(refusal.report(f"Pulumi.{pulumi.get_stack()}.yaml")) from None


def vsphere_settings() -> dict[str, str]:
    """The inputs of the default vSphere provider."""
    values = config.get_config_env() | config.CONFIG.get()
    return {
        key.removeprefix("vsphere:"): value for key, value in values.items() if key.startswith("vsphere:")
    }
