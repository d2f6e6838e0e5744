"""How long somebody waits for `explain` and for the webhook, on a cluster with 1,000 stuck syncs."""

import http.client
import json
import re
import ssl
import statistics
import sys
import time

from benchmarks.contenders import EVENTWATCH, Command, Contender, until
from benchmarks.operations import Operations, spread
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup, free_ports


def answers(plane: ControlPlane, group: ProcessGroup) -> Figures:
    operations = Operations(plane, "volsync")
    operations.add(spread(1000))
    sources = [obj for copy in operations.objects for obj in copy if obj["kind"] == "ReplicationSource"]
    one = f"replicationsource/{sources[0]['metadata']['name']}", "-n", sources[0]["metadata"]["namespace"]

    def explain(*arguments: str) -> Command:
        return Command(group, plane, "FailedAttachVolume", *EVENTWATCH, "explain", *arguments)

    # The two take turns. The first pair fills kubectl's discovery cache, and is not counted.
    describe = plane.kubectl, f"--cache-dir={plane.folder / 'cache'}", "describe", *one
    pairs = [(Command(group, plane, "SyncInProgress", *describe), explain(*one)) for _ in range(6)][1:]
    imports = [Command(group, plane, "", sys.executable, "-c", "import aiohttp, click") for _ in range(5)]
    before = _nodes_and_volumes_listed(plane)
    explain(*one)
    listed = _nodes_and_volumes_listed(plane) - before
    five, everything = explain(*one[1:]), explain("-A")
    if (count := len(set(re.findall(r"op\d+-source", everything.output)))) != len(sources):
        raise SystemExit(f"explain -A names {count} of {len(sources)} operations.")
    return {
        "kubectl describe, one operation (s)": statistics.median(kubectl.seconds for kubectl, _ in pairs),
        "explain, one operation (s)": statistics.median(ours.seconds for _, ours in pairs),
        "explain, one operation: CPU (s)": statistics.median(ours.cpu for _, ours in pairs),
        "explain / kubectl describe": statistics.median(ours.seconds / kubectl.seconds for kubectl, ours in pairs),
        "Python's start, with aiohttp and click alone (s)": statistics.median(each.seconds for each in imports),
        "explain, one operation: Nodes and volumes listed, of 1,001": listed,
        "explain, a namespace of five (s)": five.seconds,
        "explain, all 1,000 (s)": everything.seconds,
        "explain, all 1,000: CPU (s)": everything.cpu,
    } | _webhook(plane, group, sources[:100])


def _nodes_and_volumes_listed(plane: ControlPlane) -> int:
    """The objects that the API server says it has returned, from its cache or from etcd."""
    rows = plane.api.request("GET", "/metrics").splitlines()
    wanted = r'apiserver_(cache|storage)_list_returned_objects_total{.*resource="(nodes|persistentvolumes)"'
    return sum(int(row.split()[-1]) for row in rows if re.match(wanted, row))


def _webhook(plane: ControlPlane, group: ProcessGroup, sources: list[Json]) -> Figures:
    """Each source names a claim that is missing, in a namespace that has not been asked about before."""
    (port,), keys = free_ports(1), plane.authority.issue("webhook")
    flags = f"--listen=127.0.0.1:{port}", f"--tls-cert={keys.certificate}", f"--tls-key={keys.key}"
    Contender(group, plane, *EVENTWATCH, "webhook", *flags)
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
