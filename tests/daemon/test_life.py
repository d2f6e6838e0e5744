"""How the process ends, and that it never looks healthy when it is not."""

import signal

import pytest

from tests.cluster import gadgets
from tests.cluster.gadgets import gadget
from tests.cluster.rig import eventually, heal, metric, stick, story, warn


def test_a_signal_resolves_nothing_and_a_restart_repeats_each_id(stage, run_daemon):
    for name in ("one", "two"):
        stick(stage, name)
    warn(stage, "one", reason="FailedAttachVolume")
    runs = []
    for number in (signal.SIGTERM, signal.SIGINT):
        daemon = run_daemon(env={"PYTHONHASHSEED": str(int(number))})
        daemon.wait_for(findingState="open", lines=3)
        daemon.signal(number)
        assert daemon.wait(25) == 0  # Kubernetes kills a pod after 30 s.
        assert [entry["msg"] for entry in daemon.diagnostics()] == ["Started"]
        runs.append(sorted((line["findingId"], line["findingState"]) for line in daemon.lines()))
    assert runs[0] == runs[1]
    assert len(set(runs[0])) == len(runs[0]) == 3


@pytest.mark.parametrize("bug", ["task", "callback"])
def test_a_crash_ends_the_process(bug, stage, launch):
    daemon = launch(bug=bug)
    stick(stage, "trigger", "trigger")
    assert daemon.wait() == 1
    assert any("ZeroDivisionError" in entry.get("exception", "") for entry in daemon.diagnostics())


def test_a_bug_that_one_owner_meets_is_said_once_and_spares_the_others(stage, launch):
    stick(stage, "trigger")
    daemon = launch(bug="diagnosis")
    eventually(lambda: metric(daemon, "undiagnosed_owners", owner_kind="Job"))
    stage.patch("Job/shop/trigger", status={"active": 2})
    stick(stage, "sound")
    daemon.wait_for(ownerName="sound")
    assert [entry["owner"] for entry in daemon.diagnostics() if entry["level"] == "error"] == ["Job shop/trigger"]


def test_a_wedged_loop_fails_the_liveness_probe(stage, launch):
    daemon = launch(bug="hang")
    assert daemon.get("/healthz")[0] == 200
    stick(stage, "trigger")
    eventually(lambda: daemon.get("/healthz")[0] != 200)
    assert daemon.running()


def test_diagnoses_that_never_come_fail_the_liveness_probe_though_the_loop_runs(stage, launch):
    daemon = launch(bug="stall")
    assert daemon.get("/healthz")[0] == 200
    stick(stage, "waits")
    eventually(lambda: daemon.get("/healthz")[0] == 503)
    assert "none is being made" in daemon.get("/healthz")[1]


def test_an_expression_that_fails_on_one_owner_is_said_once_and_resolves_nothing(stage, launch, tmp_path):
    gadgets.install(stage)
    stage.act(objects=[gadget("odd"), gadget("sound")])
    daemon = launch(*gadgets.flags(tmp_path))
    daemon.wait_for(eventReason="Jammed", lines=2)
    for size in ("large", "larger"):
        diagnoses = metric(daemon, "diagnoses_total")
        stage.patch("Gadget/shop/odd", spec={"size": size})
        eventually(lambda: metric(daemon, "diagnoses_total") > diagnoses)  # noqa: B023
    stage.put(gadget("later"))
    daemon.wait_for(ownerName="later")
    (error,) = [entry for entry in daemon.diagnostics() if entry["level"] == "error"]
    assert (error["owner"], error["profile"]) == ("Gadget shop/odd", "gadget")
    assert "owners[0].active" in error["errorMessage"]
    assert metric(daemon, "undiagnosed_owners", owner_kind="Gadget") == 1

    stage.patch("Gadget/shop/odd", spec={"size": 2})
    eventually(lambda: not metric(daemon, "undiagnosed_owners"))
    assert story(daemon) == {"odd": ["open"], "sound": ["open"], "later": ["open"]}


def test_an_owner_passes_from_one_profile_to_another(stage, launch, tmp_path):
    profile = """
    version: 1
    name: gadget
    owners:
      - {apiVersion: batch/v1, kind: Job, labels: {team: red}, active: "true", phases: [{name: Red, waitsOn: [owner]}]}
    """
    stick(stage, "copy")
    daemon = launch(*gadgets.flags(tmp_path, profile))
    daemon.wait_for(phase="Running")
    for labels, phase in [
        ({"eventwatch": None, "team": "red"}, "Red"),
        ({"eventwatch": "true", "team": None}, "Running"),
    ] * 2:
        stage.patch("Job/shop/copy", metadata={"labels": labels})
        eventually(lambda: metric(daemon, "open_findings", phase=phase) == 1)  # noqa: B023
    heal(stage, "copy")
    daemon.wait_for(resolution="recovered")
