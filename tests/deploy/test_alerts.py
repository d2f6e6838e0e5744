"""The alert rules, and the real daemon's metrics that they read."""

import re
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy import chart, tools
from tests.support import scenes
from tests.support.daemon import Daemon
from tests.support.stage import Stage

pytestmark = pytest.mark.heavy

RULES = chart.CHART / "alerts.yaml"
# Prometheus adds these to what it scrapes.
TARGET_LABELS = {"namespace", "service"}


def rules() -> list[dict]:
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def test_each_alert_fires_when_it_should() -> None:
    cases = Path(__file__).with_name("alerts.test.yaml")
    tools.run(tools.promtool(), "check", "rules", RULES)
    tools.run(tools.promtool(), "test", "rules", cases)
    checks = [check for test in yaml.safe_load(cases.read_text())["tests"] for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == {rule["alert"] for rule in rules()}


def test_the_metrics_are_well_formed_and_have_what_the_alerts_read(
    stage: Stage, run_daemon: Callable[..., Daemon]
) -> None:
    stage.act(scenes.load("job-dedup")["acts"][0])
    daemon = run_daemon()
    daemon.wait_for(eventReason="FailedMount")
    status, metrics = daemon.get("/metrics")
    assert status == 200
    tools.run(tools.promtool(), "check", "metrics", input=metrics)

    # Nothing has failed here, and increase() would miss the first failure of a counter that does not start at zero.
    labels = {
        each.name: set(each.labels) for family in text_string_to_metric_families(metrics) for each in family.samples
    }
    for rule in rules():
        for grouping, metric in re.findall(r"by \((.*?)\).*?(eventwatch_\w+)", rule["expr"]):
            assert metric in labels, rule["alert"]
            assert set(grouping.split(", ")) <= labels[metric] | TARGET_LABELS, rule["alert"]
