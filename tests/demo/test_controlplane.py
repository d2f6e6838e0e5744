"""The local control plane behaves as a cluster does, and goes when its owner goes."""

import signal
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from eventwatch.demo import crds
from eventwatch.demo.api import Api, ApiError
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.errors import DemoError
from eventwatch.demo.processes import poll
from tests.support.daemon import clean_environment
from tests.support.leftovers import descendants, survivors

NOTE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "note"}}


def test_kubectl_verifies_the_server_and_a_client_without_the_ca_does_not(plane):
    assert "insecure" not in plane.kubeconfig.read_text()
    listed = subprocess.run(
        [plane.kubectl, "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.folder / "cache", "get", "dvm,vsclass"],
        env=clean_environment(),
        capture_output=True,
    )
    assert listed.returncode == 0, listed.stderr
    with pytest.raises(ApiError, match="CERTIFICATE_VERIFY_FAILED"):
        Api(plane.server, ssl.create_default_context()).request("GET", "/readyz")


@pytest.mark.heavy
def test_a_restarted_api_server_has_its_objects_and_an_exception_ends_it_all():
    with pytest.raises(ZeroDivisionError), ControlPlane() as plane:
        before = plane.api.create(NOTE)
        plane.kill_api_server()
        assert not plane.api.answers("/readyz")
        plane.start_api_server()
        assert plane.api.get(NOTE) == before
        raise ZeroDivisionError
    assert [process.returncode for process in plane.processes.values()] == [-signal.SIGKILL] * 2
    assert not plane.folder.exists()


def test_a_server_that_does_not_start_is_quoted_and_cleared_away(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    plane = ControlPlane(api_server_flags=["--no-such-flag"])
    with pytest.raises(DemoError, match=r"(?s)kube-apiserver did not start.*--no-such-flag"):
        plane.__enter__()
    assert plane.processes["etcd"].returncode is not None
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda ending: ending.name)
def test_children_end_with_their_parent(ending: signal.Signals, tmp_path: Path):
    script = """
import signal, time
from eventwatch.demo.processes import ProcessGroup
signal.signal(signal.SIGINT, signal.default_int_handler)
with ProcessGroup() as group:
    group.start(["sleep", "60"])
    print(flush=True)
    time.sleep(60)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = descendants(parent.pid)
        parent.send_signal(ending)
    assert "sleep" in children.values()
    assert poll(lambda: not survivors(children), 30)


@pytest.mark.parametrize(
    "fault",
    [
        {"reason": "Not-Ready"},
        {"reason": ""},
        {"status": "Yes"},
        {"message": "x" * 32769},
        {"lastTransitionTime": None},
    ],
    ids=lambda fault: next(iter(fault)),
)
@pytest.mark.parametrize("kind", ["ReplicationSource", "CassandraTask"])
def test_a_condition_that_the_operators_crd_refuses_is_refused(stage, kind, fault):
    good = {
        "type": "eventwatch/Progressing",
        "status": "True",
        "reason": "CreatingSnapshot",
        "message": "",
        "lastTransitionTime": "$ago(0)",
    }
    owner = {"apiVersion": crds.KINDS[kind].api_version, "kind": kind, "metadata": NOTE["metadata"]}
    stage.put(owner | {"status": {"conditions": [good]}})
    with pytest.raises(ApiError) as refusal:
        stage.put(owner | {"status": {"conditions": [good | fault]}})
    assert refusal.value.status == 422
