"""One `pulumi up` of one Machine's stack, as a process that reads an order and writes an outcome."""

import sys
from datetime import UTC, datetime
from pathlib import Path

import pulumi
from pulumi import automation

from kubewright.live.failure import Failure
from kubewright.plan.change import Change
from kubewright.problems import Refused
from kubewright.resources.base import Context
from kubewright.resources.worker import Worker
from kubewright.spec.model import Spec
from kubewright_controller import admission
from kubewright_controller.kube import Kube
from kubewright_controller.ledger import COMPONENT, Ledger
from kubewright_controller.planning import in_own_words, plan_of
from kubewright_controller.runs import ORDER, OUTCOME, Order, Outcome
from kubewright_controller.settings import Settings

_PROJECT, _DEPLOYMENT_VERSION = "kubewright-machine", 3


def declare(settings: Settings, order: Order, ledger: Ledger) -> None:
    name, token = order.machine.name, admission.new_token()
    change = Change(name, ledger.begun, ledger.deployed(name))
    if change.resized and change.machine and change.machine.foreign_disks:
        raise pulumi.RunError("Its VM holds disks that are not its own. Detach them, and it is resized.")
    plan = plan_of(settings, Spec.model_validate_json(order.spec), change)
    context = Context(COMPONENT, ledger.state, plan, ledger.trust(settings.handover, token))

    async def admit() -> None:
        await Kube().create(admission.token_secret(token, name, datetime.now(UTC)))

    try:
        Worker(context, settings.handover.home, settings.vm_name(name), admit)
    except Refused as refusal:
        raise pulumi.RunError(" ".join(map(str, in_own_words(refusal, order.machine).problems))) from None


def _workspace(settings: Settings, ledger: Ledger, folder: Path) -> automation.LocalWorkspaceOptions:
    """The log-in is not config, or the state would hold a password that has since changed."""
    login = settings.login
    variables = {
        "PULUMI_BACKEND_URL": f"file://{folder}",
        "PULUMI_CONFIG_PASSPHRASE": ledger.seed.private,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "VSPHERE_SERVER": login.server,
        "VSPHERE_USER": login.user,
        "VSPHERE_PASSWORD": login.password,
    } | ({"SSL_CERT_FILE": str(settings.folder / "ca.pem")} if login.ca else {})
    return automation.LocalWorkspaceOptions(work_dir=str(folder), pulumi_home=str(folder), env_vars=variables)


def apply(order: Order, folder: Path) -> Outcome:
    settings, ledger, errors = Settings.read(order.settings), order.ledger, list[str]()

    def note(event: automation.EngineEvent) -> None:
        if (said := event.diagnostic_event) and said.severity in ("error", "info#err"):
            errors.append(said.message.strip().removeprefix("an unhandled error occurred: "))

    stack = automation.create_stack(
        order.machine.name,
        _PROJECT,
        lambda: declare(settings, order, ledger),
        opts=_workspace(settings, ledger, folder),
    )
    if ledger.deployment:
        stack.import_stack(automation.Deployment(_DEPLOYMENT_VERSION, ledger.deployment))
    try:
        if ledger.deployment:
            stack.refresh(on_event=note, color="never")  # Volumes come and go, and DHCP has its own mind.
            ledger = ledger.but(deployment=stack.export_stack().deployment)
            if order.ledger.done and not ledger.deployed(order.machine.name).machine:
                raise Failure("Its VM is gone.")
        stack.up(on_event=note, color="never")
    except Failure as failure:
        return Outcome(deployment=order.ledger.deployment, error=str(failure))
    except automation.CommandError as error:
        return Outcome(
            deployment=stack.export_stack().deployment, error="\n".join(dict.fromkeys(errors)) or str(error)
        )
    return Outcome(deployment=stack.export_stack().deployment)


if __name__ == "__main__":
    work = Path(sys.argv[1])
    outcome = apply(Order.model_validate_json((work / ORDER).read_text()), work)
    (work / OUTCOME).write_text(outcome.model_dump_json())
