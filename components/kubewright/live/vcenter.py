"""vCenter itself, for the little that the vSphere provider cannot be asked. Every call blocks."""

import os
import ssl
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any, Self
from urllib.parse import urlsplit

import pyVim.connect
import pyVmomi

from kubewright.live.failure import Failure, Unreachable
from kubewright.problems import shown

# pyvmomi makes its classes at run time, and its stubs describe no constructors.
vim: Any = pyVmomi.vim
vmodl: Any = pyVmomi.vmodl
_dial: Any = pyVim.connect.SmartStubAdapter
_Collector = vmodl.query.PropertyCollector

SELF = (
    "self"  # Among the properties that are read: the object, whose type may be narrower than was asked for.
)

_STATUS_SECONDS = 4.5
_TASK_SECONDS = 300
_TRUE = ("1", "t", "true")


class LoginRefused(Failure):
    """vCenter knows no such user and password."""


class Untrusted(Failure):
    """vCenter's certificate does not prove that it is vCenter."""


@dataclass(frozen=True)
class Login:
    server: str
    user: str
    password: str = field(repr=False)
    verify: bool = True
    ca: str | None = None  # In PEM. It is trusted in place of this machine's.

    @property
    def address(self) -> tuple[str, int]:
        try:
            parts = urlsplit(f"//{self.server}")
            if parts.hostname and not parts.path:
                return parts.hostname, parts.port or 443
        except ValueError:
            pass
        raise Failure(f"{shown(self.server)!r} is not a vCenter's address. Write HOST or HOST:PORT.")

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cadata=self.ca)
        # Python's strict mode refuses certificates of vCenter's own CA that the provider accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not self.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """From the vSphere provider's inputs, and for what they lack, its environment variables."""

        def setting(key: str, variable: str) -> str:
            value = settings.get(key)
            return os.environ.get(variable, "") if value in (None, "") else str(value)

        def required(key: str, variable: str) -> str:
            if value := setting(key, variable):
                return value
            raise Failure(f"There is no log-in for vCenter. Set vsphere:{key}, or {variable}.")

        return cls(
            setting("vcenterServer", "VSPHERE_VCENTER") or required("vsphereServer", "VSPHERE_SERVER"),
            required("user", "VSPHERE_USER"),
            required("password", "VSPHERE_PASSWORD"),
            verify=setting("allowUnverifiedSsl", "VSPHERE_ALLOW_UNVERIFIED_SSL").lower() not in _TRUE,
        )


class Session:
    def __init__(self, stub: Any, login: Login) -> None:
        self._stub, self.login = stub, login
        self.content = vim.ServiceInstance("ServiceInstance", stub).RetrieveContent()
        self._key = self.content.sessionManager.Login(login.user, login.password).key

    @property
    def cookie(self) -> str:
        """The log-in's cookie, which vCenter's other services accept too."""
        return str(self._stub.GetSessionId())

    def lacking(self, item: Any, privileges: Sequence[str]) -> list[str]:
        """Those that the user does not have on an object."""
        try:
            held = self.content.authorizationManager.HasPrivilegeOnEntity(item, self._key, privileges)
        except vim.fault.NoPermission:
            return list(privileges)
        return [privilege for privilege, granted in zip(privileges, held, strict=True) if not granted]

    def object(self, kind: Any, moid: str) -> Any:
        return kind(moid, self._stub)

    def read(self, objects: Iterable[Any], *paths: str) -> dict[str, dict[str, Any]]:
        """Properties of objects of one type, by moid. What is gone or unset is absent."""
        if not (objects := list(objects)):
            return {}
        return self._retrieve([_Collector.ObjectSpec(obj=item) for item in objects], type(objects[0]), paths)

    def search(self, root: Any, kind: Any, *paths: str) -> dict[str, dict[str, Any]]:
        """As `read`, of all objects of a type at any depth below `root` that the user may see."""
        view = self.content.viewManager.CreateContainerView(root, [kind], True)
        try:
            into = _Collector.TraversalSpec(type=vim.view.ContainerView, path="view")
            return self._retrieve([_Collector.ObjectSpec(obj=view, skip=True, selectSet=[into])], kind, paths)
        finally:
            view.Destroy()

    def _retrieve(self, starts: list[Any], kind: Any, paths: Iterable[str]) -> dict[str, dict[str, Any]]:
        wanted = _Collector.FilterSpec(
            objectSet=starts,
            propSet=[_Collector.PropertySpec(type=kind, pathSet=list(paths))],
            reportMissingObjectsInResults=True,
        )
        found = self.content.propertyCollector.RetrieveContents([wanted])
        return {
            item.obj._moId: {SELF: item.obj, **{p.name: p.val for p in item.propSet}}
            for item in found
            if item.propSet
        }

    def get(self, item: Any, path: str) -> Any:
        return self.read([item], path).get(item._moId, {}).get(path)

    def child(self, folder: Any, name: str) -> Any:
        """What a folder itself holds under exactly this name, or None."""
        for item in self.get(folder, "childEntity") or []:
            if self.get(item, "name") == name:
                return item
        return None

    def vm_folder(self, datacenter_id: str, path: str) -> Any:
        found = self.get(self.object(vim.Datacenter, datacenter_id), "vmFolder")
        for name in path.split("/"):
            if not isinstance(found := self.child(found, name), vim.Folder):
                return None
        return found

    def finish(self, task: Any) -> None:
        deadline = time.monotonic() + _TASK_SECONDS
        while (state := self.get(task, "info.state")) != "success":
            if state == "error":
                raise self.get(task, "info.error")
            if time.monotonic() > deadline:
                raise Failure(f"vCenter's task {task._moId} has not ended after {_TASK_SECONDS} seconds.")
            time.sleep(0.1)


@contextmanager
def connect(login: Login, seconds: float = 60) -> Iterator[Session]:
    """Whatever goes wrong with vCenter, also inside the block, is raised as a Failure."""
    try:
        host, port = login.address
        stub = _dial(host=host, port=port, sslContext=login.tls(), httpConnectionTimeout=seconds)
        session = Session(stub, login)
        try:
            yield session
        finally:
            with suppress(OSError, HTTPException, vmodl.MethodFault):
                session.content.sessionManager.Logout()
            stub.DropConnections()
    except ssl.SSLCertVerificationError as error:
        raise Untrusted(
            f"The certificate of vCenter {login.server} is not trusted: {error.verify_message}. "
            "Trust its CA, for example with SSL_CERT_FILE."
        ) from None
    except (OSError, HTTPException) as error:
        raise Unreachable(f"vCenter {login.server} does not answer: {error}") from None
    except vim.fault.InvalidLogin:
        raise LoginRefused(f"vCenter {login.server} refuses the log-in of {login.user}.") from None
    except vmodl.MethodFault as fault:
        raise Failure(f"vCenter {login.server} refuses: {fault.msg or type(fault).__name__}") from None
    except Exception as error:
        if type(error) is not Exception:  # pyvmomi's word for a server that is no vCenter
            raise
        raise Failure(f"vCenter {login.server}: {error}") from None


def power_states(login: Login, moids: Iterable[str]) -> dict[str, str]:
    """`poweredOn`, `poweredOff` or `suspended` for each VM that exists. Raises Failure within 5 seconds."""
    answer: Future[dict[str, str]] = Future()

    def ask() -> None:
        try:
            with connect(login, _STATUS_SECONDS) as session:
                vms = [session.object(vim.VirtualMachine, moid) for moid in moids]
                found = session.read(vms, "runtime.powerState")
            answer.set_result({moid: str(vm["runtime.powerState"]) for moid, vm in found.items()})
        except Exception as error:
            answer.set_exception(error)

    # A socket's timeout covers neither the name's lookup nor the sum of several slow answers.
    threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(_STATUS_SECONDS)
    except TimeoutError:
        raise Unreachable(f"vCenter {login.server} does not answer: timed out") from None
