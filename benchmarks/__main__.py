"""Runs each load several times, on a fresh control plane if it needs one, and prints the medians."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial

from benchmarks import answers, changes, coverage, crowds, dumps, history, logs, messages, replays, shards, storms
from benchmarks.storms import Figures
from eventwatch.demo import crds
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup


def _on_a_control_plane(load: Callable[[ControlPlane, ProcessGroup], Figures]) -> Figures:
    with ControlPlane() as plane, ProcessGroup() as group:
        crds.install(plane.api)
        return load(plane, group)


LOADS: dict[str, Callable[[], Figures]] = {
    load.__name__: partial(_on_a_control_plane, load)
    for load in (
        storms.storm,
        storms.flood,
        crowds.jobs,
        crowds.migrations,
        crowds.syncs,
        crowds.scale,
        shards.shard,
        history.backups,
        history.vms,
        changes.agents,
        changes.claims,
        changes.stalls,
        logs.chatter,
        logs.streams,
        answers.answers,
        dumps.dumps,
    )
}
LOADS |= {"coverage": coverage.coverage, "replays": replays.replays, "messages": messages.messages}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"any of {', '.join(LOADS)}; default: all")
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 10), metavar="N")
    options = parser.parse_args()
    if unknown := set(options.loads) - set(LOADS):
        parser.error(f"there is no load named {min(unknown)}")
    for name in options.loads or LOADS:
        runs = [LOADS[name]() for _ in range(options.runs)]
        print(f"\n{name}: median (each run)")
        for figure in runs[0]:
            values = [run[figure] for run in runs]
            each = ", ".join(f"{value:.4g}" for value in values)
            print(f"  {figure:72}{statistics.median(values):8.4g}  ({each})", flush=True)


if __name__ == "__main__":
    main()
