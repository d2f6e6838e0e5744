"""Each query of the Grafana dashboard, on a real Prometheus that scrapes a daemon with the demo's faults."""

import json
import re
import subprocess
import urllib.parse
import urllib.request

import pytest

from eventwatch.demo.cluster import DemoCluster
from eventwatch.demo.processes import ProcessGroup, free_ports, poll
from eventwatch.demo.simulator import Simulator
from eventwatch.demo.walkthrough import SCENARIOS
from tests.cluster.rig import eventually
from tests.deploy import chart, tools
from tests.support.builders import forklift
from tests.support.builders import kubernetes as k

pytestmark = pytest.mark.heavy

DASHBOARD = json.loads((chart.CHART / "dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"]}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Prometheus:
    def __init__(self, cleanup, folder, target):
        (self._port,) = free_ports(1)
        # A ServiceMonitor adds this label, which would displace one of the daemon's with the same name.
        targets = {"targets": [target], "labels": {"namespace": "eventwatch"}}
        job = {"job_name": "eventwatch", "scrape_interval": "1s", "static_configs": [targets]}
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        command = [tools.unpacked_program("prometheus", "prometheus"), f"--config.file={folder}/prometheus.yml"]
        command += [f"--storage.tsdb.path={folder}/data", f"--web.listen-address=127.0.0.1:{self._port}"]
        cleanup.enter_context(ProcessGroup()).start(command, stderr=subprocess.DEVNULL)
        assert poll(self._has_scraped, 90)

    def _has_scraped(self):
        try:
            return self.query("count_over_time(eventwatch_leader[1m]) > 1")
        except OSError:
            return False

    def query(self, expression):
        url = f"http://127.0.0.1:{self._port}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with _DIRECT.open(url, timeout=30) as response:
            return [(each["metric"], float(each["value"][1])) for each in json.load(response)["data"]["result"]]

    def panel(self, title, namespace=".*"):
        (target,) = PANELS[title]["targets"]
        return self.query(target["expr"].replace("$namespace", namespace).replace("$__range", "1d"))

    def values(self, title, label="", namespace=".*"):
        return {labels.get(label, ""): value for labels, value in self.panel(title, namespace)}


def test_each_query_answers_its_question(new_plane, new_stage, run_daemon, cleanup, tmp_path):
    plane = new_plane(controllers=True)
    cluster = DemoCluster(plane.api, "test", shared=False)
    simulator = Simulator(cluster)
    owners = [owner for scenario in SCENARIOS for owner in scenario.stage(simulator).owners]
    daemon = run_daemon("--patience", "1s", "--coverage", kubeconfig=plane.kubeconfig)
    for owner in owners:
        daemon.wait_for(ownerName=owner["metadata"]["name"], timeout=60)
    prometheus = Prometheus(cleanup, tmp_path, f"127.0.0.1:{daemon.port}")

    # The demo has nothing that progresses, ends or has parts. With `managedBy`, the Job controller leaves these alone.
    stage = new_stage(plane)
    for name in ("moves", "fails"):
        job = k.job(age=5, spec={"completions": 4, "managedBy": "example.com/test"}, succeeded=1)
        stage.put(job | {"metadata": job["metadata"] | {"namespace": "default", "name": name}})
    eventually(lambda: prometheus.values("Progress", "owner_name", "default") == {"moves": 0.25, "fails": 0.25})
    failure = [
        {"type": type_, "status": "True", "reason": "BackoffLimitExceeded"} for type_ in ("FailureTarget", "Failed")
    ]
    stage.patch("Job/default/fails", status={"conditions": failure, "active": 0})
    eventually(lambda: prometheus.values("Failed") == {"": 1})
    eventually(lambda: prometheus.values("Backups failing or stale", namespace="shop") == {"": 1}, 120)
    vms = [forklift.vm("CopyDisks", number, done=10) for number in (1, 2)]
    stage.act(objects=[forklift.plan(), forklift.migration(*vms)])
    eventually(lambda: prometheus.values("Parts by state", "state", "forklift") == {"running": 2})

    for title, panel in PANELS.items():
        print(title, rows := prometheus.panel(title))
        assert rows, title
        columns = {name for step in panel.get("transformations", ()) for name in step["options"]["renameByName"]}
        legend = set(re.findall(r"{{(\w+)}}", panel["targets"][0].get("legendFormat", "")))
        assert all(set(labels) == (columns | legend) - {"Value"} for labels, _ in rows), title
    stuck = prometheus.values("What is stuck, and why", "owner_name")
    assert set(stuck) == {line["ownerName"] for line in daemon.select(findingState="open")}
    assert (
        prometheus.values("Stuck", namespace="shop") == prometheus.values("Under way", namespace="default") == {"": 1}
    )
    assert prometheus.values("Stuck", namespace="default") == prometheus.values("Blind spots") == {"": 0}
    assert "ProvisioningFailed" in prometheus.values("Stuck operations by reason", "reason", "reports")
    assert prometheus.values("Claims that need attention", "state", "reports") == {"unprotected": 1}
    assert prometheus.values("Oldest last success", "owner_name") == {"orders": 1e9}
    assert prometheus.values("Outcomes", "outcome") == {"succeeded": 0, "partial": 0, "failed": 1, "canceled": 0}
    choices = DASHBOARD["templating"]["list"][1]["query"].removeprefix("query_result")
    assert {labels["owner_namespace"] for labels, _ in prometheus.query(choices)} >= {"shop", "reports", "default"}

    # A daemon that is down must not read as nothing being stuck.
    daemon.stop()
    eventually(lambda: not any(map(prometheus.panel, ("Stuck", "Backups failing or stale", "Blind spots"))))


def test_the_chart_offers_it_to_grafanas_sidecar():
    values = {"monitoring": {"dashboard": True, "labels": {"release": "prometheus"}}}
    found = chart.one(chart.render(values), "ConfigMap", "eventwatch-dashboard")
    assert found["metadata"]["labels"].items() >= {"grafana_dashboard": "1", "release": "prometheus"}.items()
    assert json.loads(found["data"]["eventwatch.json"]) == DASHBOARD
