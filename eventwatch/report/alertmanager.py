"""A client of Alertmanager's API v2. Credentials in its URL are split off at once, so that nothing can print them."""

import base64
import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import aiohttp
import msgspec

from eventwatch.cluster.auth.session import trusting
from eventwatch.model.errors import UserError
from eventwatch.model.text import clean, cut
from eventwatch.model.times import format_time, parse_time
from eventwatch.report.active_alerts import LIFETIME
from eventwatch.report.alerts import BLIND, FAILED, STUCK, Alert

_PATH = "/api/v2/alerts"
_TIMEOUT = 10
_LARGEST_ANSWER = 32 * 2**20


class AlertmanagerError(Exception):
    """A request that did not succeed."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    """Without credentials."""
    basic_auth: str = field(default="", repr=False)
    ca_file: Path | None = None
    token_file: Path | None = None
    server_name: str | None = None
    """The name in its certificate, if that is not the URL's."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


def endpoints(
    urls: Sequence[str],
    ca_file: Path | None,
    token_file: Path | None,
    server_name: str | None = None,
    headers: Sequence[str] = (),
) -> list[Endpoint]:
    """From the flags. Raises a UserError for one that cannot work."""
    if ca_file:
        _tls(ca_file)
    if token_file:
        _token(token_file)
    if server_name and not re.fullmatch(r"[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*", server_name):
        raise UserError(f"--alertmanager-server-name: {server_name!r} is not a host name; give no scheme or port")
    named = dict(map(_header, headers))
    found = {}
    for text in urls:
        url, basic_auth = _split(text)
        if basic_auth and token_file:
            raise UserError(f"--alertmanager: {url} has a user in its URL and a token file too: give only one")
        if server_name and not url.startswith("https:"):
            raise UserError(f"--alertmanager-server-name is the name in a certificate, and {url} is not https")
        if (basic_auth or token_file) and "authorization" in map(str.lower, named):
            raise UserError(f"--alertmanager-header: {url} has credentials already; give only one Authorization")
        found[url] = Endpoint(url, basic_auth, ca_file, token_file, server_name or None, named)
    return list(found.values())


def _header(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"([A-Za-z0-9_-]+)(?:=|: *)([ -~]+)", text.strip())):
        # The value is not quoted, as it may be a key.
        raise UserError("--alertmanager-header: give NAME=VALUE in printable ASCII, such as X-Scope-OrgID=platform")
    return match[1], match[2]


def _split(text: str) -> tuple[str, str]:
    try:
        parts = urlsplit(text.strip())
        valid = parts.scheme in ("http", "https") and bool((parts.hostname or "").encode("idna"))
        valid = valid and parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.path)
    except ValueError:
        valid = False
    if not valid:
        # The value is not quoted: in a malformed URL there is no telling which part is the password.
        raise UserError(
            "--alertmanager: give a URL such as http://alertmanager.monitoring:9093, with no query; "
            "a user and password in it must be percent-encoded"
        )
    user, _, host = parts.netloc.rpartition("@")
    basic_auth = base64.b64encode(unquote_to_bytes(user if ":" in user else f"{user}:")).decode() if user else ""
    return f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix(_PATH)}", basic_auth


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(2**20)
    except OSError as error:
        raise UserError(f"cannot read {path} for Alertmanager: {error.strerror}") from None


def _tls(ca_file: Path) -> ssl.SSLContext:
    try:
        return trusting(cafile=str(ca_file))
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(f"cannot use {ca_file} as Alertmanager's CA: {why}") from None


def _token(path: Path) -> str:
    token = _read(path).decode("utf-8-sig", "replace").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise UserError(f"{path} must hold Alertmanager's bearer token, on one line")
    return token


class _Stored(msgspec.Struct, rename="camel"):
    labels: dict[str, str]
    annotations: dict[str, str]
    starts_at: str


class Alertmanager:
    def __init__(self, endpoint: Endpoint, session: aiohttp.ClientSession) -> None:
        self.endpoint = endpoint
        self._session = session
        self._ca: tuple[bytes, ssl.SSLContext] | None = None

    async def post(self, alerts: Sequence[Alert], now: float) -> None:
        body = [
            {
                "labels": alert.labels,
                "annotations": alert.annotations,
                "startsAt": format_time(alert.starts_at, "milliseconds"),
                "endsAt": format_time(alert.ends_at or max(now, alert.starts_at) + LIFETIME, "milliseconds"),
            }
            for alert in alerts
        ]
        await self._request("POST", body=msgspec.json.encode(body))

    async def firing(self, labels: Mapping[str, str]) -> list[Alert]:
        """eventwatch's alerts that have these labels, silenced ones too."""
        answer = await self._request("GET", query={"filter": f'alertname=~"{STUCK}|{FAILED}|{BLIND}"'})
        try:
            stored = msgspec.json.decode(answer, type=list[_Stored])
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise AlertmanagerError("its answer is not a list of alerts") from None
        return [
            Alert(each.labels, each.annotations, starts_at)
            for each in stored
            if labels.items() <= each.labels.items() and (starts_at := parse_time(each.starts_at))
        ]

    async def _request(self, method: str, *, query: Mapping[str, str] | None = None, body: bytes = b"") -> bytearray:
        try:
            async with self._session.request(
                method,
                self.endpoint.url + _PATH,
                params=query,
                data=body or None,
                headers={**self.endpoint.headers, "Content-Type": "application/json", **self._authorization()},
                server_hostname=self.endpoint.server_name,
                ssl=self._context(),
                # A redirect turns a POST into a GET, and a proxy's sign-in page would then look like success.
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(_TIMEOUT),
            ) as response:
                answer = bytearray()
                async for chunk in response.content.iter_any():
                    answer += chunk
                    if len(answer) > _LARGEST_ANSWER:
                        raise AlertmanagerError(f"its answer is over {_LARGEST_ANSWER >> 20} MiB")
        except TimeoutError:
            raise AlertmanagerError(f"it does not answer within {_TIMEOUT} s") from None
        except aiohttp.ClientResponseError as error:
            raise AlertmanagerError(cut(error.message, 300)) from None
        except (aiohttp.ClientError, OSError, UserError) as error:
            raise AlertmanagerError(cut(clean(str(error) or type(error).__name__), 300)) from None
        if not 200 <= response.status < 300:
            words = cut(clean(answer[:4096].decode(errors="replace")), 300) or response.reason
            raise AlertmanagerError(f"HTTP {response.status}: {words}")
        return answer

    def _authorization(self) -> dict[str, str]:
        """The token is read for each request, so that it can rotate."""
        if self.endpoint.token_file:
            return {"Authorization": f"Bearer {_token(self.endpoint.token_file)}"}
        return {"Authorization": f"Basic {self.endpoint.basic_auth}"} if self.endpoint.basic_auth else {}

    def _context(self) -> ssl.SSLContext | bool:
        if not (path := self.endpoint.ca_file):
            return True
        content = _read(path)
        if not self._ca or self._ca[0] != content:
            self._ca = content, _tls(path)
        return self._ca[1]
