"""How many times as fast as they ran the recordings in a folder replay, with a new process for each.

python -m benchmarks.replays FOLDER
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

from eventwatch.recording.reader import open_recording


def length(path: Path) -> float:
    with open_recording(str(path)) as reader:
        return max((entry.time for entry in reader), default=reader.start.time) - reader.start.time


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replays", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (paths := sorted([*folder.rglob("*.jsonl"), *folder.rglob("*.jsonl.gz")])):
        parser.error(f"{folder} holds no .jsonl or .jsonl.gz file")
    recorded, began = sum(map(length, paths)), time.monotonic()
    for path in paths:
        argv = [sys.executable, "-m", "eventwatch", "replay", str(path), "--read-logs"]
        subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    took, usage = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{len(paths)} recordings of {recorded:.0f} s in all replayed in {took:.1f} s ({cpu:.1f} s of CPU)")
    print(f"{recorded / took:.0f} times as fast as they ran ({recorded / cpu:.0f} times by CPU time)")


if __name__ == "__main__":
    main()
