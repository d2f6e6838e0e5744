"""`timeline` on a real API server."""

import json

from tests.support import scenes
from tests.support.daemon import eventwatch


def ask(stage, *args):
    result = eventwatch("timeline", *args, "-o", "json", env={"KUBECONFIG": str(stage.plane.kubeconfig)})
    return result.returncode, json.loads(result.stdout)


def test_a_finding_is_dated_and_drawn_on_its_pod(stage):
    stage.act(scenes.load("job-dedup")["acts"][0])
    code, found = ask(stage, "job/copy", "-n", "shop")
    (pod,), (finding,) = found["parts"], [each for each in found["findings"] if each["eventReason"] == "FailedMount"]
    assert (code, found["state"], found["sources"]) == (1, "stuck", ["the cluster"])
    assert (pod["name"], pod["state"], finding["part"]) == ("copy-x7k2p", "stuck", "copy-x7k2p")
    assert finding["startTime"] <= found["time"]
