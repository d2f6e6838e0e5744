"""Many operations that wait at once."""

import json
import re
import statistics
import threading
import time
import uuid

from benchmarks.contenders import Eventwatch, peer, until, watches
from benchmarks.load import bystander, post, send, store, warning
from benchmarks.operations import Operations, spread
from benchmarks.storms import Figures
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup


def _start(plane: ControlPlane, group: ProcessGroup, count: int) -> tuple[Eventwatch, float, float]:
    """A daemon that has reported them all, how long that took, and its slowest answer to a probe meanwhile."""
    ours, slowest, done = Eventwatch(group, plane), [0.0], threading.Event()

    def probe() -> None:
        until(lambda: ours.get("/healthz"), "the first probe")
        while not done.wait(0.1):
            began, answered = time.monotonic(), ours.get("/healthz")
            slowest.append(time.monotonic() - began if answered else float("inf"))

    prober = threading.Thread(target=probe, daemon=True)
    prober.start()
    until(lambda: len(ours.lines) >= count, f"{count} findings")
    done.set()
    prober.join()
    found = {(line["ownerName"], line["eventReason"]) for line in (json.loads(raw) for _, raw in ours.lines)}
    if len(found) != count or {reason for _, reason in found} != {"FailedAttachVolume"}:
        raise SystemExit(f"Expected one FailedAttachVolume for each of {count} owners, got {ours.lines[-1]}.")
    return ours, ours.lines[-1][0] - ours.started, max(slowest)


def _waiting(plane: ControlPlane, group: ProcessGroup, system: str) -> tuple[Figures, Eventwatch, Operations]:
    operations = Operations(plane, system)
    operations.add(spread(1000))
    before = watches(plane)
    ours, seconds, _ = _start(plane, group, 1000)
    time.sleep(2)
    cpu, began = ours.cpu(), time.monotonic()
    time.sleep(10)
    figures = {
        "all reported after (s)": seconds,
        "watches": watches(plane) - before,
        "peak RSS (MiB)": ours.peak_mib(),
        "CPU while nothing changes (% of a core)": 100 * (ours.cpu() - cpu) / (time.monotonic() - began),
    }
    return figures, ours, operations


def jobs(plane: ControlPlane, group: ProcessGroup) -> Figures:
    figures, ours, operations = _waiting(plane, group, "job")
    return figures | _latency(plane, group, ours, [copy[-1] for copy in operations.objects[:400]])


def syncs(plane: ControlPlane, group: ProcessGroup) -> Figures:
    return _waiting(plane, group, "volsync")[0]


def migrations(plane: ControlPlane, group: ProcessGroup) -> Figures:
    figures, ours, operations = _waiting(plane, group, "mtc")
    paths = [plane.api.path(copy[-2]) for copy in operations.objects]
    touches = (
        ("PATCH", path, {"metadata": {"annotations": {"openshift.io/touch": str(uuid.uuid4())}}}) for path in paths * 3
    )
    diagnoses, cpu, began = ours.total("diagnoses"), ours.cpu(), time.monotonic()
    send(plane, touches, per_second=1000 / 3)
    used, seconds = ours.cpu() - cpu, time.monotonic() - began
    return figures | {
        "rewrites per second": 3000 / seconds,
        "CPU under rewrites (% of a core)": 100 * used / seconds,
        "diagnoses repeated": ours.total("diagnoses") - diagnoses,
    }


def _latency(plane: ControlPlane, group: ProcessGroup, ours: Eventwatch, pods: list[Json]) -> Figures:
    floor = peer(group, plane, "echo", keep=b"FailedMount")
    send(plane, [post(warning(bystander("team-0", 1), "FailedMount"))])
    until(lambda: floor.lines, "the floor to start")
    # In other words than the pod's first Warning, of which it would otherwise be an echo.
    mounts = (warning(pod, "FailedMount") | {"message": f"No such secret, request id: {uuid.uuid4()}"} for pod in pods)
    send(plane, map(post, mounts), per_second=70)
    until(lambda: len(ours.lines) == 1000 + len(pods) and len(floor.lines) > len(pods), "every line", 60)

    def arrivals(lines: list[tuple[float, bytes]]) -> dict[bytes, float]:
        return {re.findall(rb"request id: ([\w-]+)", line)[0]: at for at, line in lines}

    seen = arrivals(floor.lines)
    delays = [1000 * (at - seen[id_]) for id_, at in arrivals(ours.lines[1000:]).items()]
    return {
        "line after the floor, median (ms)": statistics.median(delays),
        "line after the floor, p99 (ms)": statistics.quantiles(delays, n=100)[98],
    }


def scale(plane: ControlPlane, group: ProcessGroup) -> Figures:
    """None, a tenth and all of the load, each with a daemon started afresh."""
    operations, measured, have = Operations(plane, "job"), {}, 0
    for count in (1, 1000, 10_000):
        more, have = count - have, count
        operations.add(spread(more))
        store(plane, operations.unrelated_pods(spread(more // 2)))
        store(plane, (warning(bystander(namespace, count * 10 + n)) for n, namespace in enumerate(spread(more * 5))))
        ours, seconds, slowest = _start(plane, group, count)
        measured[count] = seconds, ours.cpu(), ours.peak_mib(), slowest, ours.total("diagnoses") / count
        ours.process.kill()
    none, tenth, full = measured.values()
    return {
        **{f"{count:,} operations: all reported after (s)": measured[count][0] for count in (1000, 10_000)},
        **{f"{count:,} operations: diagnoses for each": measured[count][4] for count in (1000, 10_000)},
        **{f"{count:,} operations: peak RSS (MiB)": measured[count][2] for count in (1000, 10_000)},
        "one operation: peak RSS (MiB)": none[2],
        **{f"ten times the load: {what} grows by": full[i] / tenth[i] for i, what in enumerate(("time", "CPU", "RSS"))},
        **{
            f"ten times the load: {what} above that of one operation grows by": (full[i] - none[i])
            / (tenth[i] - none[i])
            for i, what in enumerate(("time", "CPU", "RSS"))
        },
        "slowest probe (s)": full[3],
    }
