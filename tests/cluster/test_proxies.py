"""eventwatch takes the same way to a server as kubectl. Names here are resolved only by the test's own proxies."""

import json
import os

import pytest
from yarl import URL

from eventwatch.cluster.api.client import NoCredentials, Unreachable
from eventwatch.cluster.auth.proxies import proxy_for
from tests.cluster.intermediaries import Proxy
from tests.cluster.rig import stick
from tests.cluster.test_identity import kubectl_whoami, whoami

SCHEMES = ["http", "https", "socks5"]
BEHIND = {"server": "https://api.cluster.invalid:6443", "tls-server-name": "localhost"}


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def new_proxy(plane, cleanup):
    pair = plane.authority.issue("proxy")
    return lambda scheme, **options: cleanup.enter_context(Proxy(scheme, plane.port, pair=pair, **options))


@pytest.fixture
def kubeconfig(plane, tmp_path):
    def write(fields):
        config = json.loads(plane.kubeconfig.read_text())
        config["clusters"][0]["cluster"] |= fields
        (tmp_path / "config").write_text(json.dumps(config))
        return tmp_path / "config"

    return write


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("source", ["proxy-url", "HTTPS_PROXY"])
async def test_a_proxy_with_a_password_leads_to_the_server(source, scheme, plane, new_proxy, kubeconfig, monkeypatch):
    proxy = new_proxy(scheme, login="ada:hunter2")
    path = kubeconfig(BEHIND | ({source: proxy.url} if source == "proxy-url" else {}))
    if source == "HTTPS_PROXY":
        monkeypatch.setenv(source, proxy.url)
    user = await whoami(path)
    assert (user["username"], proxy.asked) == ("admin", ["api.cluster.invalid:6443"])
    assert user == kubectl_whoami(plane, path)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_daemon_watches_through_a_proxy(scheme, stage, new_proxy, kubeconfig, launch):
    stick(stage, "listed")
    daemon = launch(kubeconfig=kubeconfig(BEHIND | {"proxy-url": new_proxy(scheme).url}))
    daemon.wait_for(ownerName="listed")
    stick(stage, "watched")
    daemon.wait_for(ownerName="watched")
    assert [line for line in daemon.diagnostics() if line["level"] != "info"] == []


async def test_only_proxy_url_applies_to_a_server_on_loopback(plane, new_proxy, kubeconfig, monkeypatch):
    proxy = new_proxy("http")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", "example.invalid")
    assert await whoami(plane.kubeconfig) == kubectl_whoami(plane, plane.kubeconfig)
    assert proxy.asked == []
    await whoami(kubeconfig({"proxy-url": proxy.url}))
    assert proxy.asked == [f"127.0.0.1:{plane.port}"]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("fault", ["password", "down"])
async def test_a_proxy_that_fails_is_named_without_its_password(fault, scheme, plane, kubeconfig):
    with Proxy(scheme, plane.port, pair=plane.authority.issue("proxy"), login="ada:hunter2") as proxy:
        path = kubeconfig(BEHIND | {"proxy-url": proxy.url.replace("hunter2", "hunter3")})
        if fault == "password":
            with pytest.raises(Unreachable) as failure:
                await whoami(path)
    if fault == "down":
        with pytest.raises(Unreachable) as failure:
            await whoami(path)
    assert str(failure.value).startswith(f"the proxy 127.0.0.1:{proxy.port} ")
    assert "hunter" not in str(failure.value)


@pytest.mark.parametrize("url", ["socks4://ada:hunter2@127.0.0.1:1", "http://ada:hunter2@127.0.0.1:x", "bastion", 7])
async def test_a_malformed_proxy_url_is_a_plain_message(url, kubeconfig):
    with pytest.raises(NoCredentials, match=r"^proxy-url is not of the form .* or socks5://HOST:PORT$"):
        await whoami(kubeconfig({"proxy-url": url}))


async def test_netrc_is_not_read(plane, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login anonymous password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    assert (await whoami(plane.kubeconfig))["username"] == "admin"


@pytest.mark.parametrize(
    ("server", "no_proxy", "direct"),
    [
        ("10.96.0.1", "", False),
        ("10.96.0.1", "*", True),
        ("10.96.0.1", "example.com, 10.96.0.0/12", True),
        ("10.96.0.1", "10.96.3.4/16", True),
        ("10.96.0.1", "10.0.0.0/16,fd00::/8,nonsense/99,,", False),
        ("10.96.0.1", "10.96.0.1:443", True),
        ("10.96.0.1:6443", "10.96.0.1:443", False),
        ("10.96.0.1", "0.1", False),
        ("[fd00::1]:6443", "fd00::/8", True),
        ("[fd00::1]:6443", "fd00:0::1", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("api.example.com", "EXAMPLE.com", True),
        ("example.com", "example.com", True),
        ("badexample.com", "example.com", False),
        ("api.example.com", ".example.com", True),
        ("api.example.com", "*.example.com", True),
        ("example.com", ".example.com", False),
        ("api.example.com:6443", "example.com:6443", True),
        ("api.example.com:6443", "example.com:443", False),
        ("localhost", "", True),
        ("127.0.0.2", "", True),
        ("[::1]", "", True),
    ],
)
def test_no_proxy(server, no_proxy, direct, monkeypatch):
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_for(URL(f"https://{server}")) == (None if direct else URL("http://proxy.example:3128"))


def test_which_variable_counts(monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"socks5://{name.isupper()}.example")
    assert proxy_for(URL("https://api.example")) == URL("socks5://true.example:1080")
    assert proxy_for(URL("http://api.example")) is None
