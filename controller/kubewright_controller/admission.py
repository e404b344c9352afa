"""How a Machine's kubelet gets its certificates, though the controller can sign nothing. Pure."""

import base64
import secrets
import string
from datetime import datetime
from ipaddress import ip_address

from cryptography import x509
from cryptography.x509.oid import NameOID

from kubewright.render.addons.machine_rights import CLIENT_SIGNER, JOINERS, SERVING_SIGNER, TOKEN_TYPE
from kubewright.render.addons.objects import NAMESPACE, Object
from kubewright.trust import JOIN_LIFE
from kubewright_controller.objects import Machine


def new_token() -> str:
    parts = (
        "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(n)) for n in (6, 16)
    )
    return ".".join(parts)


def token_secret(token: str, node: str, now: datetime) -> Object:
    """Kubernetes deletes it once it has expired."""
    public, private = token.split(".")
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": f"bootstrap-token-{public}", "namespace": NAMESPACE},
        "type": TOKEN_TYPE,
        "stringData": {
            "token-id": public,
            "token-secret": private,
            "expiration": f"{now + JOIN_LIFE:%Y-%m-%dT%H:%M:%SZ}",
            "usage-bootstrap-authentication": "true",
            "auth-extra-groups": f"{JOINERS},{JOINERS}:{node}",
        },
    }


def is_due(spec: Object, machine: Machine) -> bool:
    """Whether a request is the Machine's, for its own name and address alone. Others may be the API's."""
    user, address = f"system:node:{machine.name}", machine.status.address
    names: set[x509.GeneralName] = set()
    if spec["signerName"] == SERVING_SIGNER and spec.get("username") == user and address:
        names = {x509.DNSName(machine.name), x509.IPAddress(ip_address(address))}
    elif spec["signerName"] != CLIENT_SIGNER or f"{JOINERS}:{machine.name}" not in spec.get("groups", []):
        return False
    try:
        request = x509.load_pem_x509_csr(base64.b64decode(spec["request"]))
        lists = [
            item.value for item in request.extensions if isinstance(item.value, x509.SubjectAlternativeName)
        ]
        subject = [(part.oid, part.value) for part in request.subject]
    except ValueError, x509.DuplicateExtension, x509.UnsupportedGeneralNameType:
        return False
    own = [(NameOID.ORGANIZATION_NAME, "system:nodes"), (NameOID.COMMON_NAME, user)]
    return (
        bool(machine.status.vm_name) and subject == own and {name for each in lists for name in each} == names
    )
