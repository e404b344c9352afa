"""HTTP through the operator's proxy and CAs: redirects, retries, and errors that hold no secret."""

import base64
import contextlib
import ipaddress
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from kubewright_mirror.errors import MirrorError, Passing

PAUSES = (1, 3, 10)
_LONGEST_PAUSE = 120
_TIMEOUTS = (15, 60)  # to connect, and between bytes
_MOST_REDIRECTS = 10
_LARGEST_DOCUMENT = 4 * 2**20  # What registries allow a manifest.


class Login(NamedTuple):
    user: str
    password: str

    def __repr__(self) -> str:
        return f"Login({self.user!r})"

    @property
    def header(self) -> str:
        return "Basic " + base64.b64encode(f"{self.user}:{self.password}".encode()).decode()


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class _Adapter(HTTPAdapter):
    """Trusts the system's store and SSL_CERT_FILE, beside the bundle that requests brings."""

    def __init__(self, more_cas: str | None) -> None:
        super().__init__(pool_maxsize=64)
        self._context = ssl.create_default_context()
        if more_cas:
            self._context.load_verify_locations(cadata=more_cas)

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, "ssl_context": self._context}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, **options, proxy_ssl_context=self._context)


class Web:
    def __init__(self, more_cas: str | None = None) -> None:
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": "kubewright", "Accept-Encoding": "identity"})
        self._session.mount("https://", _Adapter(more_cas))
        # Or requests would offer ~/.netrc's default password to every host.
        self._session.auth = lambda request: request

    def get(self, url: str, headers: Mapping[str, str], authorization: str | None) -> requests.Response:
        """The last response, unread. Only `url`'s own origin is shown the authorization."""
        place = url
        for _ in range(_MOST_REDIRECTS):
            own = {"Authorization": authorization} if authorization and origin(place) == origin(url) else {}
            with _explained(place):
                response = self._session.get(
                    place, headers={**headers, **own}, stream=True, allow_redirects=False, timeout=_TIMEOUTS
                )
                if not response.is_redirect:
                    return response
                response.close()
                place = onward(place, response.headers["Location"])
        raise MirrorError(f"{origin(url)} redirects without end.")


def onward(url: str, location: str) -> str:
    """Where a server sends us on to. Checksums and tags are only as good as the TLS that they come by."""
    target = urljoin(url, location)
    if urlsplit(target).scheme not in ("https", urlsplit(url).scheme):
        raise MirrorError(f"{origin(url)} sends us on to an address without TLS, which is not followed.")
    return target


def accepted(response: requests.Response) -> requests.Response:
    status = response.status_code
    if status in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
        return response
    response.close()
    answer = f"{origin(response.url)} answers {status}"
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        wait = response.headers.get("Retry-After", "")
        limited = f"{answer}: too many requests. Try later, or put a log-in for the registry in ~/.netrc."
        raise Passing(limited, int(wait) if wait.isdecimal() else 0)
    if status == HTTPStatus.REQUEST_TIMEOUT or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise Passing(f"{answer}. Try again later.")
    remedies = {
        401: ": the log-in is missing or wrong, or there is no such name",
        403: ": access is denied, or there is no such name",
        404: ": it has no such file or image. Check the name and the version",
        407: ": the proxy wants a log-in. Put it in the proxy's URL",
    }
    raise MirrorError(f"{answer}{remedies.get(status, '')}.")


def chunks(response: requests.Response) -> Iterator[bytes]:
    """The bytes as sent and as they arrive, so that a cut loses none of them."""
    with response, _explained(response.url):
        while chunk := response.raw.read1(2**20, decode_content=False):
            yield chunk


def document(response: requests.Response) -> bytes:
    content = bytearray()
    for chunk in chunks(accepted(response)):
        content += chunk
        if len(content) > _LARGEST_DOCUMENT:
            raise MirrorError(f"{origin(response.url)} sends over 4 MiB, where a short list belongs.")
    return bytes(content)


def patiently[T](attempt: Callable[[], T], reached: Callable[[], int] = lambda: 0) -> T:
    """Tries again after a passing fault, for as long as an attempt gets further than any before it."""
    pauses, furthest = iter(PAUSES), reached()
    while True:
        try:
            return attempt()
        except Passing as fault:
            if reached() > furthest:
                pauses, furthest = iter(PAUSES), reached()
            if (pause := next(pauses, None)) is None or fault.seconds > _LONGEST_PAUSE:
                raise
            time.sleep(max(pause, fault.seconds))


@contextlib.contextmanager
def _explained(url: str) -> Iterator[None]:
    """The libraries' own messages hold signed addresses, and may hold the proxy's password."""
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
        cause = _first_cause(error)
        by_proxy = isinstance(error, requests.exceptions.ProxyError)
        if isinstance(cause, ssl.SSLCertVerificationError):
            whose = "the proxy" if by_proxy else origin(url)
            raise MirrorError(
                f"The certificate of {whose} is not trusted: {cause.verify_message.rstrip('.')}. "
                "For a private CA, point SSL_CERT_FILE at it, or put it in trustedCas."
            ) from None
        if isinstance(error, ValueError):
            raise MirrorError(f"{origin(url)} or HTTPS_PROXY gives an address that cannot be used.") from None
        plain = isinstance(cause, OSError) and not isinstance(cause, requests.RequestException)
        reason = str(cause) if plain else "the connection was cut"
        way = " through the proxy" if by_proxy else ""
        raise Passing(f"Cannot download from {origin(url)}{way}: {reason}.") from None


def _first_cause(error: BaseException) -> BaseException:
    """urllib3 passes some causes as arguments."""
    earlier = [error.__cause__, *error.args, error.__context__]
    return next((_first_cause(each) for each in earlier if isinstance(each, BaseException)), error)
