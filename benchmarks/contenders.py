"""A contender's process, and what Linux says that it has used."""

import json
import os
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import ProcessGroup, free_ports, poll

EVENTWATCH = sys.executable, "-m", "eventwatch"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition: Callable[[], object], what: str, seconds: float = 300) -> None:
    if not poll(condition, seconds):
        raise SystemExit(f"Gave up after {seconds:g} s of waiting for {what}.")


def environment() -> dict[str, str]:
    """Without the user's settings, and with bytecode, as an installed program has it."""
    dropped = ("EVENTWATCH_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)}


class Contender:
    def __init__(self, group: ProcessGroup, plane: ControlPlane, *argv: str | Path, keep: bytes = b"") -> None:
        """Only the lines that hold `keep` are kept, each with the time of its arrival."""
        cluster = {"KUBECONFIG": str(plane.kubeconfig), "no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
        self.lines: list[tuple[float, bytes]] = []
        self.started = time.monotonic()
        self.process = group.start(argv, env=environment() | cluster, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.reader = threading.Thread(target=self._read, args=(keep,), daemon=True)
        self.reader.start()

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


class Command:
    """Runs a program to its end. Its output must hold `text`."""

    def __init__(self, group: ProcessGroup, plane: ControlPlane, text: str, *argv: str | Path) -> None:
        contender = Contender(group, plane, *argv)
        limit = threading.Timer(120, contender.process.kill)
        limit.start()
        # It is not reaped yet, so that its CPU clock can still be read.
        os.waitid(os.P_PID, contender.process.pid, os.WEXITED | os.WNOWAIT)
        self.seconds, self.cpu = time.monotonic() - contender.started, contender.cpu()
        limit.cancel()
        contender.reader.join()
        self.output = b"".join(line for _, line in contender.lines).decode()
        if text not in self.output:
            raise SystemExit(f"Expected {text} in the output of {argv}, got: {self.output[:2000]}")


def peer(group: ProcessGroup, plane: ControlPlane, name: str, keep: bytes = b"Marker") -> Contender:
    if name == "kubectl":
        return Contender(group, plane, plane.kubectl, "get", "events", "-A", "-w", "-o", "json", keep=keep)
    return Contender(group, plane, sys.executable, "-u", "-m", "benchmarks.peers", name, keep=keep)


class Eventwatch(Contender):
    def __init__(self, group: ProcessGroup, plane: ControlPlane, *flags: str) -> None:
        (self._port,) = free_ports(1)
        listen = f"--listen=127.0.0.1:{self._port}"
        super().__init__(group, plane, *EVENTWATCH, "run", listen, *flags)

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

    def owners(self) -> set[str]:
        """The names of those about which it has printed a line."""
        return {json.loads(line)["ownerName"] for _, line in self.lines}

    def await_rest(self, diagnoses: int, seconds: float = 1.5) -> None:
        """Until it has made that many diagnoses, and then for that long no more."""
        until(lambda: self.get("/readyz") and self.total("diagnoses") >= diagnoses, f"{diagnoses} diagnoses", 120)

        def rests() -> bool:
            before = self.total("diagnoses")
            time.sleep(seconds)
            return self.total("diagnoses") == before

        until(rests, "the diagnoses to end", 60)


class Cost(NamedTuple):
    cpu: float
    diagnoses: float


def cost_of(work: Callable[[], None], *daemons: Eventwatch) -> list[Cost]:
    """What each daemon spends during the work, and until it has been idle for a second."""
    diagnoses, cpu = [ours.total("diagnoses") for ours in daemons], [ours.cpu() for ours in daemons]

    def idle() -> bool:
        before = [ours.cpu() for ours in daemons]
        time.sleep(1.1)
        return all(ours.cpu() - used < 0.01 for ours, used in zip(daemons, before, strict=True))

    work()
    until(idle, "eventwatch to be idle", 60)
    cpu = [ours.cpu() - before for ours, before in zip(daemons, cpu, strict=True)]
    return [Cost(cpu[i], ours.total("diagnoses") - diagnoses[i]) for i, ours in enumerate(daemons)]


def watches(plane: ControlPlane) -> int:
    """The watches that the API server has open, its own among them."""
    rows = plane.api.request("GET", "/metrics").splitlines()
    gauge = (row for row in rows if row.startswith("apiserver_longrunning_requests{") and 'verb="WATCH"' in row)
    return sum(int(row.split()[-1]) for row in gauge)
