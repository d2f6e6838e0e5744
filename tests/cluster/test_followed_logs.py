"""An operator's log is followed while an operation needs it, through the real API server."""

import json

import pytest

from tests.cluster.rig import READER, eventually, finish, job, pod, story
from tests.recording.rig import Recording, replayed
from tests.support.accounts import Account
from tests.support.builders import kubernetes as k
from tests.support.daemon import eventwatch

PROFILE = """
version: 1
name: copier
owners:
  - apiVersion: batch/v1
    kind: Job
    active: "!holds(owner, 'Complete') && !holds(owner, 'Failed')"
    failed: holds(owner, 'Failed')
    start: owner.status.startTime or ''
    phases: [{name: Copying, since: owner.status.startTime or '', long: true}]
    objects:
      operator: {kind: Pod, labels: {app: copier}}
      node: {kind: Pod, labels: {app: database}}
    logs:
      errors: {pods: operator, match: {job: "${owner.metadata.name}"}, about: [node]}
"""
OPERATOR = "shop/operator"


def error(name, text):
    return json.dumps({"level": "error", "msg": "Reconciler error", "job": name, "error": text})


def labelled(name, app, status):
    made = pod(name, owned=False)
    return made | {"metadata": made["metadata"] | {"labels": {"app": app}}, "status": status}


@pytest.fixture
def flags(stage, tmp_path):
    (profile := tmp_path / "copier.yaml").write_text(PROFILE)
    stage.kubelet.write(OPERATOR, "starting", age=900)
    stage.act(objects=[labelled("operator", "copier", k.running(900))])
    return "--profile", profile, "--read-logs"


def test_an_error_that_is_logged_once_and_rotated_away_is_still_reported(stage, launch, flags):
    stage.act(objects=[job("copy")])
    daemon = launch(*flags, "--patience", "2s", only="copier")
    eventually(lambda: stage.kubelet.streams)
    stage.kubelet.write(OPERATOR, error("copy", "the bucket is gone") + "\n" + error("other", "not this one's"))
    stage.kubelet.rotate(OPERATOR)
    line = daemon.wait_for(evidenceType="log", findingState="open")
    assert line["eventMessage"] == "Reconciler error: the bucket is gone"

    stage.act(delete=["Pod/shop/operator"])
    eventually(lambda: not stage.kubelet.streams)
    finish(stage, "copy", well=False)
    daemon.wait_for(findingState="failed", eventMessage="~the bucket is gone")
    assert story(daemon) == {"copy": ["open", "failed"]}


def test_an_error_that_the_work_has_got_past_is_not_reported(stage, plane, launch, flags):
    stage.act(objects=[job("past"), job("stuck"), labelled("db-0", "database", k.running(60))])
    stage.act(objects=[labelled("db-1", "database", {"phase": "Pending"})])
    stage.kubelet.write(
        OPERATOR, error("past", "pod db-0 has no IP") + "\n" + error("stuck", "pod db-1 has no IP"), 120
    )
    answer = eventwatch("explain", "-A", "--only", "copier", *flags, "--kubeconfig", plane.kubeconfig)
    assert (answer.returncode, "db-1 has no IP" in answer.stdout, "db-0" in answer.stdout) == (1, True, False)

    daemon = launch(*flags, only="copier")
    daemon.wait_for(ownerName="stuck", objectName="db-1", evidenceType="log")
    stage.patch("Pod/shop/db-1", status=k.running(0))
    daemon.wait_for(ownerName="stuck", resolution="recovered")
    assert story(daemon) == {"stuck": ["open", "recovered"]}


def test_operations_share_one_stream_which_is_open_only_while_one_is_active(stage, launch, flags):
    daemon = launch(*flags, "--patience", "0s", only="copier")
    assert not stage.kubelet.queries
    names = [f"copy-{number}" for number in range(20)]
    for name in names:
        stage.kubelet.write(OPERATOR, error(name, f"{name} is refused"))
        stage.act(objects=[job(name)])
    daemon.wait_for(evidenceType="log", lines=len(names))
    assert all(f"{line['ownerName']} is refused" in line["eventMessage"] for line in daemon.lines())
    eventually(lambda: len(stage.kubelet.streams) == 1)
    assert len(stage.kubelet.queries) < len(names) / 2
    for name in names:
        finish(stage, name)
    eventually(lambda: not stage.kubelet.streams)


def test_without_the_right_to_the_log_the_daemon_says_that_it_is_blind(stage, launch, flags):
    stage.act(objects=[job("copy")])
    kubeconfig = Account(stage, READER).kubeconfig
    launch(*flags, only="copier", kubeconfig=kubeconfig).wait_for(eventReason="Forbidden", eventMessage="~pods/log")


def test_a_recording_keeps_the_followed_lines_once_and_masked(stage, plane, cleanup, flags, tmp_path):
    stage.act(objects=[job("copy")])
    stage.kubelet.write(OPERATOR, error("copy", "before the recording"), age=100)
    recording = Recording(cleanup, tmp_path / "run.jsonl", plane.kubeconfig, "--only", "copier", *flags)
    eventually(lambda: stage.kubelet.streams)
    stage.kubelet.write(OPERATOR, error("copy", "cannot log in with password=hunter2-9f8e7d"))
    stage.kubelet.rotate(OPERATOR)
    recording.wait_for("cannot log in")
    recording.interrupt()
    text = recording.path.read_text()
    assert (text.count("before the recording"), "hunter2" in text) == (1, False)
    assert "cannot log in" in replayed(recording.path, "--only", "copier", *flags)[-1]["eventMessage"]
