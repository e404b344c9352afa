"""The names that vCenter keeps outside its inventory: tags, content libraries and storage policies."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cached_property
from http.client import HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote

import pyVmomi

from kubewright.live.failure import Failure
from kubewright.live.vcenter import Session, vmodl

_pyvmomi: Any = pyVmomi
_SECONDS, _AT_ONCE = 20, 8
_SESSION, _TAGGING, _LIBRARY = "cis/session", "cis/tagging", "content/library"


class Listings:
    """Asks only for what is used, and once. Whatever goes wrong is raised as a Failure."""

    def __init__(self, session: Session) -> None:
        self._session, self._login = session, session.login
        self._token: str | None = None
        self._names: dict[str, dict[str, str]] = {}

    def close(self) -> None:
        if self._token:
            with suppress(Failure):
                self._request("DELETE", _SESSION)

    def tag_categories(self) -> dict[str, str]:
        """Here and below: ids, by name."""
        return self._list(f"{_TAGGING}/category")

    def tags(self, category_id: str) -> dict[str, str]:
        query = f"/id:{quote(category_id)}?~action=list-tags-for-category"
        return self._list(f"{_TAGGING}/tag", query, "POST")

    def libraries(self) -> dict[str, str]:
        return self._list(_LIBRARY)

    def library_items(self, library_id: str) -> dict[str, str]:
        return self._list(f"{_LIBRARY}/item", f"?library_id={quote(library_id)}")

    @cached_property
    def storage_policies(self) -> list[str]:
        (host, port), pbm = self._login.address, _pyvmomi.pbm
        stub = _pyvmomi.SoapStubAdapter(
            host=host,
            port=port,
            path="/pbm",
            version="pbm.version.version2",
            sslContext=self._login.tls(),
            httpConnectionTimeout=_SECONDS,
            requestContext={"vcSessionCookie": self._session.cookie},
        )
        try:
            manager = pbm.ServiceInstance("ServiceInstance", stub).RetrieveContent().profileManager
            ids = manager.PbmQueryProfile(pbm.profile.ResourceType(resourceType="STORAGE"), "REQUIREMENT")
            return [policy.name for policy in manager.PbmRetrieveContent(ids)] if ids else []
        except (OSError, HTTPException, vmodl.MethodFault) as error:
            reason = error.msg or type(error).__name__ if isinstance(error, vmodl.MethodFault) else error
            raise Failure(f"vCenter's storage policies cannot be read: {reason}") from None
        finally:
            stub.DropConnections()

    def _list(self, path: str, query: str = "", method: str = "GET") -> dict[str, str]:
        if path + query not in self._names:
            self._token = self._token or self._request("POST", _SESSION)
            ids = self._request(method, path + query) or []
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                found = pool.map(lambda each: self._request("GET", f"{path}/id:{quote(each)}"), ids)
                self._names[path + query] = {item["name"]: item["id"] for item in found}
        return self._names[path + query]

    def _request(self, method: str, path: str) -> Any:
        basic = base64.b64encode(f"{self._login.user}:{self._login.password}".encode()).decode()
        headers = (
            {"vmware-api-session-id": self._token} if self._token else {"Authorization": f"Basic {basic}"}
        )
        try:
            with closing(
                HTTPSConnection(*self._login.address, timeout=_SECONDS, context=self._login.tls())
            ) as https:
                https.request(method, f"/rest/com/vmware/{path}", headers=headers)
                response = https.getresponse()
                if response.status != 200:
                    raise HTTPException(f"{response.status} {response.reason}")
                return json.loads(response.read() or "{}").get("value")
        except (OSError, HTTPException, ValueError) as error:
            raise Failure(f"vCenter's REST API fails at {path.partition('/id:')[0]}: {error}") from None
