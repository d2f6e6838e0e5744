"""Every request to an API server goes through here: credentials, timeouts, and two exceptions for all that fails."""

import asyncio
import contextlib
import json
import math
import ssl
import time
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
import msgspec

from eventwatch import __version__
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.auth.library import ConfigException
from eventwatch.cluster.auth.login import Credentials, Login
from eventwatch.cluster.auth.session import open_session, why
from eventwatch.model.errors import UserError
from eventwatch.model.text import clean, cut

_RELOAD_EVERY = 2.0
_READ_BUFFER = 2 << 20


class Failure(Exception):
    """A request that did not succeed."""


class Unreachable(Failure):
    pass


class Refused(Failure):
    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(f"HTTP {status}: {message}")
        self.status = status
        self.message = message
        self.retry_after = retry_after


class NoCredentials(Failure):
    pass


class _Status(msgspec.Struct):
    message: str = ""


def segment(name: str) -> str:
    """A name from the cluster as one piece of a URL's path, whatever it holds."""
    # A name that no object can have becomes "-", for which the server answers 404 rather than 400.
    return quote(name, safe="") if name.strip(".") and "/" not in name and "%" not in name else "-"


class Client:
    def __init__(self, credentials: Credentials, timing: Timing, *, reload_when_forbidden: bool = False) -> None:
        self._credentials = credentials
        self._timing = timing
        self._reload_on = (401, 403) if reload_when_forbidden else (401,)
        self._session: aiohttp.ClientSession | None = None
        self._login: Login | None = None
        self._transport: object = None
        self._loading: asyncio.Task[None] | None = None
        self._stale = True
        self._loaded_at = -_RELOAD_EVERY
        self._expires = math.inf
        self._load_error = ""
        self.server = ""
        self.on_date: Callable[[str], None] = lambda _: None
        """Is given the Date header of each answer."""

    async def connect(self) -> tuple[aiohttp.ClientSession, Login]:
        """Loads the credentials, at first and again when they expire or the server turns them down."""
        self._stale |= time.time() >= self._expires
        if self._stale and time.monotonic() - self._loaded_at >= _RELOAD_EVERY:
            self._loading = self._loading or asyncio.create_task(self._load())
            # Shielded, so that one caller's timeout does not cancel a slow plugin that others wait for.
            await asyncio.shield(self._loading)
        if self._load_error or not (self._session and self._login):
            raise NoCredentials(self._load_error)
        return self._session, self._login

    async def _load(self) -> None:
        try:
            async with asyncio.timeout(self._timing.answer):
                await self._adopt(login := await self._credentials())
            self._expires = login.expires or math.inf
            self._stale, self._load_error = False, ""
        except TimeoutError:
            self._load_error = f"the credentials did not load within {self._timing.answer:g} s"
        except UserError as error:
            self._load_error = cut(clean(str(error)), 600)
        finally:
            self._loading, self._loaded_at = None, time.monotonic()

    async def _adopt(self, fresh: Login) -> None:
        proxy = fresh.chosen_proxy()
        try:
            files = [name and Path(name).read_bytes() for name in (fresh.ssl_ca_cert, fresh.cert_file, fresh.key_file)]  # noqa: ASYNC240
            transport = (fresh.host, fresh.verify_ssl, proxy, fresh.tls_server_name, fresh.impersonation, files)
            if self._session and transport == self._transport:
                self._login = fresh
                return
            tls = fresh.tls()
        except (OSError, ValueError) as error:
            raise UserError(f"cannot use the certificates for {fresh.host}: {error}") from None
        # The library's own session differs from kubectl in the proxies that it uses and the CAs that it trusts.
        headers = [("User-Agent", f"eventwatch/{__version__}"), *fresh.impersonation]
        former, self._session = self._session, open_session(tls, proxy, headers=headers, read_bufsize=_READ_BUFFER)
        self._login, self._transport, self.server = fresh, transport, clean(str(fresh.host))
        if former:
            await former.close()

    async def close(self) -> None:
        if loading := self._loading:
            loading.cancel()
            await asyncio.wait([loading])
        if self._session:
            await self._session.close()

    @contextlib.asynccontextmanager
    async def stream(
        self,
        path: str,
        query: Mapping[str, object] | None = None,
        *,
        method: str = "GET",
        body: object = None,
        content_type: str = "application/json",
        accept: str = "application/json",
        silence: float | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. `silence` is how long its body may pause before the connection counts as dead."""
        timing = self._timing
        timeout = aiohttp.ClientTimeout(connect=timing.connect, sock_read=silence or timing.answer)
        try:
            for last_try in (False, True):
                session, login = await self.connect()
                headers = {"Accept": accept, "Content-Type": content_type}
                async with asyncio.timeout(timing.answer):
                    if authorization := await login.authorization():
                        headers["Authorization"] = authorization
                    response = await session.request(
                        method,
                        f"{login.host}{path}{f'?{urlencode(query)}' if query else ''}",
                        headers=headers,
                        data=None if body is None else json.dumps(body),
                        timeout=timeout,
                        server_hostname=login.tls_server_name or None,
                    )
                async with response:
                    self.on_date(response.headers.get("Date", ""))
                    if response.status < 300:
                        yield response
                        return
                    self._stale |= response.status in self._reload_on and login is self._login
                    if last_try or response.status != 401:
                        raise await _refusal(response)
        except (aiohttp.ClientError, OSError, TimeoutError, ConfigException, UnicodeError) as error:
            # A renewed certificate or CA shows as a failed handshake.
            self._stale |= isinstance(error, aiohttp.ClientSSLError | ssl.SSLError | ConfigException)
            raise Unreachable(why(error)) from None

    async def call(self, method: str, path: str, query: Mapping[str, object] | None = None, **options: Any) -> bytes:
        async with self.stream(path, query, method=method, **options) as response:
            return await response.read()


async def _refusal(response: aiohttp.ClientResponse) -> Failure:
    body = await response.content.read(4096)
    try:
        message = msgspec.json.decode(body, type=_Status).message
    except (msgspec.DecodeError, UnicodeDecodeError):
        message = body.decode(errors="replace")
    shown = cut(clean(message), 600)
    if response.status == 403 and " cannot impersonate resource " in message:
        return NoCredentials(shown)  # What is missing is the right to impersonate, not one to this resource.
    wait = response.headers.get("Retry-After", "")
    return Refused(response.status, shown, min(int(wait), 300) if wait.isdecimal() else 0)
