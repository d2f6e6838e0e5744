"""Chooses the proxy for a server as kubectl does. aiohttp and urllib read NO_PROXY by other rules."""

import ipaddress
import os
import re

from yarl import URL

from eventwatch.model.errors import UserError

SOCKS = ("socks5", "socks5h")
_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


def proxy_for(server: URL, proxy_url: object = None) -> URL | None:
    """`proxy_url` is the kubeconfig's. It wins over the variables, and has no exceptions."""
    if proxy_url:
        return _parsed(str(proxy_url), "proxy-url")
    variable = f"{server.scheme.upper()}_PROXY"
    if not (proxy := _variable(variable)) or _is_direct(server):
        return None
    return _parsed(proxy if "://" in proxy else f"http://{proxy}", variable)


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _parsed(text: str, source: str) -> URL:
    """The messages do not quote the text, which may hold a password."""
    try:
        proxy = URL(text)
    except ValueError:
        proxy = URL()
    if not proxy.host or proxy.scheme not in ("http", "https", *SOCKS):
        raise UserError(f"{source} is not of the form http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT")
    return proxy if proxy.port else proxy.with_port(1080)


def _address(host: str) -> _Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_direct(server: URL) -> bool:
    host = server.raw_host or ""
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    entries = (entry.strip() for entry in _variable("NO_PROXY").lower().split(","))
    return any(_covers(entry, host, address, server.port) for entry in entries if entry)


def _covers(entry: str, host: str, address: _Address | None, port: int | None) -> bool:
    if entry == "*":
        return True
    if with_port := re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]+)", entry):
        if with_port[3] != str(port):
            return False
        entry = with_port[1] or with_port[2]
    if address:
        try:
            return address in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    if entry.startswith((".", "*.")):
        return host.endswith(entry.removeprefix("*"))
    return host == entry or host.endswith(f".{entry}")
