"""`kubewright doctor`: can vCenter take this config?"""

import json
from pathlib import Path
from typing import Any

import typer

from kubewright.operations.doctor.findings import Check, Finding, Report
from kubewright.problems import Problem, Refused
from kubewright.spec.project import Project, project_around
from kubewright_cli import output as out
from kubewright_cli import stack as s
lazy from kubewright.operations.doctor.examine import examine
lazy from kubewright.operations.stack import deployed_in
lazy from kubewright.plan.model import Plan
lazy from kubewright.plan.planner import drafted
lazy from kubewright.plan.refusals import refusals
lazy from kubewright.spec import manifests, stack_file
lazy from kubewright.spec.parse import provider_settings


def doctor(stack: s.StackName = None, config_file: s.ConfigFile = None, as_json: s.AsJson = False) -> None:
    """Check the log-in, names, privileges, template, capacity, DRS and addresses. Changes nothing.

    Exits with 0 if there are warnings at most, 1 for an error, and 2 if the config is unreadable or refused.

    Example: kubewright doctor --stack prod
    """
    report = Report()
    try:
        plan, vsphere = _read_stack(stack, config_file, report)
    except Refused as refusal:
        report.add(Check.CONFIG, (Finding.of(*problem) for problem in refusal.problems))
    else:
        s.report("Asking vCenter, and trying the addresses.")
        examine(plan, vsphere, report)
    _show(report, as_json)
    failed = [check for check in Check if report.verdict(check) == "error"]
    raise typer.Exit(s.REFUSED if Check.CONFIG in failed else s.FAILED if failed else 0)


def _read_stack(name: str | None, file: Path | None, report: Report) -> tuple[Plan, dict[str, Any]]:
    """The plan that `up` would make, and the vSphere provider's settings. Raises Refused."""

    def ask(*arguments: str, file: Path | None = None) -> str:
        done = s.pulumi([*arguments, "--show-secrets"], name, config_file=file, capture=True)
        if done.returncode:
            message = "cannot be read. Run this in the project's folder, as you would `pulumi up`."
            raise Refused([Problem("stack", message)])
        return done.stdout

    config = json.loads(ask("config", "--json", file=file))
    values = {key: entry.get("value", "") for key, entry in config.items()}
    secret = [key for key, entry in config.items() if entry["secret"]]
    folder = project_around(Path())
    project = Project.at(folder)
    file = file or project.stack_file(name or ask("stack", "--show-name").strip())
    spec = stack_file.as_passed(values, secret, file, project)
    plan = drafted(
        deployed_in(ask("stack", "export")), spec, manifests=manifests.load(spec.manifests, folder)
    )
    report.add(Check.CONFIG, (Finding.of(*problem) for problem in refusals(plan)))
    return plan, provider_settings(values)


def _show(report: Report, as_json: bool) -> None:
    found = [
        (check, "error" if finding.fatal else "warning", finding)
        for check in Check
        for finding in report.findings.get(check, [])
    ]
    if as_json:
        findings = [
            {"check": check, "level": level, "key": each.key, "cause": each.cause, "remedy": each.remedy}
            for check, level, each in found
        ]
        out.print_json({"checks": {check: report.verdict(check) for check in Check}, "findings": findings})
        return
    out.table(["check", "result"], [[check, report.verdict(check)] for check in Check])
    typer.echo(
        "\n".join(["", *(f"{level}: {finding}" for _, level, finding in found)])
        if found
        else "\nAll is well."
    )
