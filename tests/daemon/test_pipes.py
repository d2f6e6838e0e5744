"""Whoever reads stdout stops reading, or goes away."""

import json
import subprocess
import threading
import urllib.request

import pytest

from eventwatch.demo.processes import ProcessGroup, free_ports
from eventwatch.report.writer import BACKLOG
from tests.cluster.rig import eventually, heal, stick, warn
from tests.support.daemon import COMMAND, MAX_LINE_BYTES, clean_environment
from tests.support.limits import WAIT_SECONDS


class Unread:
    """The daemon, with nobody at the other end of stdout."""

    def __init__(self, group, plane):
        (self._port,) = free_ports(1)
        flags = ["--kubeconfig", plane.kubeconfig, "--only", "job", "--listen", f"127.0.0.1:{self._port}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = group.start([*COMMAND, "run", *flags], env=clean_environment(), **pipes)
        eventually(lambda: self.get("/readyz"), 60)

    def get(self, path):
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://127.0.0.1:{self._port}{path}", timeout=10) as answer:
                return answer.read().decode()
        except OSError:
            return ""

    def total(self, name):
        lines = self.get("/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"eventwatch_{name}"))


@pytest.fixture
def unread(plane, stage, cleanup):
    daemon = Unread(cleanup.enter_context(ProcessGroup()), plane)
    with daemon.process.stdout, daemon.process.stderr:
        yield daemon


def test_a_full_pipe_stops_neither_metrics_nor_probes_and_loses_nothing(stage, unread):
    names, reasons = [f"copy-{number}" for number in range(16)], [f"Reason{letter}" for letter in "ABCDEFGHIJKLMNOP"]
    for name in names:
        stick(stage, name)
        for reason in reasons:
            warn(stage, name, reason=reason, message=f"a long complaint of {reason} " * 250)
    expected = {(name, reason) for name in names for reason in ["FailedMount", *reasons]}
    eventually(lambda: unread.total("events_seen_total") >= len(expected))
    eventually(lambda: unread.total("open_findings") == len(expected))
    assert unread.get("/healthz") and unread.get("/readyz")
    assert len(expected) > 1.5 * BACKLOG / MAX_LINE_BYTES > unread.total("lines_printed_total")
    heal(stage, names[0])
    stage.act(delete=[f"Job/shop/{names[-1]}"])
    expected = {(name, reason) for name, reason in expected if name not in (names[0], names[-1])}
    eventually(lambda: unread.total("open_findings") == len(expected))

    lines = []
    reader = threading.Thread(target=lambda: lines.extend(map(json.loads, unread.process.stdout)), daemon=True)
    reader.start()

    def still_open():
        last = {(line["ownerName"], line["eventReason"]): line["findingState"] for line in list(lines)}
        return {key for key, state in last.items() if state != "resolved"}

    try:
        eventually(lambda: still_open() == expected)
    finally:
        unread.process.terminate()
        reader.join(WAIT_SECONDS)
    assert len({(line["findingId"], line["findingState"]) for line in lines}) == len(lines)


def test_sigterm_does_not_wait_for_a_reader(stage, unread):
    stick(stage, "copy")
    for letter in "ABCDEFGHIJKLMNOPQRST":
        warn(stage, "copy", reason=f"Reason{letter}", message=f"a long complaint of kind {letter} " * 250)
    eventually(lambda: unread.total("open_findings") == 21)
    assert unread.total("lines_printed_total") < 21
    unread.process.terminate()
    assert unread.process.wait(25) == 0  # Kubernetes kills a pod after 30 s.


@pytest.mark.parametrize("busy", [False, True])
def test_a_closed_pipe_ends_the_process_cleanly(busy, stage, unread):
    unread.process.stdout.close()
    if busy:
        stick(stage, "copy")
    assert unread.process.wait(WAIT_SECONDS) == 0
    assert [json.loads(line)["msg"] for line in unread.process.stderr] == ["Started"]
