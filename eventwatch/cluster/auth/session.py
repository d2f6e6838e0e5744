"""An HTTP session that trusts certificates and uses proxies as kubectl does, and the words for its failures."""

import asyncio
import ssl
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from eventwatch.cluster.auth.proxies import SOCKS
from eventwatch.model.text import clean, cut


def trusting(*, cafile: str | None = None, cadata: str | None = None) -> ssl.SSLContext:
    """With neither a file nor data, it trusts the system's CAs."""
    context = ssl.create_default_context(cafile=cafile, cadata=cadata)
    # kubectl accepts a CA that is an intermediate, which Python refuses before 3.13,
    # and the certificates of older clusters, which Python refuses from 3.13 on.
    context.verify_flags = (context.verify_flags | ssl.VERIFY_X509_PARTIAL_CHAIN) & ~ssl.VERIFY_X509_STRICT
    return context


def open_session(tls: ssl.SSLContext, proxy: URL | None, **options: Any) -> aiohttp.ClientSession:
    """It reads neither ~/.netrc nor the proxy variables. Each watch holds a connection, so their number is free."""
    if proxy and proxy.scheme in SOCKS:
        return aiohttp.ClientSession(connector=_SocksConnector(tls, proxy), **options)
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls, limit=0), proxy=proxy, **options)


class _SocksConnector(aiohttp.BaseConnector):
    """aiohttp-socks has such a connector, but it ignores the kubeconfig's tls-server-name."""

    def __init__(self, tls: ssl.SSLContext, proxy: URL) -> None:
        super().__init__(limit=0)
        self._tls = tls
        self._proxy = proxy

    async def _create_connection(self, req: aiohttp.ClientRequest, *_: object, **__: object) -> ResponseHandler:
        import python_socks as socks
        from python_socks.async_.asyncio import Proxy

        via, host = self._proxy, req.url.raw_host or ""
        proxy = Proxy(socks.ProxyType.SOCKS5, via.raw_host or "", via.port or 0, via.user, via.password, rdns=True)
        try:
            tunnel = await proxy.connect(host, req.url.port or 0)
        except (socks.ProxyError, OSError) as error:
            raise aiohttp.ClientConnectionError(f"the proxy {via.host_port_subcomponent} fails: {error}") from None
        tls: dict[str, Any] = {"ssl": self._tls, "server_hostname": req.server_hostname or host} if req.is_ssl() else {}
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(lambda: ResponseHandler(loop), sock=tunnel, **tls))[1]


def why(error: Exception) -> str:
    """Why a request got no answer. Never the error's repr, which holds the request's headers."""
    if isinstance(error, TimeoutError):
        return "it does not answer"
    if isinstance(error, aiohttp.ClientPayloadError | aiohttp.ServerDisconnectedError):
        return "the connection was lost"
    words = str(error) or type(error).__name__
    if isinstance(error, aiohttp.ClientHttpProxyError):
        proxy = error.request_info.real_url.host_port_subcomponent
        words = f"the proxy {proxy} refuses the connection: HTTP {error.status} {error.message}"
    elif isinstance(error, aiohttp.ClientProxyConnectionError):
        words = f"the proxy {error.host}:{error.port} fails: {error.os_error}"
    elif isinstance(error, aiohttp.ClientResponseError):
        words = error.message
    elif isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError):
        words = str(error.os_error) or type(error.os_error).__name__
    return cut(clean(words), 300)
