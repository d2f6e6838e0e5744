"""A contender's process, and what Linux says that it has used."""

import os
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup, free_ports, poll

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition: Callable[[], object], what: str, seconds: float = 300) -> None:
    if not poll(condition, seconds):
        raise SystemExit(f"Gave up after {seconds:g} s of waiting for {what}.")


class Contender:
    def __init__(self, group: ProcessGroup, plane: ControlPlane, *argv: str | Path, keep: bytes = b"") -> None:
        """Only the lines that hold `keep` are kept, each with the time of its arrival."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("EVENTWATCH_")}
        environment |= {"KUBECONFIG": str(plane.kubeconfig), "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
        self.lines: list[tuple[float, bytes]] = []
        self.started = time.monotonic()
        self.process = group.start(argv, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        threading.Thread(target=self._read, args=(keep,), daemon=True).start()

    def _read(self, keep: bytes) -> None:
        for line in self.process.stdout or ():
            if keep in line:
                self.lines.append((time.monotonic(), line))

    def said(self, text: str) -> bool:
        return any(text.encode() in line for _, line in self.lines)

    def cpu(self) -> float:
        """Seconds, of all its threads."""
        # The id of a process's CPU clock, as clock_getcpuclockid(3) gives it: finer than the ticks in /proc.
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def peer(group: ProcessGroup, plane: ControlPlane, name: str, keep: bytes = b"Marker") -> Contender:
    if name == "kubectl":
        return Contender(group, plane, plane.kubectl, "get", "events", "-A", "-w", "-o", "json", keep=keep)
    return Contender(group, plane, sys.executable, "-u", "-m", "benchmarks.peers", name, keep=keep)


class Eventwatch(Contender):
    def __init__(self, group: ProcessGroup, plane: ControlPlane, *flags: str) -> None:
        (self._port,) = free_ports(1)
        listen = f"--listen=127.0.0.1:{self._port}"
        super().__init__(group, plane, sys.executable, "-m", "eventwatch", "run", listen, *flags)

    def get(self, path: str) -> str:
        """Empty if it does not answer with 200."""
        try:
            with _DIRECT.open(f"http://127.0.0.1:{self._port}{path}", timeout=30) as response:
                return str(response.read().decode())
        except OSError:
            return ""

    def total(self, counter: str) -> float:
        rows = "".join(
            f"{row}\n" for row in self.get("/metrics").splitlines() if row.startswith(f"eventwatch_{counter}")
        )
        return sum(sample.value for family in text_string_to_metric_families(rows) for sample in family.samples)


def watches(plane: ControlPlane) -> int:
    """The watches that the API server has open, its own among them."""
    rows = plane.api.request("GET", "/metrics").splitlines()
    gauge = (row for row in rows if row.startswith("apiserver_longrunning_requests{") and 'verb="WATCH"' in row)
    return sum(int(row.split()[-1]) for row in gauge)
