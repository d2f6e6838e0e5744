"""Clusters with a past: a few operations run, and thousands have ended."""

import time

from benchmarks import manifests
from benchmarks.contenders import EVENTWATCH, Command, Eventwatch, cost_of, until
from benchmarks.load import ago, patch, send, store
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup

_CHANGES = 50
_CAUSE = "the repository is locked"


def _running_backup(plane: ControlPlane, where: str, finished: int) -> list[Json]:
    """The Backup, and its 10 PodVolumeBackups."""
    running = manifests.backup(f"{where}/running", "InProgress")
    objects = [running, *(manifests.volume_backup(running, number, "InProgress") for number in range(10))]
    agent = manifests.running_pod(f"{where}/node-agent", {"name": "node-agent"})
    store(plane, [manifests.namespace(where), agent, *objects, *manifests.finished_backups(where, range(finished))])
    return objects


def backups(plane: ControlPlane, group: ProcessGroup) -> Figures:
    store(plane, [manifests.node("node-0")])
    running = {count: _running_backup(plane, f"past-{count}", count) for count in (100, 1000)}
    daemons = {count: Eventwatch(group, plane, "-n", f"past-{count}") for count in running}
    for count, ours in daemons.items():
        ours.await_rest(diagnoses=11 * count)
    changes = (
        patch(plane, objects[0], status={"progress": {"itemsBackedUp": number}})
        for number in range(1, _CHANGES + 1)
        for objects in running.values()
    )
    tenth, full = cost_of(lambda: send(plane, changes, per_second=30), *daemons.values())
    if min(tenth.diagnoses, full.diagnoses) < _CHANGES / 2 or any(ours.lines for ours in daemons.values()):
        raise SystemExit(f"Expected a diagnosis for each change and no line, got {tenth} and {full}.")

    ours, failure = daemons[1000], {"phase": "Failed", "message": _CAUSE, "completionTimestamp": ago(0)}
    send(plane, [patch(plane, running[1000][1], status=failure)])
    until(lambda: ours.said(_CAUSE), "the failure of a PodVolumeBackup", 30)
    figures = {
        "CPU for a change beside 100 finished Backups (ms)": 1000 * tenth.cpu / _CHANGES,
        "CPU for a change beside 1,000 (ms)": 1000 * full.cpu / _CHANGES,
        "ten times the history: CPU for a change grows by": full.cpu / tenth.cpu,
        "peak RSS with 100 (MiB)": daemons[100].peak_mib(),
        "peak RSS with 1,000 (MiB)": ours.peak_mib(),
    }
    for ours in daemons.values():
        ours.process.kill()

    store(plane, manifests.finished_backups("past-1000", range(1000, 3000)))
    argv = *EVENTWATCH, "explain", "backup/running", "-n", "past-1000"
    Command(group, plane, _CAUSE, *argv)  # By its end, the API server's cache has caught up with etcd.
    explain = Command(group, plane, _CAUSE, *argv)
    path = f"/apis/{manifests.VELERO}/namespaces/past-1000/podvolumebackups"
    listing = Command(group, plane, _CAUSE, plane.kubectl, "get", "--raw", path)
    return figures | {
        "explain, one Backup among 3,000 (s)": explain.seconds,
        "the same, CPU (s)": explain.cpu,
        "explain / kubectl's raw list of the PodVolumeBackups": explain.seconds / listing.seconds,
    }


def vms(plane: ControlPlane, group: ProcessGroup) -> Figures:
    store(plane, [manifests.namespace("mtv")])
    for number in range(200):
        store(plane, [manifests.vm_migration(f"mtv/wave-{number}", 50)])
    ours = Eventwatch(group, plane)
    ours.await_rest(diagnoses=200)
    started = ours.cpu()
    time.sleep(1)
    if ours.lines:
        raise SystemExit(f"Expected no line about a finished Migration, got {ours.lines[0]}.")
    store(plane, [manifests.vm_migration("mtv/last", 50, failed=True)])
    until(lambda: ours.said("the quota is exceeded"), "the failure of a VM", 30)
    return {"200 finished Migrations of 50 VMs: peak RSS (MiB)": ours.peak_mib(), "CPU to start (s)": started}
