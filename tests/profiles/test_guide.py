"""The example of docs/guides/your-operator.md, as it stands there: its profile, its commands and their output."""

import json
import re
import time
from pathlib import Path

import jsonschema
import yaml

from tests.recording.rig import Recording
from tests.support.builders import kubernetes as k
from tests.support.daemon import eventwatch
from tests.support.lines import said
from tests.support.world import World

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/guides/your-operator.md").read_text()
EXPORT, PROFILE = re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)
TRACE, REPLAY, TRACE_OF_RECORDING = re.findall(r"```console\n\$ eventwatch (.*?)```", GUIDE, re.DOTALL)
[RECORD] = re.findall(r"^eventwatch record (.*)", GUIDE, re.MULTILINE)
[MISSPELT] = re.findall(r"`(watches Exprot.*?)`", GUIDE)
CRD = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: exports.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Export, plural: exports}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
"""  # noqa: E501
KEY, CLAIM = "Export/shop/orders", "PersistentVolumeClaim/shop/scratch"


def assert_prints(example, **env):
    """An example is a command and its output, in which `...` stands for anything."""
    command, shown = example.split("\n", 1)
    result = eventwatch(*command.split(), env=env)

    def timeless(text):
        return " ".join(re.sub(r"\d{4}-\S+ [\d:]+|for \d+s", "", text).split())

    pattern = ".*".join(re.escape(part.strip()) for part in timeless(shown).split("..."))
    assert re.search(pattern, timeless(result.stdout)), result.stdout + result.stderr
    assert not result.stderr


def stopped_operator():
    labels = {"app": "export-operator"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "operator"}]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    return k.manifest("Deployment/exports/export-operator", "apps/v1", spec=spec)


def test_each_step_prints_what_the_guide_shows(stage, run_daemon, cleanup, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    profile, kubeconfig = tmp_path / "export.yaml", str(stage.plane.kubeconfig)
    profile.write_text(PROFILE)
    assert eventwatch("profile", "check", profile).returncode == 0
    stage.put(yaml.safe_load(CRD))
    daemon = run_daemon("--profile", profile, "--only", "export", "--patience", "0", "--stall-after", "2s")
    stage.act(objects=[yaml.safe_load(EXPORT), stopped_operator()])
    daemon.wait_for(phase="Preparing", eventMessage="~shop/scratch does not exist. Create it, or correct spec.claim")
    assert_prints(TRACE, KUBECONFIG=kubeconfig)
    (tmp_path / "misspelt.yaml").write_text(PROFILE.replace("kind: Export", "kind: Exprot"))
    assert MISSPELT in eventwatch("explain", "--profile", "misspelt.yaml", "--kubeconfig", kubeconfig).stderr

    name, *flags = RECORD.split()
    recording = Recording(cleanup, tmp_path / name, kubeconfig, *flags)
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": ""}
    stage.put(k.manifest(CLAIM, spec=spec, status={"phase": "Bound"}))
    recording.wait_for('"Bound"')
    daemon.wait_for(phase="Preparing", eventReason="OperatorDown")
    time.sleep(2)  # --stall-after, which in the replay counts from when the recorder saw the claim.

    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "export"}]}
    stage.put(k.manifest("Job/shop/export", "batch/v1", {"owner": KEY}, spec={"template": {"spec": pod}}))
    stage.patch(KEY, status={"phase": "Exporting", "rowsDone": 400, "rowsTotal": 1000})
    stage.act(events=[k.event("Job/shop/export", "FailedCreate", "exceeded quota")])
    daemon.wait_for(phase="Exporting", msg="Found abnormal event for export Job", eventReason="FailedCreate")
    recording.wait_for("exceeded quota")

    stage.patch(KEY, status={"phase": "Failed", "error": "the Job did not finish"})
    daemon.wait_for(findingState="failed", eventReason="ExportError")
    recording.wait_for("the Job did not finish")
    recording.interrupt()
    assert_prints(REPLAY)
    assert_prints(TRACE_OF_RECORDING)


def test_the_editors_schema_accepts_the_profile():
    jsonschema.validate(yaml.safe_load(PROFILE), json.loads((ROOT / "deploy" / "profile.schema.json").read_text()))


def test_a_retried_error_waits_and_rows_that_stand_still_are_a_stall(tmp_path):
    (tmp_path / "export.yaml").write_text(PROFILE)

    def findings(seconds, **status):
        world = World(profiles=[tmp_path / "export.yaml"], remind_every=10**9)
        export = yaml.safe_load(EXPORT) | {"status": {"phase": "Exporting"} | status}
        job = k.job(owner=KEY, labelled=False, active=1)
        world.act({"objects": [export, k.claim("scratch", "Bound"), job, k.pod(job, k.running())]})
        world.wait(seconds)
        return [reason for (reason,) in said(world.lines, "eventReason")]

    degraded = [k.condition("Degraded", message="the database refuses connections")]
    assert (findings(30, conditions=degraded), findings(90, conditions=degraded)) == ([], ["Degraded"])
    assert (findings(3600), findings(3600, rowsDone=400, rowsTotal=1000)) == ([], ["ProgressFrozen"])
