"""`python -m tests.node.play CASE...`, in a sandbox: starts a cluster with a real Node, and runs those cases on it.

Each case has its own namespace, `eventwatch run` and `eventwatch record`. It leaves NAME.lines and NAME.jsonl.gz in
`RESULTS`, or NAME.error if it could not be played.
"""

import json
import re
import signal
import subprocess
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from eventwatch.demo.api import Api
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.node.cases import CASES, Case
from tests.node.inside import RESULTS
from tests.node.node import Node
from tests.recordings import labels
from tests.support.daemon import COMMAND, Daemon

AT_A_TIME = 5
WAIT_SECONDS = 240


def play(name: str, node: Node) -> None:
    case, api, kubeconfig = CASES[name], node.plane.api, node.plane.kubeconfig
    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": case.namespace}})
    assert poll(lambda: api.answers(f"/api/v1/namespaces/{case.namespace}/serviceaccounts/default"), WAIT_SECONDS)
    recorder = _start_recorder(RESULTS / f"{name}.jsonl.gz", case.namespace, kubeconfig)
    with Daemon(kubeconfig, "-n", case.namespace, *labels.flags(labels.load(f"node/{name}"))) as daemon:
        job = api.create(case.manifest())
        if case.disturb:
            _wait_to_see('"ready": 1', api, case)
            case.disturb(node)
        _wait_to_see(case.shows, api, case)
        time.sleep(case.hold)
        recorder.send_signal(signal.SIGINT)
        assert daemon.stop() == 0, daemon.transcript()
        (RESULTS / f"{name}.lines").write_text(json.dumps(daemon.lines()))
    assert recorder.wait(60) == 0, "eventwatch record failed"
    api.delete(job)


def _start_recorder(file: Path, namespace: str, kubeconfig: Path) -> subprocess.Popen:
    flags = ("-n", namespace, "--read-logs", "--kubeconfig", kubeconfig)
    recorder = subprocess.Popen([*COMMAND, "record", file, *flags])
    # The file appears once it has the state at the start.
    poll(lambda: file.exists() or recorder.poll() is not None, WAIT_SECONDS)
    assert file.exists(), "eventwatch record did not start"
    return recorder


def _wait_to_see(pattern: str, api: Api, case: Case) -> None:
    deadline = time.monotonic() + WAIT_SECONDS
    kinds = (("batch/v1", "Job"), ("v1", "Pod"), ("v1", "Event"))
    while not re.search(pattern, seen := json.dumps([api.items(*kind, case.namespace) for kind in kinds])):
        assert time.monotonic() < deadline, f"the cluster never showed {pattern}. It has: {seen}"
        time.sleep(1)


def main(names: list[str]) -> None:
    with ControlPlane(controllers=True) as plane:
        node = Node(plane)

        def attempt(name: str) -> None:
            try:
                play(name, node)
            except Exception:
                (RESULTS / f"{name}.error").write_text(traceback.format_exc())

        with ThreadPoolExecutor(AT_A_TIME) as pool:
            pool.map(attempt, [name for name in names if not CASES[name].disturb])
        for name in CASES:
            if name in names and CASES[name].disturb:
                node.uncordon()
                attempt(name)


if __name__ == "__main__":
    # A shell starts a background job with Ctrl-C ignored, and the recorder would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(sys.argv[1:])
