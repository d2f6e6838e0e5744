"""Metrics say what the lines say, and a series goes when its subject does."""

import re
from importlib.metadata import version
from pathlib import Path

from tests.cluster.rig import eventually, finish, heal, metric, series, stick


def test_series_come_and_go_with_their_operations(stage, launch):
    daemon = launch()

    def names():
        return sorted((name, sorted(labels.items())) for name, labels, _ in series(daemon))

    at_rest = names()
    assert metric(daemon, "failed_operations_total", owner_kind="Job") == 0
    assert metric(daemon, "build_info", version=version("eventwatch")) == metric(daemon, "leader") == 1
    for name in ("heals", "fails"):
        stick(stage, name)
    daemon.wait_for(findingState="open", lines=2)
    owner = {"owner_kind": "Job", "owner_namespace": "shop", "owner_name": "heals", "phase": "Running"}
    assert ("eventwatch_open_findings", owner | {"cluster": "host", "reason": "FailedMount"}, 1) in series(daemon)
    assert 200 <= metric(daemon, "operation_phase_seconds", **owner) < 500
    assert metric(daemon, "operations", owner_kind="Job", phase="Running") == 2
    assert metric(daemon, "watch_up", cluster="host", resource="events") == 1
    assert metric(daemon, "events_seen_total", cluster="host") == 2

    heal(stage, "heals")
    finish(stage, "heals")
    finish(stage, "fails", well=False)
    daemon.wait_for(findingState="failed")
    eventually(lambda: names() == at_rest)
    stage.patch("Job/shop/fails", metadata={"labels": {"touched": "yes"}})
    daemon.expect_silence(1)
    assert metric(daemon, "failed_operations_total", owner_kind="Job") == 1
    assert metric(daemon, "lines_printed_total") == len(daemon.lines())


def test_the_manual_lists_every_metric(launch):
    served = re.findall(r"# TYPE (eventwatch_\w+)", launch().get("/metrics")[1])
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    assert set(served) == set(re.findall(r"^\| `(eventwatch_\w+)`", manual, re.MULTILINE))
