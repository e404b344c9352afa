"""Drives one stack on the lab as an operator would: edit the file, run `pulumi`, look with `kubectl`."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import yaml

from kubewright_lab import environment, machine
from kubewright_lab.vcenter import VCenter

ROOT = Path(__file__).parents[2]
DEADLINE = 900


def address(last):
    return f"10.213.0.{last}"


# The answers that `kubewright init` needs on the lab.
INIT_FLAGS = (
    "--server 127.0.0.1:18443 --user lab --datacenter lab --compute-cluster compute --datastore storage "
    f"--template debian-13 --port-group nodes --subnet {address(0)}/24 "
    f"--gateway {address(1)} --dns-server {address(1)}"
).split()


def answers(host, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host, port)) == 0


def run(argv, *, cwd=ROOT, seconds=DEADLINE, stdin="", log=None):
    """In the lab's environment. A stuck `pulumi` outlasts SIGTERM, so the deadline kills its session."""
    env = os.environ | environment.variables()
    output = subprocess.PIPE if log is None else log.open("w")
    with subprocess.Popen(
        argv,
        cwd=cwd,
        env=env,
        text=True,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(stdin, timeout=seconds)
        except BaseException:
            session = subprocess.run(["pgrep", "-s", str(process.pid)], capture_output=True, text=True)
            for pid in session.stdout.split():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            raise
    if log:
        output.close()
        out, err = log.read_text(), ""
    return subprocess.CompletedProcess(argv, process.returncode, out, err)


def succeeded(done):
    assert done.returncode == 0, f"{done.args}\n{done.stdout[-6000:]}\n{done.stderr[-2000:]}"
    return done.stdout


def eventually(check, seconds=120):
    """Returns the first true result, or raises what `check` last did."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


def without_forks(listing):
    """A child has its parent's name until it runs a program, as keepalived's check has every second."""
    rows = [line.split() for line in listing.splitlines()]
    pids = {pid for _, pid, *_ in rows}
    return "\n".join(" ".join(process) for parent, *process in rows if parent not in pids)


class Stack:
    """`config` starts as the dev stack's keys under `kubewright:`. A change there is the next edit."""

    def __init__(self, name, folder, project=ROOT):
        self.name, self.folder, self.project = name, folder, project
        self._document = yaml.safe_load((ROOT / "Pulumi.dev.yaml").read_text())
        settings = self._document["config"]
        self.config = {
            key.partition(":")[2]: settings.pop(key)
            for key in list(settings)
            if key.startswith("kubewright:")
        }
        self.outputs = []
        self.kubeconfig = folder / "kubeconfig"
        self.kubectl_options = []

    @property
    def masters(self):
        return self.config["controlPlane"]

    @property
    def pools(self):
        return self.config["workerPools"]

    def shrink(self, **workers):
        """To one master, and these workers."""
        self.masters["nodes"] = {"cp1": address(11)}
        self.pools["general"]["nodes"] = workers
        return self

    def set_flag(self, part, flag, value):
        self.config["extraArgs"].setdefault(part, {})[flag] = value

    def unset_flag(self, part, flag):
        del self.config["extraArgs"][part][flag]

    def save_config(self):
        file = self.folder / f"Pulumi.{self.name}.yaml"
        settings = self._document["config"] | {
            f"kubewright:{key}": value for key, value in self.config.items()
        }
        file.write_text(yaml.safe_dump(self._document | {"config": settings}))
        return file

    def pulumi(self, *args):
        file = self.save_config()
        log = self.folder / f"{len(self.outputs):02}-{args[0]}.log"
        options = ["--stack", self.name, "--config-file", str(file), "--non-interactive"]
        done = run(["pulumi", *args, *options], cwd=self.project, log=log)
        self.outputs.append(done.stdout)
        return done

    def set_secret(self, key, value):
        file = self.save_config()
        argv = ["pulumi", "config", "set", "--secret", key, "--stack", self.name, "--config-file", str(file)]
        succeeded(run(argv, cwd=self.project, stdin=value))
        self.config[key] = yaml.safe_load(file.read_text())["config"][f"kubewright:{key}"]

    def try_kubewright(self, *args):
        """Both streams are in the log, and apart in the result."""
        config = ["--config-file", str(self.save_config())] * (args[0] in ("rotate", "recreate"))
        began = time.monotonic()
        done = run(["kubewright", *args, "--stack", self.name, *config], cwd=self.project)
        took = f"{args}: {done.returncode} after {time.monotonic() - began:.1f} s\n"
        (self.folder / f"{len(self.outputs):02}-{args[0]}.log").write_text(took + done.stdout + done.stderr)
        self.outputs.append(done.stdout + done.stderr)
        assert "Traceback" not in self.outputs[-1], self.outputs[-1][-4000:]
        return done

    def kubewright(self, *args):
        return succeeded(self.try_kubewright(*args))

    def kubewright_fails(self, *args):
        done = self.try_kubewright(*args)
        assert done.returncode != 0, self.outputs[-1]
        return self.outputs[-1]

    def backups(self):
        return json.loads(self.try_kubewright("backup", "list", "--json").stdout)

    def status(self):
        done = self.try_kubewright("status", "--json")
        status = json.loads(done.stdout)
        assert done.returncode == bool(status["attention"])
        return status | {"nodes": {node["name"]: node for node in status["nodes"]}}

    def credential(self, label):
        resources = json.loads(self.stack_command("export", "--show-secrets"))["deployment"]["resources"]
        found = [item["outputs"]["input"] for item in resources if item["urn"].endswith(f"/{label}")]
        return json.loads(found[0]["plaintext"]) if found else None

    def create(self):
        # Given a stack file, Pulumi would write to it. The salt in ours takes over at the first update.
        settings = self.project / f"Pulumi.{self.name}.yaml"
        settings.write_text(f"encryptionsalt: {self._document['encryptionsalt']}\n")
        try:
            succeeded(run(["pulumi", "stack", "init", self.name, "--no-select"], cwd=self.project))
        finally:
            settings.unlink()

    def up(self, *flags):
        """Applies the edit, and makes sure that nothing is left to do."""
        output = succeeded(self.pulumi("up", "--yes", "--skip-preview", *flags))
        succeeded(self.pulumi("up", "--yes", "--skip-preview", "--expect-no-changes"))
        self.save_kubeconfig()
        return output

    def up_fails(self, *flags):
        done = self.pulumi("up", "--yes", "--skip-preview", *flags)
        assert done.returncode != 0, done.stdout[-3000:]
        assert "Traceback" not in done.stdout
        if self.kubeconfig.exists():
            assert self.stack_command("output", "kubeconfig", "--show-secrets") == self.kubeconfig.read_text()
        return done.stdout

    def preview(self):
        return succeeded(self.pulumi("preview"))

    def refused(self):
        done = self.pulumi("preview")
        assert done.returncode != 0, done.stdout[-3000:]
        assert "Traceback" not in done.stdout
        return done.stdout

    def refresh(self):
        succeeded(self.pulumi("refresh", "--yes", "--skip-preview"))

    def cancel(self):
        succeeded(run(["pulumi", "cancel", "--yes", "--stack", self.name], cwd=self.project))

    def destroy(self):
        succeeded(self.pulumi("destroy", "--yes", "--skip-preview"))

    def stack_command(self, *args):
        return succeeded(run(["pulumi", "stack", *args, "--stack", self.name], cwd=self.project))

    def save_kubeconfig(self, output="kubeconfig"):
        self.kubeconfig.write_text(self.stack_command("output", output, "--show-secrets"))

    def try_kubectl(self, *args, stdin=""):
        options = ["--kubeconfig", str(self.kubeconfig), *self.kubectl_options]
        return run([environment.COMMANDS / "kubectl.real", *options, *args], stdin=stdin, seconds=200)

    def kubectl(self, *args, stdin=""):
        return succeeded(self.try_kubectl(*args, stdin=stdin))

    def get(self, *args):
        return json.loads(self.kubectl("get", *args, "--output=json", "--request-timeout=10s"))

    def apply(self, *objects):
        items = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "--filename=-", stdin=json.dumps(items))

    def nodes(self):
        return {node["metadata"]["name"]: node for node in self.get("nodes")["items"]}

    def ready_nodes(self):
        def ready(node):
            return any((c["type"], c["status"]) == ("Ready", "True") for c in node["status"]["conditions"])

        return sorted(name for name, node in self.nodes().items() if ready(node))

    def vm(self, node):
        return f"kubewright-{self.name}-k8s-{node}"

    def machines(self):
        """By node name."""
        with VCenter() as vcenter:
            machines = vcenter.machines()
        return {vm.name.removeprefix(self.vm("")): vm for vm in machines if vm.name.startswith(self.vm(""))}

    def power(self, action, *nodes):
        with VCenter() as vcenter:
            for node in nodes:
                getattr(vcenter, action)(self.vm(node))

    def try_on(self, node, script):
        """On the node's console, which leaves no trace in sshd's log."""
        return machine.run(
            self.vm(node), ["bash", "-ec", f"PATH=/usr/local/sbin:/usr/local/bin:$PATH; {script}"]
        )

    def on(self, node, script):
        return succeeded(self.try_on(node, script)).strip()

    def healthy_members(self, through):
        """The names of etcd's members, all of which must be healthy and voting."""
        self.on(through, "kubewright-etcdctl endpoint health --cluster")
        members = json.loads(self.on(through, "kubewright-etcdctl member list -w json"))["members"]
        assert not any(member.get("isLearner") for member in members)
        return sorted(member["name"] for member in members)

    def holders(self, masters):
        """Of the floating address."""
        return [name for name in masters if self.on(name, f"ip address show to {self.masters['virtualIp']}")]

    def cards(self, node):
        """The addresses of the first card and of the second, without the floating one."""
        links = {link["ifname"]: link for link in json.loads(self.on(node, "ip -json -4 address"))}
        return [links[name]["addr_info"][0]["local"] for name in ("ens192", "ens224")]

    def etcd_disk(self, master):
        """The device that holds etcd's data, and its size in GiB."""
        data = "/var/lib/kubewright/etcd/data/member/snap/db"
        disk, size = self.on(master, f"findmnt -n --bytes --output SOURCE,SIZE --target {data}").split()
        return disk, round(int(size) / 2**30)

    def logins(self, nodes):
        count = "journalctl --unit ssh --output cat | grep -c 'Accepted publickey'"
        return {node: int(self.on(node, count)) for node in nodes}

    def processes(self, nodes):
        """The services and static pods that run on each node. A restart shows as a difference."""
        names = "containerd,dockerd,etcd,keepalived,kubelet,kube-apiserver,kube-controller,kube-scheduler"
        return {
            node: without_forks(self.on(node, f"ps -C {names} -o ppid=,pid=,lstart=,comm=")) for node in nodes
        }
