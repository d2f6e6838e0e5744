"""Recordings for tests: written by hand, or made by the real `eventwatch record`."""

import gzip
import json
import signal
import subprocess
import zlib

from eventwatch.demo.processes import ProcessGroup, poll
from eventwatch.model.times import format_time
from tests.support.daemon import COMMAND, clean_environment, eventwatch, parse_line
from tests.support.limits import WAIT_SECONDS

T0 = 1_800_000_000
KINDS = [("v1", name) for name in ("Event", "Pod", "Node", "Namespace", "ServiceAccount")] + [("batch/v1", "Job")]


def at(seconds):
    return format_time(T0 + seconds, "milliseconds")


def start(kinds=KINDS, **keys):
    listed = [{"apiVersion": version, "kind": kind} for version, kind in kinds]
    return {"time": at(0), "type": "START", "recording": 1, "kinds": listed} | keys


def change(seconds, obj, type_="ADDED", **keys):
    return {"time": at(seconds), "type": type_, "object": obj} | keys


def logged(seconds, text, written=None, restart=0, pod="copy-a"):
    """`written` is the API's timestamp, and `seconds` when the recorder got the line."""
    where = {"namespace": "shop", "pod": pod, "container": "c", "restart": restart}
    stamp = at(seconds if written is None else written)
    return {"time": at(seconds), "type": "LOG", "text": f"{stamp} {text}\n"} | where


def end(seconds):
    return {"time": at(seconds), "type": "END"}


def job(name="copy"):
    metadata = {"namespace": "shop", "name": name, "uid": f"{name}-uid", "labels": {"eventwatch": "true"}}
    metadata["creationTimestamp"] = at(0)
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "status": {"startTime": at(0), "active": 1}}


def pod(state, owner="copy", uid="", phase="Running", **container):
    owners = [{"apiVersion": "batch/v1", "kind": "Job", "name": owner, "uid": f"{owner}-uid", "controller": True}]
    metadata = {"namespace": "shop", "name": f"{owner}-a", "uid": uid or f"{owner}-a-uid", "ownerReferences": owners}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"creationTimestamp": at(0)},
        "spec": {"restartPolicy": "Never", "containers": [{"name": "c"}]},
        "status": {"phase": phase, "containerStatuses": [{"name": "c", "state": state} | container]},
    }


def running(**options):
    return pod({"running": {"startedAt": at(0)}}, **options)


def crashed(seconds, **options):
    run = {"exitCode": 23, "reason": "Error", "startedAt": at(0), "finishedAt": at(seconds)}
    return pod({"terminated": run}, phase="Failed", **options)


def encode(lines):
    return b"".join(json.dumps(line).encode() + b"\n" for line in lines)


def entries(path):
    data = path.read_bytes()
    return [json.loads(line) for line in (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines()]


def replayed(path, *flags):
    done = eventwatch("replay", path, *flags)
    assert done.returncode == 0, done.stderr
    return [parse_line(line.encode()) for line in done.stdout.splitlines()]


class Recording:
    """`eventwatch record`, running. It is ready once the file is there."""

    def __init__(self, cleanup, path, kubeconfig, *flags, **options):
        self.path = path
        argv = [*COMMAND, "record", path, "--kubeconfig", kubeconfig, *flags]
        group = cleanup.enter_context(ProcessGroup())
        self.process = group.start(argv, env=clean_environment(), stderr=subprocess.PIPE, **options)
        poll(lambda: path.exists() or self.process.poll() is not None, WAIT_SECONDS)
        assert path.exists(), self.finish()

    def wait_for(self, text):
        assert poll(lambda: text.encode() in self._written(), WAIT_SECONDS), f"{text} was not recorded"

    def _written(self):
        data = self.path.read_bytes()
        # The gzip module refuses a file that has no trailer yet.
        return zlib.decompressobj(wbits=31).decompress(data) if self.path.suffix == ".gz" else data

    def finish(self):
        """Its exit code and stderr."""
        stderr = self.process.communicate(timeout=WAIT_SECONDS)[1]
        return self.process.returncode, stderr.decode()

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        code, stderr = self.finish()
        assert code == 0, stderr
        return stderr
