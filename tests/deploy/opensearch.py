"""A real single-node OpenSearch on loopback."""

import contextlib
import json
import os
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Self

from eventwatch.demo.api import Json
from eventwatch.demo.processes import ProcessGroup, free_ports, poll
from tests.deploy import tools

NOBODY = 65534
# It lives for a minute, so compiling with the optimizing tier only slows its start.
JVM_OPTIONS = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


class OpenSearch:
    def __enter__(self) -> Self:
        http_port, transport_port = free_ports(2)
        self.url = f"http://127.0.0.1:{http_port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        settings = {
            "network.host": "127.0.0.1",
            "http.port": http_port,
            "transport.port": transport_port,
            "discovery.type": "single-node",
            # A developer's nearly full disk would turn every index read-only.
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="opensearch-")))
            # It refuses to run as root, and the clone may be closed to any other user. Downloads are cached anyway.
            prefix = tools.conda_package("opensearch=3.5.0", folder)
            home = prefix / "libexec" / "opensearch"
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
            for writable in (folder, home, home / "config", home / "logs", home / "plugins"):
                writable.mkdir(exist_ok=True)
                if user:
                    os.chown(writable, NOBODY, NOBODY)
            log = stack.enter_context((folder / "log").open("w"))
            process = stack.enter_context(ProcessGroup()).start(
                [home / "bin" / "opensearch", *(f"-E{name}={value}" for name, value in settings.items())],
                env={
                    "PATH": os.defpath,
                    "OPENSEARCH_JAVA_HOME": str(prefix / "lib" / "jvm"),
                    "OPENSEARCH_JAVA_OPTS": JVM_OPTIONS,
                    "OPENSEARCH_TMPDIR": str(folder),
                },
                cwd=home,
                stdout=log,
                stderr=subprocess.STDOUT,
                **user,
            )
            poll(lambda: process.poll() is not None or self._is_up(), 180)
            assert self._is_up(), f"OpenSearch did not start:\n{(folder / 'log').read_text()[-3000:]}"
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def request(self, method: str, path: str, body: str | None = None) -> Any:
        data, headers = body and body.encode(), {"Content-Type": "application/json"}
        try:
            with self._opener.open(
                urllib.request.Request(self.url + path, data, headers, method=method), timeout=60
            ) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as refusal:
            raise AssertionError(f"{method} {path}: {refusal.read().decode()}") from None

    def load(self, index: str, lines: list[Json]) -> list[Json]:
        """The refusals, which a bulk request reports under HTTP 200."""
        body = "".join(f'{{"index":{{}}}}\n{json.dumps(line, ensure_ascii=False)}\n' for line in lines)
        answer = self.request("POST", f"/{index}/_bulk?refresh=true", body)
        return [item["index"]["error"] for item in answer["items"] if "error" in item["index"]]

    def _is_up(self) -> bool:
        try:
            return self.request("GET", "/_cluster/health")["status"] != "red"
        except (OSError, AssertionError):
            return False
