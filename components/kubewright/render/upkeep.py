"""What masters do unaided, on timers: backups, renewing certificates, and defragmenting etcd."""

from pydantic import SecretStr

from kubewright import rotation
from kubewright.job import Inputs, Job, static
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import UpkeepSettings
from kubewright.render import software
from kubewright.render.node import ADDRESS_LABEL
from kubewright.rotation import Kind
from kubewright.trust import Trust

_HOME = "/usr/local/lib/kubewright"
_UNITS = "/etc/systemd/system"
_METRICS_PORT = 2382


def intervals(plan: Plan) -> dict[str, int]:
    """In seconds, by task."""
    life = plan.spec.certificate_minutes * 60
    return {
        "backup": plan.spec.backup.every_minutes * 60,
        "renew": min(3600, life // 20),
        "approve": min(300, life // 20),  # A kubelet gives up on a request after a quarter of an hour.
        "defrag": 3600,
    }


def units(plan: Plan) -> list[str]:
    return [*(f"kubewright-{task}.timer" for task in intervals(plan)), "kubewright-metrics.socket"]


def settings(plan: Plan, trust: Trust) -> UpkeepSettings:
    spec, remote = plan.spec, bool(plan.spec.backup.s3.url)
    return UpkeepSettings(
        kubernetes=plan.cluster.kubernetes,
        backup=plan.cluster.backup,
        restic=plan.cluster.versions["restic"] if remote else None,
        secrets=trust.seal(f"{_text(spec.backup_passphrase)}\n{_text(spec.backup_secret_key)}") * remote,
        certificate_minutes=spec.certificate_minutes,
        keys=rotation.only(plan.cluster.keys, Kind.CA, Kind.SERVICE_ACCOUNT, Kind.SECRETS) if remote else {},
    )


def stack_tag(trust: Trust) -> str:
    return f"stack-{trust.seal('backups')}"


def task(script: str, plan: Plan, address: str, trust: Trust, **more: str | bool) -> Job:
    """One of the timers' scripts, or another that needs their inputs. Without `more`, as a timer runs it."""
    spec, s3 = plan.spec, plan.spec.backup.s3
    inputs: Inputs = {
        "address": address,
        "address-label": ADDRESS_LABEL,
        "virtual-ip": spec.api_host if plan.cluster.floating else "",
        "certificate-minutes": str(spec.certificate_minutes),
        "cluster-id": trust.cluster_id,
        "keep": str(spec.backup.keep),
        "reason": "scheduled",
        "forced": False,
        "s3-url": s3.url or "",
    }
    if s3.url:
        inputs |= {
            "cluster-name": plan.cluster.name,
            "stack-tag": stack_tag(trust),
            "releases": software.restic(plan),
            "s3-access-key": s3.access_key_id or "",
            "s3-secret-key": _text(spec.backup_secret_key),
            "s3-region": s3.region or "",
            "s3-keep-days": str(s3.keep_days),
            "s3-passphrase": _text(spec.backup_passphrase),
            "trust.json": trust.exported(),
        }
    return Job(script, inputs | more)


def upkeep_job(plan: Plan, master: Change, trust: Trust) -> Job:
    address = master.wanted.identity.address
    files = {
        "/usr/local/sbin/kubewright-task": static("kubewright-task.sh"),
        "/usr/local/sbin/kubewright-metrics": static("kubewright-metrics.sh"),
        f"{_UNITS}/kubewright@.service": static("kubewright@.service"),
        f"{_UNITS}/kubewright-metrics@.service": static("kubewright-metrics@.service"),
        f"{_UNITS}/kubewright-metrics.socket": _socket(address),
    }
    for name, seconds in intervals(plan).items():
        files[f"{_UNITS}/kubewright-{name}.timer"] = _timer(name, seconds)
        members = task(name, plan, address, trust, node=master.name).members()
        files |= {f"{_HOME}/{path}": text for path, text in members.items()}
    inputs: Inputs = {"units": units(plan), "joining": not (plan.founding or master.applied)}
    return Job("upkeep", {**task("upkeep", plan, address, trust).inputs, **inputs}, files)


def _text(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def _timer(name: str, seconds: int) -> str:
    return f"""\
[Timer]
Unit=kubewright@{name}.service
OnActiveSec={min(seconds, 300)}
OnUnitActiveSec={seconds}
AccuracySec=1

[Install]
WantedBy=timers.target
"""


def _socket(address: str) -> str:
    return f"""\
[Socket]
ListenStream={address}:{_METRICS_PORT}
FreeBind=yes
Accept=yes
MaxConnections=16
TriggerLimitIntervalSec=0

[Install]
WantedBy=sockets.target
"""
