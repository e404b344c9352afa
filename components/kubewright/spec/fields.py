"""The kinds of value in a spec. Each error says the cause and the remedy."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, ip_address
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, PlainValidator, SecretStr

from kubewright.problems import shown

MASTER_ROLE = "node-role.kubernetes.io/control-plane"
LARGEST_NUMBER = 2**31 - 1
DHCP: Final = "dhcp"
UNREAD = "a secret that only Pulumi can read"

DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
DNS_NAME = rf"(?=[^/:]{{1,253}}(?:[/:]|$)){DNS_LABEL}(\.{DNS_LABEL})*"
LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"({DNS_NAME}/)?{LABEL_WORD}"
_RELEASE = r"v?" + r"\.".join([r"(0|[1-9][0-9]{0,3})"] * 3)
_PULUMIS_DATE = r"[0-9]{4}-[0-9-]{5} [0-9:.]+ [-+][0-9]{4} \S+"
_OUR_MARKS = rf"(.*\.)?kubewright\.io/.*|{re.escape(MASTER_ROLE)}"


@dataclass(frozen=True)
class Unquoted:
    """A bare number or date in a stack file, which Pulumi would hand over in another spelling."""

    text: str


def _printable(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None:
        raise ValueError('has no value. Write one, or "" for an empty one.')
    # The program cannot tell a typed 8 from 010, or 1 from 1.0: Pulumi has converted them by then.
    if isinstance(value, int | float | Unquoted) or (
        isinstance(value, str) and re.fullmatch(_PULUMIS_DATE, value)
    ):
        raise ValueError("YAML reads this as a number or a date, which can change its spelling. Quote it.")
    if not isinstance(value, str | IPv4Address | IPv4Network):
        raise ValueError("is not one plain value. Write one, on the same line as its key.")
    if hidden := next((char for char in str(value) if not char.isprintable()), None):
        raise ValueError(f"holds a line break or an invisible character (U+{ord(hidden):04X}). Remove it.")
    return str(value)


def _text(value: Any) -> str:
    return _printable(value.strip() if isinstance(value, str) else value)


def _spelling(value: Any) -> str:
    """For a kind of value that no number or date can be, where quoting would not help."""
    if isinstance(value, Unquoted):
        return value.text
    return str(value) if type(value) is float or _is_small_number(value) else _text(value)


def _is_small_number(value: Any) -> bool:
    return type(value) is int and abs(value) < 10**15


def _flag_value(value: Any) -> str:
    return str(value) if _is_small_number(value) else _printable(value)


def matching(pattern: str, complaint: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{shown(text)!r} {complaint}")
        return text

    return AfterValidator(check)


def reserved(pattern: str, complaint: str) -> AfterValidator:
    def check(text: str) -> str:
        if re.fullmatch(pattern, text):
            raise ValueError(complaint)
        return text

    return AfterValidator(check)


def _release(value: Any) -> str:
    text = _spelling(value)
    if not re.fullmatch(_RELEASE, text):
        raise ValueError(f"{shown(text)!r} is not a full version. Write all three numbers, as vX.Y.Z.")
    return "v" + text.removeprefix("v")


def _address(value: Any) -> IPv4Address:
    text = _spelling(value)
    try:
        return IPv4Address(text)
    except ValueError:
        raise ValueError(
            f"{shown(text)!r} is not an IPv4 address. "
            "Write four numbers, with no prefix length or leading zeros."
        ) from None


def _node_address(value: Any) -> IPv4Address | str:
    return DHCP if _spelling(value).lower() == DHCP else _address(value)


def _interface(value: Any) -> str:
    text = _spelling(value)
    with suppress(ValueError):
        found = IPv4Interface(text)
        ends = (found.network.network_address, found.network.broadcast_address)
        if "/" in text and found.ip not in ends:
            return str(found)
    raise ValueError(f"{shown(text)!r} is not a host's address and prefix. Write it like 10.20.0.5/24.")


def _range(value: Any) -> IPv4Network:
    text = _spelling(value)
    try:
        network = IPv4Network(text, strict=False)
    except ValueError:
        network = None
    if network is None or "/" not in text:
        raise ValueError(f"{shown(text)!r} is not an IPv4 range. Write it like 10.20.0.0/24.")
    if text.partition("/")[0] != str(network.network_address):
        raise ValueError(f"{text} is an address within a range. Write the range itself: {network}.")
    return network


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _host(text: str) -> str:
    if re.fullmatch(r"[0-9.]+", text):
        return str(_address(text))
    if not re.fullmatch(DNS_NAME, text.lower()):
        raise ValueError(f"{shown(text)!r} is not a host. Write a DNS name or an IPv4 address.")
    return text.lower()


def _certificate_name(text: str) -> str:
    return "*." + _host(text[2:]) if text.startswith("*.") else _host(text)


def _is_port(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,5}", text)) and 0 < int(text) < 65536


def endpoint(text: str, default_port: int = 6443) -> str:
    host, colon, port = text.partition(":")
    if colon and not _is_port(port):
        raise ValueError(f"{shown(text)!r} is not an endpoint. Write HOST or HOST:PORT, without https://.")
    return f"{_host(host)}:{int(port or default_port)}"


def _url(text: str) -> str:
    parts = re.fullmatch(r"https?://([-A-Za-z0-9.]+)(?::([0-9]+))?(/[-A-Za-z0-9._~/]*)?", text)
    if not parts or (parts[2] and not _is_port(parts[2])):
        raise ValueError(
            f"{shown(text)!r} is not a plain URL. "
            "Write http(s)://HOST[:PORT][/PATH], with no user or password."
        )
    _host(parts[1])
    return text.rstrip("/")


def _bucket_url(text: str) -> str:
    if text.count("/") < 3:
        raise ValueError(
            f"{text} names no bucket. Write https://HOST/BUCKET, or that with a folder after it."
        )
    return text


def secret(shortest: int) -> BeforeValidator:
    """No message shows the value. Space around it is dropped, as restic would."""

    def check(value: Any) -> str:
        text = _text(value.get_secret_value() if isinstance(value, SecretStr) else value)
        if len(text) < shortest:
            raise ValueError(f"is too short. Use {shortest} characters or more.")
        return text

    return BeforeValidator(check)


def at_least(least: int, reason: str, most: int = LARGEST_NUMBER) -> AfterValidator:
    def check(number: int) -> int:
        if number < least:
            raise ValueError(f"is too small: {reason}. Use {least} or more.")
        if number > most:
            raise ValueError(f"is too large. Use {most} or less, and mind the unit in the key's name.")
        return number

    return AfterValidator(check)


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number. Write a whole number.")
    if isinstance(value, Unquoted):
        raise ValueError(
            f"{shown(value.text)} is not a plain whole number. "
            "Write up to ten digits, with no point or leading zero: Pulumi reads 010 as 8."
        )
    return value


Number = Annotated[int, BeforeValidator(_number)]
Text = Annotated[str, BeforeValidator(_text)]
# Keys are never stripped, since two that differ by a space would become one.
Key = Annotated[str, BeforeValidator(_printable)]
# A rule judges it, so that a node with a bad name still has its other values checked.
Name = Annotated[str, PlainValidator(lambda name: str(name))]
InventoryName = Annotated[Text, matching(r".+", "is empty. Write the name that vCenter shows.")]
Address = Annotated[IPv4Address, PlainValidator(_address), PlainSerializer(str)]
NodeAddress = Annotated[IPv4Address | Literal["dhcp"], PlainValidator(_node_address), PlainSerializer(str)]
Interface = Annotated[str, PlainValidator(_interface)]
Range = Annotated[IPv4Network, PlainValidator(_range), PlainSerializer(str)]
Host = Annotated[Text, AfterValidator(_host)]
CertificateName = Annotated[Text, AfterValidator(_certificate_name)]
Endpoint = Annotated[Text, AfterValidator(lambda text: endpoint(text))]
Release = Annotated[str, PlainValidator(_release)]
ImageTag = Annotated[Text, matching(r"\w[-\w.]{0,127}", "is not an image tag. Write it like v1.2.3.")]
Generation = Annotated[Number, at_least(1, "generations count from 1")]
Url = Annotated[Text, AfterValidator(_url)]
BucketUrl = Annotated[Url, AfterValidator(_bucket_url)]
Word = Annotated[Text, matching(r"[!-~]+", "has a space or a letter outside ASCII. Remove it.")]
LabelKey = Annotated[
    Key,
    matching(
        _LABEL_KEY,
        "is not a label key. Use up to 63 letters, digits, '-', '_' and '.', after an optional 'domain/'.",
    ),
    reserved(_OUR_MARKS, "this label is Kubewright's own. Remove it, or use a prefix of your own."),
    reserved(r"(beta\.)?kubernetes\.io/(hostname|os|arch)", "the kubelet sets this label. Remove it."),
]
LabelValue = Annotated[
    Text,
    matching(
        f"({LABEL_WORD})?",
        "is not a label value. Use up to 63 letters, digits, '-', '_' and '.', with no sign at either end.",
    ),
]
_NO_NAME = "is not a name. Use up to 63 letters, digits, '-', '_' and '.', with no sign at either end."
LabelName = Annotated[Text, matching(LABEL_WORD, _NO_NAME)]
ZoneKey = Annotated[Key, matching(LABEL_WORD, _NO_NAME)]
# The most are beyond any real machine. vCenter may allow less.
Cpus = Annotated[Number, at_least(1, "a machine needs a CPU", 1024)]
Memory = Annotated[Number, at_least(2, "the system's own services need more", 16 * 1024)]
Disk = Annotated[Number, at_least(20, "the system, its images and logs need more", 62 * 1024)]
EtcdDisk = Annotated[Number, at_least(8, "etcd's data and a restored copy of it need more", 62 * 1024)]
Port = Annotated[Number, at_least(1, "ports count from 1", 65535)]
Taint = Annotated[
    Text,
    matching(
        rf"{_LABEL_KEY}(=({LABEL_WORD})?)?:(NoSchedule|PreferNoSchedule|NoExecute)",
        "is not a taint. Write KEY[=VALUE]:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute.",
    ),
    reserved(f"({_OUR_MARKS})[=:].*", "this taint is Kubewright's own. Remove it, or use a key of your own."),
    reserved(r"node\.kubernetes\.io/.*", "Kubernetes sets and clears these taints. Use a key of your own."),
]
FlagName = Annotated[
    Key, matching(r"[a-z0-9][-a-z0-9]*", "is not a flag's name. Write NAME: VALUE, without leading dashes.")
]
FlagValue = Annotated[str, BeforeValidator(_flag_value, json_schema_input_type=str | int | bool)]
