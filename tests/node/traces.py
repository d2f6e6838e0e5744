"""Keeps the machine on which a recording was made out of the recordings that are published."""

import gzip
import json
import os
import re
from pathlib import Path

from eventwatch.demo import binaries
from tests.deploy.tools import ROOT

# The kubelet reads these from the machine, which no namespace hides.
_NODE_STATUS = ("nodeInfo", "capacity", "allocatable")
_IDS = (Path("/etc/machine-id"), Path("/proc/sys/kernel/random/boot_id"))


def remove(recording: bytes) -> bytes:
    """The gzipped recording, less what a Node's status says of its machine."""
    lines = [json.loads(line) for line in gzip.decompress(recording).splitlines()]
    for line in lines:
        if line.get("object", {}).get("kind") == "Node":
            for key in _NODE_STATUS:
                line["object"]["status"].pop(key, None)
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    return gzip.compress(text.encode(), mtime=0)


def find(recording: bytes) -> list[str]:
    """Which of this machine's paths, name, kernel release and ids the gzipped recording holds."""
    ids = (path.read_text().strip() for path in _IDS if path.exists())
    traces = (str(ROOT), str(binaries.cache_folder()), os.uname().nodename, os.uname().release, *ids)
    text = gzip.decompress(recording).decode()
    return [trace for trace in traces if trace and re.search(rf"(?<![\w-]){re.escape(trace)}(?![\w-])", text)]
