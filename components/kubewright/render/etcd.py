"""The etcd step."""

from kubewright.job import Inputs, Job, static
from kubewright.plan.change import Change
from kubewright.plan.model import Plan
from kubewright.plan.records import digest
from kubewright.render.text import exec_start
from kubewright.trust import Trust

DATA = "/var/lib/kubewright/etcd/data"
RESTORING = "/kubewright/restoring"  # A key that etcd has from the moment of a restore until its end.
CTL = "/usr/local/sbin/kubewright-etcdctl"
TURN = "/usr/local/sbin/kubewright-turn"


def peer_url(address: str) -> str:
    return f"https://{address}:2380"


def client_url(address: str) -> str:
    return f"https://{address}:2379"


def founders(plan: Plan) -> str:
    """The last lines of a founder's etcd.conf. A later member gets its own from the live cluster."""
    members = ",".join(f"{m.name}={peer_url(m.wanted.identity.address)}" for m in plan.masters)
    # With any founder rebuilt, this is another cluster, which no earlier founder's data fits.
    token = digest([plan.cluster.name, members, [plan.birth(master).update for master in plan.masters]])
    return _variables(
        {"INITIAL_CLUSTER": members, "INITIAL_CLUSTER_STATE": "new", "INITIAL_CLUSTER_TOKEN": token}
    )


def settings(name: str, address: str) -> str:
    values = {
        "NAME": name,
        "LISTEN_CLIENT_URLS": f"{client_url(address)},{client_url('127.0.0.1')}",
        "ADVERTISE_CLIENT_URLS": client_url(address),
        "LISTEN_PEER_URLS": peer_url(address),
        "INITIAL_ADVERTISE_PEER_URLS": peer_url(address),
    }
    for side in ("", "PEER_"):
        values |= {
            f"{side}CERT_FILE": "/etc/etcd/member.crt",
            f"{side}KEY_FILE": "/etc/etcd/member.key",
            f"{side}TRUSTED_CA_FILE": "/etc/etcd/ca.crt",
            f"{side}CLIENT_CERT_AUTH": "true",
        }
    return _variables(values)


def _variables(values: dict[str, str]) -> str:
    return "".join(f"ETCD_{key}={value}\n" for key, value in values.items())


def flags(address: str) -> dict[str, str]:
    return {
        "data-dir": DATA,  # As a flag, where the benchmark's scanners look for it.
        "listen-metrics-urls": f"http://{address}:2381",
        "tls-min-version": "TLS1.3",
        # The API servers compact every five minutes. This bounds the history should they stop.
        "auto-compaction-retention": "8h",
        # A founder of 3.6 that restarts before its first snapshot can save a faulty one as it replays.
        # At the next restart it then forgets every change of members. This many entries come in a create.
        "snapshot-count": "500",
    }


def etcd_job(plan: Plan, master: Change, trust: Trust, *, restoring: bool = False) -> Job:
    """For `restoring`, it puts etcd's files in place and starts nothing."""
    assert master.wanted.etcd
    address = master.wanted.identity.address
    inputs: Inputs = {
        "version": master.wanted.etcd.version,
        "address": address,
        "certificate-minutes": str(plan.spec.certificate_minutes),
        "restoring": restoring,
        "settings": settings(master.name, address),
        "founders": founders(plan) if plan.founding else "",
        "peers": [client_url(other) for other in plan.master_addresses if other != address],
    }
    files = {
        "/etc/etcd/ca.crt": trust.bundle("etcd-ca"),
        "/etc/etcd/ca.key": trust.in_use("etcd-ca").private,
        "/etc/systemd/system/etcd.service": static("etcd.service"),
        # As flags and not in etcd.conf, because etcd refuses an unknown flag and ignores an unknown variable.
        "/etc/systemd/system/etcd.service.d/flags.conf": exec_start(
            "/usr/local/bin/etcd", flags(address) | master.wanted.etcd.args
        ),
        CTL: static("kubewright-etcdctl.sh"),
        TURN: static("kubewright-turn.sh"),
    }
    return Job("etcd", inputs, files)
