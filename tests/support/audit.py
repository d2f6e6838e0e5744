"""What the API server saw, so that a test need not take eventwatch's word for which requests it makes.

audit = Audit(plane)                                  or the `audit` fixture; sees what arrives from now on
audit.requests(verb="list", resource="events")        eventwatch's, told by its user agent; filters are Request's fields
audit.open_watches(resource="pods")                   those of its watches that have not ended
server_watches(plane)["pods", "namespace"]            the server's own gauge, which counts every client, itself too
"""

import json
from collections import Counter
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from prometheus_client.parser import text_string_to_metric_families

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane


@dataclass(frozen=True)
class Request:
    verb: str  # get, list, watch, create, update, patch or delete
    resource: str | None  # "pods", "pods/log"; None for discovery
    namespace: str | None
    name: str | None
    path: str
    query: dict[str, str]
    user: str | None
    code: int | None
    ended: bool


class Audit:
    """Needs a plane started with `audit=True`. Watches that a killed server held never end: make a new Audit."""

    def __init__(self, plane: ControlPlane, agent: str = "eventwatch") -> None:
        self._log = plane.audit_log
        self._agent = agent
        self._offset = self._log.stat().st_size
        self._requests: dict[str, Request] = {}

    def requests(self, **wanted: object) -> list[Request]:
        self._catch_up()
        return [
            request
            for request in self._requests.values()
            if all(getattr(request, field) == value for field, value in wanted.items())
        ]

    def open_watches(self, **wanted: object) -> list[Request]:
        return self.requests(verb="watch", code=200, ended=False, **wanted)

    def _catch_up(self) -> None:
        with self._log.open("rb") as log:
            log.seek(self._offset)
            for raw in log:
                if not raw.endswith(b"\n"):
                    return
                self._offset += len(raw)
                if raw.startswith(b'{"kind":"Event"'):
                    self._note(json.loads(raw))

    def _note(self, entry: Json) -> None:
        # A request has an entry per stage, and the last tells most. One that began before this Audit is not ours.
        begins = entry["stage"] == "RequestReceived" and entry.get("userAgent", "").startswith(self._agent)
        if not begins and entry["auditID"] not in self._requests:
            return
        target, url = entry.get("objectRef", {}), urlsplit(entry["requestURI"])
        self._requests[entry["auditID"]] = Request(
            verb=entry["verb"],
            resource="/".join(target[part] for part in ("resource", "subresource") if part in target) or None,
            namespace=target.get("namespace"),
            name=target.get("name"),
            path=url.path,
            query=dict(parse_qsl(url.query)),
            user=entry["user"].get("username"),
            code=entry.get("responseStatus", {}).get("code"),
            ended=entry["stage"] in ("ResponseComplete", "Panic"),
        )


def server_watches(plane: ControlPlane) -> Counter[tuple[str, str]]:
    """Open watches by resource and scope: "cluster", "namespace" or "resource"."""
    metrics = plane.api.request("GET", "/metrics").splitlines(keepends=True)
    gauge = "".join(line for line in metrics if line.startswith("apiserver_longrunning_requests{"))
    watches: Counter[tuple[str, str]] = Counter()
    for family in text_string_to_metric_families(gauge):
        for sample in family.samples:
            if sample.labels["verb"] == "WATCH":
                watches[sample.labels["resource"], sample.labels["scope"]] += int(sample.value)
    return watches
