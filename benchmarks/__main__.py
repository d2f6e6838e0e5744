"""Runs each load on a fresh control plane, several times, and prints the medians."""

import argparse
import statistics

from benchmarks import answers, crowds, dumps, storms
from eventwatch.demo import crds
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup

LOADS = {
    load.__name__: load
    for load in (
        storms.storm,
        storms.flood,
        crowds.jobs,
        crowds.migrations,
        crowds.syncs,
        crowds.scale,
        answers.answers,
        dumps.dumps,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"any of {', '.join(LOADS)}; default: all")
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 10), metavar="N")
    options = parser.parse_args()
    if unknown := set(options.loads) - set(LOADS):
        parser.error(f"there is no load named {min(unknown)}")
    for name in options.loads or LOADS:
        runs = []
        for _ in range(options.runs):
            with ControlPlane() as plane, ProcessGroup() as group:
                crds.install(plane.api)
                runs.append(LOADS[name](plane, group))
        print(f"\n{name}: median (each run)")
        for figure in runs[0]:
            values = [run[figure] for run in runs]
            each = ", ".join(f"{value:.4g}" for value in values)
            print(f"  {figure:72}{statistics.median(values):8.4g}  ({each})", flush=True)


main()
