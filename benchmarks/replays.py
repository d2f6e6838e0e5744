"""How many times as fast as they ran the project's recordings replay, with a new process for each."""

import resource
import subprocess
import time
from pathlib import Path

from benchmarks.contenders import EVENTWATCH, environment
from eventwatch.recording.reader import open_recording

_FOLDER = Path(__file__).parents[1] / "tests" / "recordings"


def length(path: Path) -> float:
    with open_recording(str(path)) as reader:
        return max((entry.time for entry in reader), default=reader.start.time) - reader.start.time


def replays() -> dict[str, float]:
    paths = sorted([*_FOLDER.rglob("*.jsonl"), *_FOLDER.rglob("*.jsonl.gz")])
    recorded, began, used, lines = sum(map(length, paths)), time.monotonic(), _cpu_of_children(), 0
    for path in paths:
        argv = [*EVENTWATCH, "replay", str(path), "--read-logs"]
        lines += subprocess.run(argv, env=environment(), stdout=subprocess.PIPE, check=True).stdout.count(b"\n")
    took, cpu = time.monotonic() - began, _cpu_of_children() - used
    if not lines:
        raise SystemExit(f"The recordings in {_FOLDER} gave no line.")
    return {
        "recordings": len(paths),
        "their length (s)": recorded,
        "replayed in (s)": took,
        "times as fast as they ran": recorded / took,
        "the same, by CPU time": recorded / cpu,
    }


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
