"""Where a mirror's content comes from: upstream, or other mirrors. Knows how registries log one in."""

import json
import netrc
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self
from urllib.parse import urlencode, urlsplit

from requests import Response
from requests.utils import parse_dict_header

from kubewright_mirror import web
from kubewright_mirror.errors import MirrorError
from kubewright_mirror.layout import Image
from kubewright_mirror.web import Login, Web

_API_HOSTS = {"docker.io": "registry-1.docker.io"}


@dataclass(frozen=True)
class Mirrors:
    """What has no mirror comes from upstream."""

    files: str | None = None
    registries: Mapping[str, str] = field(default_factory=dict)
    other_registries: str | None = None
    login: Login | None = None
    """For all of them. The log-ins of upstream's registries are in ~/.netrc."""

    @classmethod
    def at(cls, url: str | None, login: Login | None = None) -> Self:
        """One for everything."""
        root = None if url is None else _checked(url, login)
        return cls(root, {}, root, login)


class Source:
    def __init__(self, mirrors: Mirrors | None = None, more_cas: str | None = None) -> None:
        self._mirrors, self._web = mirrors or Mirrors(), Web(more_cas)
        self._authorizations: dict[tuple[str, str], str] = {}

    def file(self, path: str, headers: Mapping[str, str]) -> Response:
        mirror, login = self._mirrors.files, self._mirrors.login
        if not mirror:
            return self._web.get(f"https://{path}", headers, None)
        return self._web.get(f"{mirror}/{path}", headers, login.header if login else None)

    def part_of(self, image: Image, path: str, headers: Mapping[str, str]) -> Response:
        """A manifest or a blob. A token lasts minutes, so any request may meet a new challenge."""
        mirror = self._mirrors.registries.get(image.registry, self._mirrors.other_registries)
        url, key = _address(image, path, mirror), (image.registry, image.repository)
        login = self._mirrors.login if mirror else None
        # A mirror is shown its log-in unasked, as nodes do it.
        response = self._web.get(url, headers, self._authorizations.get(key, login.header if login else None))
        # A challenge from where we were redirected to is not the registry's, and gets no log-in.
        if response.status_code != HTTPStatus.UNAUTHORIZED or web.origin(response.url) != web.origin(url):
            return response
        login = login if mirror else _stored_login(image.registry)
        challenge = response.headers.get("WWW-Authenticate", "")
        if bearer := re.search(r"(?i)(?:^|, *)bearer +(.*?)(?:, *basic .*)?$", challenge):
            self._authorizations[key] = self._token(url, bearer[1], image, login)
        elif login:
            self._authorizations[key] = login.header
        else:
            return response
        response.close()
        return self._web.get(url, headers, self._authorizations[key])

    def _token(self, url: str, challenge: str, image: Image, login: Login | None) -> str:
        given = {name.lower(): value for name, value in parse_dict_header(challenge).items() if value}
        query = {"service": given.get("service"), "scope": given.get("scope")}
        query["scope"] = query["scope"] or f"repository:{image.repository}:pull"
        realm = web.onward(url, given.get("realm", ""))
        realm += ("&" if "?" in realm else "?") + urlencode({k: v for k, v in query.items() if v})
        content = web.document(self._web.get(realm, {}, login.header if login else None))
        try:
            answer = json.loads(content)
            return f"Bearer {answer.get('token') or answer['access_token']}"
        except ValueError, KeyError, AttributeError:
            raise MirrorError(f"{web.origin(realm)} sends no token. Is a proxy's page in the way?") from None


def _address(image: Image, path: str, mirror: str | None) -> str:
    """As containerd asks: it tells a mirror the registry, which a cache of several goes by."""
    if not mirror:
        return f"https://{_API_HOSTS.get(image.registry, image.registry)}/{path}"
    rest = path.removeprefix("v2/") if "/v2/" in urlsplit(mirror).path else path
    return f"{mirror}/{rest}?{urlencode({'ns': image.registry})}"


def _checked(url: str, login: Login | None) -> str:
    if not re.fullmatch(r"https?://[-A-Za-z0-9.]+(:[0-9]{1,5})?(/[-\w.~/]*)?", url):
        raise MirrorError("--from is not a plain URL. Write http(s)://HOST[:PORT][/PATH], with no password.")
    if login and url.startswith("http:") and not web.is_loopback(urlsplit(url).hostname or ""):
        raise MirrorError(f"The password would go to {url} in clear. Use https.")
    return url.rstrip("/")


def _stored_login(registry: str) -> Login | None:
    try:
        entry = netrc.netrc().hosts.get(registry)
    except FileNotFoundError:
        return None
    except netrc.NetrcParseError:  # Its message may quote a password.
        raise MirrorError("~/.netrc cannot be used. Check its form, and that only you can read it.") from None
    return Login(entry[0], entry[2] or "") if entry else None
