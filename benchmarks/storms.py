"""Event storms."""

import json
import time

from benchmarks.contenders import Contender, Eventwatch, peer, until
from benchmarks.load import bystander, post, send, store, warning
from benchmarks.operations import Operations
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup

Figures = dict[str, float]
PEERS = ("kubectl", "kopf", "library", "floor")


def _nth(pod: Json, number: int) -> Json:
    """One in ten is about the awaited pod, and each of the others about a pod of its own."""
    return warning(pod if number % 10 == 0 else bystander(pod["metadata"]["namespace"], number))


def storm(plane: ControlPlane, group: ProcessGroup, count: int = 20_000) -> Figures:
    pod, _ = Operations(plane, "job").add(["storm", "calm"], stuck=False)
    peers = {name: peer(group, plane, name) for name in PEERS}
    ours, elsewhere = Eventwatch(group, plane), Eventwatch(group, plane, "-n", "calm")
    everyone: dict[str, Contender] = {**peers, "eventwatch": ours, "elsewhere": elsewhere}

    def all_have_seen(marker: str) -> None:
        send(plane, [post(warning(bystander("storm", 1), marker))])
        until(lambda: all(contender.said(marker) for contender in peers.values()), f"every peer to print {marker}")

    until(lambda: ours.get("/readyz") and elsewhere.get("/readyz"), "eventwatch to be ready")
    all_have_seen("MarkerBefore")
    time.sleep(2)
    before = {name: contender.cpu() for name, contender in everyone.items()}
    send(plane, (post(_nth(pod, number)) for number in range(count)))
    all_have_seen("MarkerAfter")
    time.sleep(0.2)  # eventwatch lets a storm gather between two reads.
    cost = {name: (contender.cpu() - before[name]) / count * 1e6 for name, contender in everyone.items()}
    if (seen := ours.total("events_seen")) < count:
        raise SystemExit(f"eventwatch had seen only {seen:g} events when the peers were done.")
    until(lambda: ours.lines, "the pod's finding, which waits out its patience", 90)
    if len(ours.lines) != 1 or not ours.said("FailedAttachVolume") or elsewhere.lines:
        raise SystemExit(f"Expected one line, about the awaited pod, got {[*ours.lines, *elsewhere.lines][:3]}.")
    return {
        **{f"CPU per event, {name} (µs)": cost[name] for name in (*PEERS, "eventwatch")},
        "eventwatch / kubectl": cost["eventwatch"] / cost["kubectl"],
        "eventwatch / floor": cost["eventwatch"] / cost["floor"],
        **{f"peak RSS, {name} (MiB)": everyone[name].peak_mib() for name in (*PEERS, "eventwatch")},
        "awaiting another namespace, share of kubectl's CPU (%)": 100 * cost["elsewhere"] / cost["kubectl"],
    }


def flood(plane: ControlPlane, group: ProcessGroup) -> Figures:
    (pod,) = Operations(plane, "job").add(["storm"])
    ours = Eventwatch(group, plane)
    until(lambda: ours.lines, "the first finding")

    def await_events(least: int) -> None:
        until(lambda: ours.total("events_seen") >= least, f"{least} events")

    peaks = {}
    for end in range(2000, 200_001, 2000):
        # In steps, so that the API server's own watch on etcd never falls behind and is cut off.
        store(plane, (_nth(pod, number) for number in range(end - 2000, end)))
        await_events(end if end % 20_000 == 0 else end - 4000)
        peaks[end] = ours.peak_mib()
    time.sleep(1)
    send(plane, [post(warning(pod, words="the volume is in use elsewhere"))])
    until(lambda: ours.said("in use elsewhere"), "the pod's new message", 30)
    lines = [json.loads(line) for _, line in ours.lines]
    right = [line["findingState"] for line in lines] == ["open", "ongoing"] and len(
        {line["findingId"] for line in lines}
    ) == 1
    return {
        "peak RSS at 20,000 (MiB)": peaks[20_000],
        "peak RSS at 200,000 (MiB)": peaks[200_000],
        "growth (%)": 100 * (peaks[200_000] / peaks[20_000] - 1),
        "finding right afterwards (1 = yes)": right,
    }
