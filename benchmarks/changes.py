"""What one change costs in a small and a large installation, and what it costs when nothing changes."""

import json
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import manifests
from benchmarks.contenders import Eventwatch, cost_of, until
from benchmarks.load import Request, ago, patch, send, store
from benchmarks.manifests import holds, manifest, running_pod
from benchmarks.operations import MTC, Operations, spread
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup

_CHANGES = 50
_ROUNDS = 3


def _agents(plane: ControlPlane, nodes: int) -> Json:
    """On each Node an agent copies one volume, and another volume waits for it. Returns the first agent's pod."""
    where = f"nodes-{nodes}"
    backup = manifests.backup(f"{where}/running", "InProgress")
    pods = [running_pod(f"{where}/agent-{n}", {"name": "node-agent"}, f"node-{n}") for n in range(nodes)]
    volumes = [
        manifests.volume_backup(backup, n, "New" if n % 2 else "InProgress", f"node-{n // 2}") for n in range(2 * nodes)
    ]
    store(plane, [manifests.namespace(where), backup, *pods, *volumes])
    return pods[0]


def agents(plane: ControlPlane, group: ProcessGroup) -> Figures:
    store(plane, (manifests.node(f"node-{number}") for number in range(200)))
    pods = {nodes: _agents(plane, nodes) for nodes in (20, 200)}
    daemons = {nodes: Eventwatch(group, plane, "-n", f"nodes-{nodes}") for nodes in pods}
    for nodes, ours in daemons.items():
        ours.await_rest(diagnoses=2 * nodes)
    changes = (
        patch(plane, pod, status={"conditions": [holds("PodScheduled"), holds("Ready", lastTransitionTime=ago(age))]})
        for age in range(100, 100 + _CHANGES)
        for pod in pods.values()
    )
    tenth, full = cost_of(lambda: send(plane, changes, per_second=30), *daemons.values())
    if min(tenth.diagnoses, full.diagnoses) < _CHANGES / 2 or any(ours.lines for ours in daemons.values()):
        raise SystemExit(f"Expected a diagnosis for each change and no line, got {tenth} and {full}.")

    (container,) = pods[200]["status"]["containerStatuses"]
    container |= {"ready": False, "state": {"waiting": {"reason": "InvalidImageName", "message": "no such image"}}}
    broken = {"phase": "Pending", "conditions": [holds("PodScheduled")], "containerStatuses": [container]}
    send(plane, [patch(plane, pods[200], status=broken)])
    until(lambda: daemons[200].said("no such image"), "the agent's trouble", 30)
    if (told := daemons[200].owners()) - {"running", "running-0", "running-1"}:
        raise SystemExit(f"Expected lines only about the volumes of one Node, got {told}.")
    return {
        "CPU for a change of one agent's pod, 20 Nodes (ms)": 1000 * tenth.cpu / _CHANGES,
        "the same, 200 Nodes (ms)": 1000 * full.cpu / _CHANGES,
        "ten times the Nodes: CPU for a change grows by": full.cpu / tenth.cpu,
        "diagnoses for a change, 200 Nodes": full.diagnoses / _CHANGES,
    }


def _copying(plane: ControlPlane, claims: int) -> list[Json]:
    """A DirectVolumeMigration with an rsync pod for each claim. Returns it, and then the progress of each claim."""
    where, host, phase = f"claims-{claims}", {"name": "host", "namespace": "default"}, "RunRsyncOperations"
    names = [{"name": f"data-{number}", "namespace": where} for number in range(claims)]
    spec = {"srcMigClusterRef": host, "destMigClusterRef": host, "persistentVolumeClaims": names}
    status: Json = {"phase": phase, "startTimestamp": ago(0)}
    status["conditions"] = [holds("Running", category="Advisory", reason=phase)]
    status["rsyncOperations"] = [{"pvcReference": name, "currentAttempt": 1} for name in names]
    dvm = manifest(MTC, "DirectVolumeMigration", f"{where}/copy", spec, status)
    labels = {"owner": "directvolumemigration", "directvolumemigration": dvm["metadata"]["uid"]}
    others = [manifests.namespace(where), running_pod(f"{where}/rsync-server", labels | {"purpose": "rsync"})]
    progresses = []
    for name in (each["name"] for each in names):
        selector = {"migration.openshift.io/created-for-pvc": name}
        attempt = labels | selector | {"migration.openshift.io/rsync-attempt": "1"}
        others += *manifests.bound_claim(f"{where}/{name}"), running_pod(f"{where}/rsync-{name}", attempt, claim=name)
        watched = {"clusterRef": host, "podNamespace": where, "podSelector": selector}
        seen = {"podName": f"rsync-{name}", "phase": "Running", "lastObservedProgressPercent": "0%"}
        progresses.append(manifest(MTC, "DirectVolumeMigrationProgress", f"{where}/{name}", watched, seen, dvm))
    store(plane, [*others, *progresses, dvm])
    return [dvm, *progresses]


def _round_of_progress(plane: ControlPlane, objects: list[Json], percent: str) -> Iterator[Request]:
    dvm, *progresses = objects
    shown = {"lastObservedProgressPercent": percent, "totalProgressPercentage": percent}
    yield from (patch(plane, progress, status=shown) for progress in progresses)
    pods = [{"name": each["status"]["podName"], "namespace": each["spec"]["podNamespace"]} for each in progresses]
    yield patch(plane, dvm, status={"runningPods": [pod | shown for pod in pods]})


def claims(plane: ControlPlane, group: ProcessGroup) -> Figures:
    host = manifest(MTC, "MigCluster", "default/host", {"isHostCluster": True}, {"conditions": [holds("Ready")]})
    store(plane, [host, manifests.node("node-0")])
    cpu, diagnoses = {}, {}
    for count in (30, 300):
        objects, ours = _copying(plane, count), Eventwatch(group, plane, "-n", f"claims-{count}")
        ours.await_rest(diagnoses=1)
        rounds = [list(_round_of_progress(plane, objects, f"{10 * n + 10}%")) for n in range(_ROUNDS)]
        # A round takes two seconds, whatever its size.
        costs = [cost_of(partial(send, plane, changes, per_second=len(changes) / 2), ours)[0] for changes in rounds]
        if ours.lines or not all(cost.diagnoses for cost in costs):
            raise SystemExit(f"Expected a diagnosis in each round and no line, got {costs} and {ours.lines}.")
        cpu[count], diagnoses[count] = (sum(each) / _ROUNDS for each in zip(*costs, strict=True))
        failure = {"phase": "Failed", "exitCode": 11, "logMessage": "rsync: No space left on device (28)"}
        *others, last = objects[0]["status"]["rsyncOperations"]
        retried = {"rsyncOperations": [*others, last | {"currentAttempt": 2}]}
        send(plane, [patch(plane, objects[-1], status=failure), patch(plane, objects[0], status=retried)])
        until(partial(ours.said, "No space left"), "the failure of one attempt", 30)
        ours.process.kill()
    return {
        **{f"a round of progress, {count} claims: CPU (s)": cpu[count] for count in cpu},
        **{f"a round of progress, {count} claims: diagnoses": diagnoses[count] for count in cpu},
        "ten times the claims: CPU for a round grows by": cpu[300] / cpu[30],
    }


def stalls(plane: ControlPlane, group: ProcessGroup) -> Figures:
    Operations(plane, "volsync").add(spread(500), stuck=False)
    ours = Eventwatch(group, plane, "--stall-after=1s", "--patience=1s")
    until(lambda: len(ours.owners()) == 500, "500 findings", 60)
    ours.await_rest(diagnoses=500, seconds=6)
    began = time.monotonic()
    (cost,) = cost_of(lambda: time.sleep(11), ours)
    if (reasons := [json.loads(line)["eventReason"] for _, line in ours.lines]) != ["Stalled"] * 500:
        raise SystemExit(f"Expected one Stalled line for each of 500 owners, got {len(reasons)}: {set(reasons)}.")
    return {
        "500 Stalled findings: diagnoses while nothing changes": cost.diagnoses,
        "CPU meanwhile (% of a core)": 100 * cost.cpu / (time.monotonic() - began),
    }
