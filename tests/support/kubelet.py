"""The kubelet's log endpoint, so that `pods/NAME/log` is answered through the real API server.

kubelet.logs["shop/copy-x7k2p"] = "text"                 every container of the pod; bytes are served as they are
kubelet.logs["shop/copy-x7k2p/rsync"] = "text"           one container
kubelet.logs["shop/copy-x7k2p/rsync/previous"] = "text"  its run before this one
kubelet.write("shop/operator", "line\\n", age=5)         adds stamped lines to a log that can be followed
kubelet.rotate("shop/operator")                          its lines so far are no longer served
kubelet.streams                                          the requests that are being followed now
kubelet.refusals["shop/copy-x7k2p"] = (400, "container is waiting to start")
kubelet.delay = 5                                        seconds before each answer
kubelet.queries                                          a LogQuery for each request, in order
"""

import contextlib
import select
import ssl
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl

from eventwatch.demo.certificates import KeyPair


@dataclass(frozen=True)
class LogQuery:
    pod: str  # namespace/name
    container: str
    options: dict[str, str]


class Kubelet:
    def __init__(self, keys: KeyPair) -> None:
        self.logs: dict[str, str | bytes] = {}
        self.refusals: dict[str, tuple[int, str]] = {}
        self.queries: list[LogQuery] = []
        self.streams: list[LogQuery] = []
        self._written: dict[str, list[tuple[float, bytes]]] = {}
        self.delay = 0.0
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._tls.load_cert_chain(keys.certificate, keys.key)
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        answer, written, follow = self._answer, self._written, self._follow

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                path, _, options = self.path.partition("?")
                pod, _, container = path.removeprefix("/containerLogs/").rpartition("/")
                query = LogQuery(pod, container, dict(parse_qsl(options)))
                if pod in written and query.options.get("follow") == "true":
                    with contextlib.suppress(OSError), contextlib.closing(follow(query)) as chunks:
                        self.send_response_only(200)
                        self.end_headers()
                        for chunk in chunks:
                            self.wfile.write(chunk)
                            if select.select([self.connection], [], [], 0.02)[0]:
                                break  # The reader has hung up.
                    return
                status, body = answer(query)
                # A reader that has had enough hangs up.
                with contextlib.suppress(OSError):
                    self.send_response_only(status)
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def write(self, pod: str, text: str, age: float = 0) -> None:
        at = time.time() - age
        stamp = datetime.fromtimestamp(at, UTC).strftime("%FT%T.%f000Z")
        self._written.setdefault(pod, []).extend((at, f"{stamp} {line}\n".encode()) for line in text.splitlines())

    def rotate(self, pod: str) -> None:
        self._written[pod] = []

    def _lines(self, query: LogQuery, lines: list[tuple[float, bytes]]) -> bytes:
        since = datetime.fromisoformat(query.options.get("sinceTime", "1970-01-01T00:00:00Z")).timestamp()
        stamped = query.options.get("timestamps") == "true"
        return b"".join(line if stamped else line.partition(b" ")[2] for at, line in lines if at >= since)

    def _follow(self, query: LogQuery) -> Iterator[bytes]:
        self.queries.append(query)
        self.streams.append(query)
        file, sent = self._written[query.pod], 0
        try:
            while not self._closing.is_set():
                rotated, lines = file is not self._written[query.pod], file[sent:]
                yield self._lines(query, lines)
                file, sent = (self._written[query.pod], 0) if rotated else (file, sent + len(lines))
        finally:
            self.streams.remove(query)

    def _answer(self, query: LogQuery) -> tuple[int, bytes]:
        self.queries.append(query)
        self._closing.wait(self.delay)
        if query.pod in self.refusals:
            status, reason = self.refusals[query.pod]
            return status, reason.encode()
        if query.pod in self._written:
            return 200, self._lines(query, self._written[query.pod])
        names = [f"{query.pod}/{query.container}", query.pod]
        if query.options.get("previous") == "true":
            names.insert(0, f"{names[0]}/previous")
        log = next((self.logs[name] for name in names if name in self.logs), b"")
        return 200, _excerpt(log.encode() if isinstance(log, str) else log, query.options)


def _excerpt(log: bytes, options: dict[str, str]) -> bytes:
    """As a kubelet cuts it: the tail first, then the byte limit, which loses the newest lines."""
    lines = log.splitlines(keepends=True)
    if "tailLines" in options:
        del lines[: max(len(lines) - int(options["tailLines"]), 0)]
    stamp = datetime.now(UTC).strftime("%FT%T.%f000Z ").encode() if options.get("timestamps") == "true" else b""
    text = b"".join(stamp + line for line in lines)
    return text[: int(options["limitBytes"])] if "limitBytes" in options else text
