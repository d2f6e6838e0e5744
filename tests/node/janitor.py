"""`python -m tests.node.janitor FOLDER CGROUP...` waits until its stdin closes, and then removes a sandbox.

It is a process of its own, so that it does its work however the test ends, SIGKILL included.
"""

import shutil
import sys
from pathlib import Path

from tests.node import cgroups

if __name__ == "__main__":
    folder, *own = map(Path, sys.argv[1:])
    sys.stdin.read()
    cgroups.remove(own)
    shutil.rmtree(folder, ignore_errors=True)
