"""The one place that reads the stack's config."""

from pathlib import Path

import pulumi
from pulumi.runtime import config

from kubewright.problems import Refused
from kubewright.spec import stack_file
from kubewright.spec.model import Spec
from kubewright.spec.parse import provider_settings
from kubewright.spec.project import Project


def project_folder() -> Path:
    """Where Pulumi.yaml is. An older language host, such as the lab's, does not say, but starts us there."""
    return Path(pulumi.get_root_directory() or Path.cwd())


def spec_from_config() -> Spec:
    values = _values()
    if values.get("vsphere:allowUnverifiedSsl") == "true":
        pulumi.warn("vsphere:allowUnverifiedSsl: vCenter's certificate is not checked. Trust its CA instead.")
    secret, stack = [key for key in values if config.is_config_secret(key)], pulumi.get_stack()
    try:
        project = Project.at(project_folder())
        return stack_file.as_passed(values, secret, project.stack_file(stack), project)
    except Refused as refusal:
        raise pulumi.RunError(refusal.report(f"Pulumi.{stack}.yaml")) from None


def vsphere_settings() -> dict[str, str]:
    """The inputs of the default vSphere provider."""
    return provider_settings(_values())


def _values() -> dict[str, str]:
    # pulumi.Config cannot list keys, so it would never notice a misspelt one.
    return {**config.get_config_env(), **config.CONFIG.get()}
