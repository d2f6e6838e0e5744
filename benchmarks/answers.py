"""How long somebody waits for `explain` and for the webhook, on a cluster with 1,000 stuck syncs."""

import http.client
import json
import ssl
import statistics
import sys
import time
from pathlib import Path

from benchmarks.contenders import Contender, until
from benchmarks.operations import Operations, spread
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup, free_ports

_EVENTWATCH = sys.executable, "-m", "eventwatch"


def answers(plane: ControlPlane, group: ProcessGroup) -> Figures:
    operations = Operations(plane, "volsync")
    operations.add(spread(1000))
    sources = [obj for copy in operations.objects for obj in copy if obj["kind"] == "ReplicationSource"]
    one = f"replicationsource/{sources[0]['metadata']['name']}", "-n", sources[0]["metadata"]["namespace"]

    def seconds(text: str, *argv: str | Path) -> float:
        command = Contender(group, plane, *argv)
        command.process.wait(120)
        took = time.monotonic() - command.started
        until(lambda: command.said(text), f"{text} in the output of {argv}", 5)
        return took

    kubectl = plane.kubectl, f"--cache-dir={plane.folder / 'cache'}"
    return {
        "kubectl describe, one operation (s)": seconds("SyncInProgress", *kubectl, "describe", *one),
        "explain, one operation (s)": seconds("FailedAttachVolume", *_EVENTWATCH, "explain", *one),
        "explain, a namespace of five (s)": seconds("FailedAttachVolume", *_EVENTWATCH, "explain", *one[1:]),
        "explain, all 1,000 (s)": seconds("FailedAttachVolume", *_EVENTWATCH, "explain", "-A"),
    } | _webhook(plane, group, sources[:100])


def _webhook(plane: ControlPlane, group: ProcessGroup, sources: list[Json]) -> Figures:
    """Each source names a claim that is missing, in a namespace that has not been asked about before."""
    (port,), keys = free_ports(1), plane.authority.issue("webhook")
    flags = f"--listen=127.0.0.1:{port}", f"--tls-cert={keys.certificate}", f"--tls-key={keys.key}"
    Contender(group, plane, *_EVENTWATCH, "webhook", *flags)
    tls = ssl.create_default_context(cafile=plane.authority.certificate)

    def ask(method: str, path: str, body: str | None = None) -> bytes:
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=30)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            return connection.getresponse().read()
        except ConnectionRefusedError:
            return b""
        finally:
            connection.close()

    until(lambda: ask("GET", "/readyz"), "the webhook to start")
    took, warned = [], 0
    for source in sources:
        request = {"uid": "1", "operation": "CREATE", "namespace": source["metadata"]["namespace"]}
        request["object"] = source | {"spec": source["spec"] | {"sourcePVC": "absent"}}
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
        began = time.monotonic()
        warned += b"absent" in ask("POST", "/validate", json.dumps(review))
        took.append(time.monotonic() - began)
    return {
        "webhook, median (s)": statistics.median(took),
        "webhook, slowest (s)": max(took),
        f"webhook, warnings out of {len(sources)}": warned,
    }
