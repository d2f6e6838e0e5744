"""Metrics say what the lines say, and a series goes when its subject does."""

import re
from importlib.metadata import version
from pathlib import Path

from tests.cluster.rig import catch_up, eventually, finish, heal, metric, series, stick, story

RECURRING = """
version: 1
name: syncs
owners:
  - apiVersion: volsync.backube/v1alpha1
    kind: ReplicationSource
    recurring: true
    active: "has(owner.status.lastSyncStartTime)"
    lastSuccess: "owner.status.?lastSyncTime.orValue('')"
    phases: [{name: Idle, idle: true}, {name: Syncing}]
"""


def outcomes(daemon, kind):
    return {
        labels["outcome"]: value
        for name, labels, value in series(daemon)
        if name == "eventwatch_ended_operations_total" and labels["owner_kind"] == kind
    }


def test_series_come_and_go_with_their_operations(stage, launch):
    daemon = launch()

    def names():
        return sorted((name, sorted(labels.items())) for name, labels, _ in series(daemon))

    at_rest = names()
    assert metric(daemon, "failed_operations_total", owner_kind="Job") == 0
    assert outcomes(daemon, "Job") == {"succeeded": 0, "partial": 0, "failed": 0, "canceled": 0}
    assert metric(daemon, "build_info", version=version("eventwatch")) == metric(daemon, "leader") == 1
    for name in ("heals", "fails"):
        stick(stage, name)
    daemon.wait_for(findingState="open", lines=2)
    owner = {"owner_kind": "Job", "owner_namespace": "shop", "owner_name": "heals", "phase": "Running"}
    assert ("eventwatch_open_findings", owner | {"cluster": "host", "reason": "FailedMount"}, 1) in series(daemon)
    assert metric(daemon, "operation_phase_seconds", **owner) >= daemon.wait_for(ownerName="heals")["waitingSeconds"]
    assert metric(daemon, "operations", owner_kind="Job", phase="Running") == 2
    assert metric(daemon, "watch_up", cluster="host", resource="events") == 1
    assert metric(daemon, "events_seen_total", cluster="host") == 2

    heal(stage, "heals")
    finish(stage, "heals")
    finish(stage, "fails", well=False)
    daemon.wait_for(findingState="failed")
    recent = ("eventwatch_recent_failures", [("owner_kind", "Job"), ("owner_namespace", "shop")])
    eventually(lambda: names() == sorted([*at_rest, recent]))
    stage.patch("Job/shop/fails", metadata={"labels": {"touched": "yes"}})
    told = story(daemon)
    catch_up(stage, daemon)
    assert story(daemon) == told
    assert metric(daemon, "failed_operations_total", owner_kind="Job") == 1
    assert outcomes(daemon, "Job") == {"succeeded": 1, "partial": 0, "failed": 1, "canceled": 0}
    assert metric(daemon, "lines_printed_total") == len(daemon.lines())


def test_a_recurring_owner_has_its_last_success(stage, launch, tmp_path):
    (tmp_path / "syncs.yaml").write_text(RECURRING)
    source = {"apiVersion": "volsync.backube/v1alpha1", "kind": "ReplicationSource"}
    for name, status in (("old", {"lastSyncTime": "2020-09-13T12:26:40Z"}), ("new", {"nextSyncTime": "$ago(0)"})):
        stage.put(source | {"metadata": {"namespace": "shop", "name": name}, "status": status})
    daemon = launch("--profile", tmp_path / "syncs.yaml", only="syncs")

    def successes():
        found = series(daemon)
        return {labels["owner_name"]: value for name, labels, value in found if "last_success" in name}

    eventually(lambda: successes() == {"old": 1_600_000_000, "new": 0})
    stage.patch("ReplicationSource/shop/new", status={"lastSyncTime": "2020-09-13T12:26:41Z"})
    stage.act(delete=["ReplicationSource/shop/old"])
    eventually(lambda: successes() == {"new": 1_600_000_001})


def test_a_phase_is_timed_by_the_clusters_own_timestamp(stage, launch):
    stick(stage, "old")
    daemon = launch()
    daemon.wait_for(findingState="open")
    assert 200 <= metric(daemon, "operation_phase_seconds", owner_name="old", phase="Running") < 500


def test_the_manual_lists_every_metric(launch):
    served = re.findall(r"# TYPE (eventwatch_\w+)", launch("--coverage").get("/metrics")[1])
    manual = (Path(__file__).parents[2] / "docs/reference/metrics.md").read_text()
    assert set(served) == set(re.findall(r"^\| `(eventwatch_\w+)`", manual, re.MULTILINE))
