"""The example of docs/your-operator.md, as it stands there."""

import re
from pathlib import Path

import yaml

from tests.support.builders.jobs import event
from tests.support.builders.kubernetes import manifest
from tests.support.daemon import eventwatch

GUIDE = (Path(__file__).parents[2] / "docs" / "your-operator.md").read_text()
EXPORT, PROFILE = re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)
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


def test_the_guides_profile_finds_each_cause(stage, run_daemon, tmp_path):
    profile = tmp_path / "export.yaml"
    profile.write_text(PROFILE)
    assert eventwatch("profile", "check", profile).returncode == 0
    stage.put(yaml.safe_load(CRD))
    daemon = run_daemon("--profile", profile, "--only", "export", "--progress", "--patience", "1s")

    stage.put(yaml.safe_load(EXPORT))
    daemon.wait_for(phase="Preparing", eventMessage="~shop/scratch does not exist. Create it, or correct spec.claim")
    explained = eventwatch(
        "explain", "export/orders", "-n", "shop", "--profile", profile, "--kubeconfig", stage.plane.kubeconfig
    )
    assert (explained.returncode, "PersistentVolumeClaimNotFound" in explained.stdout) == (1, True)

    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": ""}
    stage.put(manifest(CLAIM, spec=spec, status={"phase": "Bound"}))
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "export"}]}
    stage.put(manifest("Job/shop/export", "batch/v1", {"owner": KEY}, spec={"template": {"spec": pod}}))
    stage.patch(KEY, status={"phase": "Exporting"})
    stage.act(events=[event("FailedCreate", "exceeded quota", about="Job/shop/export")])
    daemon.wait_for(phase="Exporting", msg="Found abnormal event for export Job", eventReason="FailedCreate")

    stage.patch(KEY, status={"phase": "Failed", "error": "the bucket is full"})
    daemon.wait_for(findingState="failed", eventReason="ExportError", eventMessage="the bucket is full")
