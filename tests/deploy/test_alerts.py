"""The alert rules, and the real daemon's metrics that they read."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.cluster.rig import eventually, finish, stick
from tests.deploy import chart, tools
from tests.deploy.alertmanager import http_server
from tests.support import scenes
from tests.support.builders import kubernetes as k
from tests.support.daemon import Daemon
from tests.support.stage import Stage

pytestmark = pytest.mark.heavy

RULES = chart.CHART / "alerts.yaml"
# Prometheus adds these to what it scrapes.
TARGET_LABELS = {"cluster", "namespace", "service"}


def rules() -> list[dict]:
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def test_each_alert_fires_when_it_should() -> None:
    cases = Path(__file__).with_name("alerts.test.yaml")
    tools.run(tools.promtool(), "check", "rules", RULES)
    tools.run(tools.promtool(), "test", "rules", cases)
    checks = [check for test in yaml.safe_load(cases.read_text())["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == {rule["alert"] for rule in rules()}


def test_the_metrics_are_well_formed_and_have_what_the_alerts_read(
    stage: Stage, run_daemon: Callable[..., Daemon], cleanup: contextlib.ExitStack
) -> None:
    stage.act(scenes.load("job-dedup")["acts"][0])
    source = {"apiVersion": "volsync.backube/v1alpha1", "kind": "ReplicationSource"}
    stage.put(source | {"metadata": {"namespace": "shop", "name": "orders"}, "spec": {"paused": True}})
    stage.put(k.claim("scratch"))
    port = cleanup.enter_context(http_server(lambda *_: (503, b"")))
    daemon = run_daemon("--alertmanager", f"http://127.0.0.1:{port}", "--coverage")
    eventually(lambda: "Cannot send alerts" in daemon.stderr())
    eventually(lambda: "eventwatch_claims{" in daemon.get("/metrics")[1])
    daemon.wait_for(eventReason="FailedMount")
    stick(stage, "fails")
    finish(stage, "fails", well=False)
    daemon.wait_for(findingState="failed")
    status, metrics = daemon.get("/metrics")
    assert status == 200
    tools.run(tools.promtool(), "check", "metrics", input=metrics)

    labels = {
        each.name: set(each.labels) for family in text_string_to_metric_families(metrics) for each in family.samples
    }
    for rule in rules():
        for grouping, metric in re.findall(r"by \((.*?)\).*?(eventwatch_\w+)", rule["expr"], re.DOTALL):
            assert metric in labels, rule["alert"]
            assert set(grouping.split(", ")) <= labels[metric] | TARGET_LABELS | {"object_cluster"}, rule["alert"]
