"""A real Alertmanager on loopback, with the route and template of docs/guides/alerts.md, and a receiver."""

import contextlib
import json
import ssl
import subprocess
import threading
import urllib.request
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from eventwatch.demo.processes import ProcessGroup, free_ports, poll
from tests.deploy import manual, tools

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def http_server(answer: Callable, tls: ssl.SSLContext | None = None) -> Iterator[int]:
    """Gives its port. `answer` takes the request and its body, and returns a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def write_documented_config(folder: Path, change: Callable[[dict], None] = lambda _: None) -> Path:
    config = yaml.safe_load(manual.example("alerts.md", "yaml", "group_by"))
    change(config)
    (folder / "eventwatch.tmpl").write_text(manual.example("alerts.md", "gotemplate", "define"))
    (folder / "alertmanager.yml").write_text(yaml.safe_dump(config))
    return folder / "alertmanager.yml"


class Alertmanager:
    """`notifications` are the bodies of its webhook, and `slack` the attachments that it sent to Slack."""

    def __init__(self, folder: Path, cleanup: contextlib.ExitStack, *, group_wait: int = 1) -> None:
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        self.notifications, self.slack = [], []
        self._folder = folder / f"alertmanager-{self.port}"
        self._folder.mkdir()
        receiver = f"http://127.0.0.1:{cleanup.enter_context(http_server(self._receive))}"
        (self._folder / "slack-url").write_text(f"{receiver}/slack")

        def to_loopback(config):
            config["route"]["routes"][0] |= {"group_wait": f"{group_wait}s", "group_interval": f"{group_wait}s"}
            config["receivers"][1]["slack_configs"][0]["api_url_file"] = str(self._folder / "slack-url")
            config["receivers"][1]["webhook_configs"] = [{"url": f"{receiver}/webhook"}]

        self._config = write_documented_config(self._folder, to_loopback)
        self._processes = cleanup.enter_context(ProcessGroup())

    def start(self) -> "Alertmanager":
        flags = {
            "config.file": self._config,
            "storage.path": self._folder,
            "web.listen-address": f"127.0.0.1:{self.port}",
            "cluster.listen-address": "",
        }
        command = [tools.alertmanager(), "--log.level=warn", *(f"--{name}={value}" for name, value in flags.items())]
        self.process = self._processes.start(command, stdout=subprocess.DEVNULL, env={})
        assert poll(self._answers, 20)
        return self

    def alerts(self) -> list[dict]:
        """Those that are firing."""
        return json.loads(self.request("GET", "/api/v2/alerts"))

    def owners(self) -> list[tuple[str, str]]:
        return sorted((alert["labels"].get("owner_name", ""), alert["labels"]["alertname"]) for alert in self.alerts())

    def request(self, method: str, path: str, body: bytes = b"") -> bytes:
        request = urllib.request.Request(self.url + path, body or None, {"Content-Type": "application/json"})
        request.method = method
        with _DIRECT.open(request, timeout=10) as answer:
            return answer.read()

    def _answers(self) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.request("GET", "/-/ready"))
        return False

    def _receive(self, request, body):
        if request.path == "/slack":
            self.slack += json.loads(body)["attachments"]
        else:
            self.notifications.append(json.loads(body))
        return 200, b"ok"
