"""`make soak`: owners churn under random faults; then the lines must add up, and nothing may be left behind.

The seed fixes what is done and in which order, but not how that falls against the daemon's own timers.
"""

import argparse
import contextlib
import io
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from eventwatch.demo import crds
from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.cluster import rig
from tests.cluster.churn import Churn, Faults
from tests.deploy.alertmanager import Alertmanager
from tests.support import daemon as daemons
from tests.support.audit import server_watches
from tests.support.daemon import Daemon
from tests.support.relay import Relay
from tests.support.stage import Stage

TIMING = {"watch": 5, "margin": 3, "connect": 3, "answer": 8, "retry": 2, "forbidden": 3, "unreachable": 5}
TIMING |= {"linger": 2, "tombstone": 5, "spare_events": 100_000, "alerts_kept": 5}
FLAGS = ("--stall-after", "24h", "--remind-every", "24h")
WARM_UP = 100
SETTLE = 120
GROWTH = 1.01
"""The interpreter's own caches go on filling after the warm-up."""


class Rest(NamedTuple):
    """The daemon with no owner left but the lasting schedules."""

    watches: list[str]
    gauges: list[str]
    blocks: int
    resident: float

    def __str__(self) -> str:
        memory = f"{self.blocks} Python blocks, {self.resident / 2**20:.0f} MiB resident"
        return f"{len(self.watches)} watches, {len(self.gauges)} gauge series, {memory}"


def at_rest(daemon: Daemon, plane: ControlPlane) -> Rest:
    poll(lambda: not standing(daemon.lines()) and rig.metric(daemon, "watch_up", resource="events") is None, SETTLE)
    time.sleep(TIMING["watch"] + TIMING["tombstone"] + 5)
    samples = rig.series(daemon)
    counted = daemon.stderr().count("Blocks")
    daemon.signal(signal.SIGUSR1)
    rig.eventually(lambda: daemon.stderr().count("Blocks") > counted)
    return Rest(
        watches(plane),
        # A counter stays for as long as its cluster does.
        sorted(f"{name}{labels}" for name, labels, _ in samples if not name.endswith("_total")),
        [entry["blocks"] for entry in daemon.diagnostics() if "blocks" in entry][-1],
        next(value for name, _, value in samples if name == "process_resident_memory_bytes"),
    )


def watches(plane: ControlPlane) -> list[str]:
    """By the server's own gauge, which counts the server's own too. The most seen, since one may be being renewed."""
    most: Counter[tuple[str, str]] = Counter()
    for _ in range(3):
        most |= server_watches(plane)
        time.sleep(0.3)
    return sorted(" ".join(key) for key in most.elements())


def standing(lines: list[Json]) -> dict[str, Json]:
    last = {line["findingId"]: line for line in lines}
    return {id_: line for id_, line in last.items() if line["findingState"] in ("open", "ongoing")}


def out_of_order(lines: list[Json]) -> Iterator[str]:
    may_follow = {"open": ("", "resolved"), "failed": ("", "open", "ongoing", "resolved")}
    last: dict[str, Json] = {}
    for line in lines:
        state, before = line["findingState"], last.get(line["findingId"], {}).get("findingState", "")
        # No owner here gets stuck for the same reason twice, so a second `open` shows a false `resolved`.
        reopened = state == "open" and before and line["evidenceType"] != "blind"
        if reopened or before not in may_follow.get(state, ("open", "ongoing")):
            yield f"{state} after {before or 'nothing'}: {line['time']} {line.get('ownerName')} {line['eventReason']}"
        last[line["findingId"]] = line


def differences(daemon: Daemon, churn: Churn) -> list[str]:
    lines = daemon.lines()
    told = {
        (line.get("ownerName"), line.get("ownerNamespace"), line["eventReason"]) for line in standing(lines).values()
    }
    stuck = {(*owner, reason) for owner, reasons in churn.stuck.items() for reason in reasons}
    failed = {
        (line["ownerName"], line["ownerNamespace"])
        for line in lines
        if line["findingState"] == "failed" and line["eventReason"] == "ContainerFailed"
    }
    return [
        *(f"not open: {missed}" for missed in stuck - told),
        *(f"should not be open: {extra}" for extra in told - stuck),
        *(f"no failed line with the cause: {owner}" for owner in churn.failed - failed),
    ]


def wrong_alerts(alertmanager: Alertmanager, churn: Churn) -> list[str]:
    wanted = {(name, "OperationStuck") for name, _ in churn.stuck}
    wanted |= {(name, "OperationFailed") for name, _ in churn.failed}
    firing = set(alertmanager.owners())
    return [*(f"no alert: {one}" for one in wanted - firing), *(f"should not fire: {one}" for one in firing - wanted)]


@contextlib.contextmanager
def running(daemon: Daemon) -> Iterator[Daemon]:
    """Without the transcript that it prints at its end."""
    daemon.__enter__()
    try:
        yield daemon
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            daemon.__exit__(*sys.exc_info())


def soak(relay: Relay, stage: Stage, alertmanager: Alertmanager, dice: random.Random, owners: int) -> Iterator[str]:
    """Yields whatever is wrong."""
    plane = stage.plane
    faults, churn, suffered = Faults(plane, stage, relay), Churn(stage, dice), Counter[str]()
    order = faults.order(dice)

    def storm(daemon: Daemon, until: Callable[[], bool], steps: int) -> None:
        while not until():
            for _ in range(dice.randint(steps // 2, steps)):
                churn.step()
            with getattr(faults, name := next(order))(daemon):
                over = time.monotonic() + dice.uniform(1, 9)
                for _ in range(dice.randint(0, steps // 2)):
                    churn.step()
                time.sleep(max(0, over - time.monotonic()))
            suffered[name] += 1

    def alerts_once_settled() -> list[str]:
        poll(lambda: not wrong_alerts(alertmanager, churn), SETTLE)
        return wrong_alerts(alertmanager, churn)

    with running(Daemon(faults.kubeconfig, *FLAGS, "--alertmanager", alertmanager.url)) as daemon:
        storm(daemon, lambda: churn.made >= WARM_UP and len(suffered) == len(faults.NAMES), 40)
        churn.clear()
        yield from alerts_once_settled()
        print(f"Baseline, after a warm-up: {(before := at_rest(daemon, plane))}", flush=True)
        warm, runs = churn.made, churn.runs
        storm(daemon, lambda: churn.made - warm >= owners, 160)
        print(f"Churned {churn.made - warm} Jobs and schedules, and {churn.runs - runs} runs of schedules")
        print(f"With the warm-up, {churn.steps} steps under {dict(suffered)}")

        poll(lambda: not differences(daemon, churn), SETTLE)
        yield from differences(daemon, churn)
        yield from alerts_once_settled()
        print(f"Alerts that fire: {len(alertmanager.alerts())}")
        with running(Daemon(plane.kubeconfig, *FLAGS)) as fresh:
            poll(lambda: not differences(fresh, churn), SETTLE)
            time.sleep(6)
            ours, theirs = standing(daemon.lines()), standing(fresh.lines())
        yield from (f"only one of the two has: {(ours | theirs)[id_]}" for id_ in ours.keys() ^ theirs.keys())
        print(f"Open at the end: {len(ours)}; after a fresh start: {len(theirs)}", flush=True)

        churn.clear()
        yield from alerts_once_settled()
        print(f"With the owners deleted: {(after := at_rest(daemon, plane))}")
        print(f"Lines: {dict(Counter(line['findingState'] for line in daemon.lines()))}")
        yield from (f"never ended: {line}" for line in standing(daemon.lines()).values())
        yield from out_of_order(daemon.lines())
        yield from (f"on stderr: {entry}" for entry in daemon.diagnostics() if entry["level"] != "info")
        for part in ("watches", "gauges"):
            if left := Counter(getattr(after, part)) - Counter(getattr(before, part)):
                yield f"{part} left behind: {list(left)}"
        if after.blocks > before.blocks * GROWTH:
            yield f"memory has grown by {after.blocks - before.blocks} blocks"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--owners", type=int, default=400)
    arguments, began = parser.parse_args(), time.monotonic()
    daemons.COMMAND = rig.command(**TIMING)
    with ControlPlane(api_server_flags=["--etcd-compaction-interval=5s"]) as plane, Relay(plane.port) as relay:
        crds.install(plane.api, ["DirectVolumeMigration", "ReplicationSource", "Schedule", "Backup"])
        with Stage(plane) as stage, contextlib.ExitStack() as cleanup:
            alertmanager = Alertmanager(plane.folder, cleanup, group_wait=30).start()
            faults = list(soak(relay, stage, alertmanager, random.Random(arguments.seed), arguments.owners))
            plane.kill_api_server()  # Or the stage would tidy up a cluster that is about to go.
    print(*faults, f"Seed {arguments.seed}: {len(faults)} faults in {time.monotonic() - began:.0f} s", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
