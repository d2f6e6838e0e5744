"""Followed logs: an operator that logs a great deal, and many operations that each have a log of their own."""

import threading
import time
import uuid

from benchmarks import manifests
from benchmarks.contenders import Eventwatch, until
from benchmarks.load import now, store
from benchmarks.storms import Figures
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup
from tests.support.kubelet import Kubelet

_SERVER = "velero/server"
_LINES_A_SECOND = 2000


def _install(plane: ControlPlane, kubelet: Kubelet) -> None:
    node = manifests.node("node-0")
    node["status"]["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
    node["status"]["daemonEndpoints"] = {"kubeletEndpoint": {"Port": kubelet.port}}
    pods = [
        manifests.running_pod(_SERVER, {"deploy": "velero"}),
        manifests.running_pod("velero/node-agent", {"name": "node-agent"}),
    ]
    store(plane, [node, manifests.namespace("velero"), *pods])
    kubelet.write(_SERVER, "starting")


def _line(backup: str, level: str = "info", message: str = "Backing up item", error: str = "") -> str:
    """As Velero writes them."""
    return (
        f'time="{now()}" level={level} msg="{message}" backup=velero/{backup} {error and f"error={error} "}'
        f'logSource="pkg/backup/item_backupper.go:184" name=web-{uuid.uuid4().hex[:10]} namespace=shop resource=pods'
    )


def chatter(plane: ControlPlane, group: ProcessGroup) -> Figures:
    """Every line is about the one Backup that is followed, and one in a hundred is an error."""
    with Kubelet(plane.authority.issue("kubelet")) as kubelet:
        _install(plane, kubelet)
        store(plane, [manifests.backup("velero/busy", "InProgress")])
        ours = Eventwatch(group, plane, "--read-logs", "--only=velero", "--patience=1s")
        until(lambda: kubelet.streams, "the log to be followed", 60)

        def log_for(seconds: int) -> float:
            """The share of a core that eventwatch takes meanwhile."""
            cpu, began = ours.cpu(), time.monotonic()
            for step in range(seconds * 20):
                lines = [_line("busy") for _ in range(_LINES_A_SECOND // 20 - 1)]
                error = _line("busy", "error", "Error backing up item", f'"cannot read {uuid.uuid4()}"')
                kubelet.write(_SERVER, "\n".join([*lines, error]))
                time.sleep(max(0, began + (step + 1) / 20 - time.monotonic()))
            kubelet.rotate(_SERVER)
            return (ours.cpu() - cpu) / (time.monotonic() - began)

        log_for(5)
        early, share = ours.peak_mib(), log_for(25)
        late = ours.peak_mib()
        store(plane, [manifests.backup("velero/late", "InProgress")])
        kubelet.write(_SERVER, _line("late", "error", "Error backing up item", '"the last error"'))
        until(lambda: ours.said("the last error"), "the error at the end of the log", 30)
        return {
            "CPU at 2,000 lines a second (% of a core)": 100 * share,
            "peak RSS after 10,000 lines (MiB)": early,
            "peak RSS after 60,000 lines (MiB)": late,
            "growth (%)": 100 * (late / early - 1),
        }


def streams(plane: ControlPlane, group: ProcessGroup, count: int = 500) -> Figures:
    """Half of the 1,000 operations share the server's log, and each of the others has a mover's."""
    with Kubelet(plane.authority.issue("kubelet")) as kubelet:
        _install(plane, kubelet)
        backups = [manifests.backup(f"velero/backup-{number}", "InProgress") for number in range(count)]
        movers = [manifests.volume_backup(backup, 0, "InProgress") for backup in backups]
        pods = [manifests.running_pod(f"velero/{mover['metadata']['name']}", {}) for mover in movers]
        store(plane, [*backups, *movers, *pods])
        for backup, pod in zip(backups, pods, strict=True):
            name = backup["metadata"]["name"]
            kubelet.write(_SERVER, _line(name, "error", "Error backing up item", "refused"))
            kubelet.write(f"velero/{pod['metadata']['name']}", _line(name, "warning", "async write error: disk full"))
        ours = Eventwatch(group, plane, "--read-logs", "--only=velero", "--patience=1s")
        most, done = [0], threading.Event()

        def count_streams() -> None:
            while not done.wait(0.02):
                most[0] = max(most[0], len(kubelet.streams))

        threading.Thread(target=count_streams, daemon=True).start()
        until(lambda: len(ours.lines) >= 2 * count and len(ours.owners()) == 2 * count, "a finding for each", 120)
        seconds = ours.lines[-1][0] - ours.started
        cpu, requests, began = ours.cpu(), len(kubelet.queries), time.monotonic()
        time.sleep(10)
        done.set()
        return {
            "all reported after (s)": seconds,
            "most log streams open at once": most[0],
            "requests for the server's log": sum(query.pod == _SERVER for query in kubelet.queries),
            "requests a second afterwards": (len(kubelet.queries) - requests) / (time.monotonic() - began),
            "CPU afterwards (% of a core)": 100 * (ours.cpu() - cpu) / (time.monotonic() - began),
            "peak RSS (MiB)": ours.peak_mib(),
        }
