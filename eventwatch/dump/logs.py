"""A dump's container logs. Those in a folder are read when asked for; those in an archive are kept compressed."""

import os
import re
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from eventwatch.dump.files import File
from eventwatch.dump.layouts import LogName

TAIL_BYTES = 16 << 20
"""As much of one log as is ever read from a live cluster."""
TAIL_LINES = 200_000
"""A line costs some hundred bytes while it is being read, however short it is."""
KEPT_BYTES = 128 << 20
"""What the logs of archives may take in memory, compressed. That is some 1.5 GB of logs."""

_CHUNK = 1 << 20
START = b"==== START logs for container "
_SECTION = re.compile(
    rb"^==== START logs for container (\S+) of pod (\S+)/(\S+) ====\r?\n(.*?)"
    rb"(?:==== END logs for container [^\n]*(?:\n|\Z)|\Z)",
    re.MULTILINE | re.DOTALL,
)
# What collectors save where the kubelet had no log to give.
_NO_LOG = ("unable to retrieve container logs for ", "Request log error: ")

Log = Path | bytes


class LogKeeper:
    def __init__(self) -> None:
        self.dropped = 0
        self._room = KEPT_BYTES

    def of_file(self, file: File) -> Log | None:
        if file.on_disk:
            return file.on_disk
        tail: deque[bytes] = deque(maxlen=TAIL_BYTES // _CHUNK + 1)
        while self._room > 0 and (chunk := file.stream.read(_CHUNK)):
            tail.append(chunk)
        return self.of_bytes(b"".join(tail))

    def of_bytes(self, data: bytes) -> Log | None:
        if self._room <= 0:
            self.dropped += 1
            return None
        kept = zlib.compress(data[-TAIL_BYTES:], 1)
        self._room -= len(kept)
        return kept


def sections(data: bytes) -> Iterator[tuple[LogName, bytes]]:
    """The logs that `kubectl cluster-info dump` sets between marks."""
    for match in _SECTION.finditer(data):
        container, namespace, pod = (name.decode(errors="replace") for name in match.groups()[:3])
        yield LogName(namespace, pod, container, previous=False), match[4]


def without_sections(data: bytes) -> bytes:
    return _SECTION.sub(b"", data)


def text_of(log: Log) -> str:
    """Raises an OSError if its file has gone."""
    if isinstance(log, Path):
        with log.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
            data = file.read(TAIL_BYTES)
    else:
        data = zlib.decompress(log)
    if len(data) == TAIL_BYTES:
        data = data.partition(b"\n")[2]
    if data.count(b"\n") > TAIL_LINES:
        data = data[len(data.rsplit(b"\n", TAIL_LINES + 1)[0]) + 1 :]
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return "" if text.startswith(_NO_LOG) else text
