"""MTC's other clusters, reached with deploy/remote-cluster.yaml's account or with MTC's own."""

import base64
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import manual
from tests.deploy.pod import Pod
from tests.support import acts, scenes
from tests.support.accounts import merged_kubeconfig
from tests.support.audit import Audit
from tests.support.stage import Stage

pytestmark = pytest.mark.heavy

MTC_NAMESPACE = "openshift-migration"


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def stage_migration(host: Stage, east: Stage, spec: Json) -> None:
    """A migration whose transfer pod is stuck on the MigCluster `east`, which has this spec."""
    act = scenes.load("mtc-rsync-transfer-pod")["acts"][0]
    owners = [each for each in act["objects"] if each["metadata"].get("namespace") == MTC_NAMESPACE]
    (local,) = [each for each in owners if each["kind"] == "MigCluster"]
    remote = acts.merge_patch(local, {"metadata": {"name": "east"}, "spec": {"isHostCluster": False} | spec})
    for owner in owners:
        for side in {"srcMigClusterRef", "destMigClusterRef"} & owner["spec"].keys():
            owner["spec"][side]["name"] = "east"
    events = [event for event in act["events"] if MTC_NAMESPACE not in event["object"]]
    east.act(objects=[each for each in act["objects"] if each not in owners], events=events)
    host.act(objects=[remote, *owners])


def test_the_documented_steps_give_a_read_only_way_in(
    stage: Stage,
    install: Callable[[Json], Pod],
    audit: Audit,
    new_plane: Callable[..., ControlPlane],
    new_stage: Callable[[ControlPlane], Stage],
    tmp_path: Path,
) -> None:
    # With controllers, one of which fills in the account's token.
    east = new_plane(name="east-admin", controllers=True, audit=True)
    steps = manual.example("install.md", "sh", "remote-cluster.yaml")
    manual.follow(steps, stage.plane, tmp_path, KUBECONFIG=str(merged_kubeconfig(stage.plane, east)))
    # They have done their part, and would now rewrite what is staged.
    for controller in ("kube-controller-manager", "kube-scheduler"):
        east.processes.pop(controller).kill()
    remote = new_stage(east)
    account = {"name": "default", "namespace": "mssql-persistent"}
    remote.put({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
    stage_migration(stage, remote, {"url": east.server})

    remote_audit = Audit(east)
    with install(yaml.safe_load(manual.example("install.md", "yaml", "kubeconfigSecret"))).daemon() as daemon:
        daemon.wait_for(eventReason="FailedAttachVolume", objectCluster="east", clusterRole="destination")
    assert {request.user for request in remote_audit.requests()} == {
        "system:serviceaccount:eventwatch-remote:eventwatch"
    }
    assert audit.requests(code=403) == remote_audit.requests(code=403) == []


def test_discovery_reads_the_secret_that_a_migcluster_names(
    stage: Stage,
    install: Callable[[Json], Pod],
    audit: Audit,
    new_plane: Callable[..., ControlPlane],
    new_stage: Callable[[ControlPlane], Stage],
) -> None:
    east = new_plane()
    secret = {"name": "east-token", "namespace": "openshift-config"}
    stage.put({"apiVersion": "v1", "kind": "Secret", "metadata": secret, "data": {"saToken": encoded(east.token)}})
    authority = encoded(east.authority.certificate.read_text())
    stage_migration(
        stage, new_stage(east), {"url": east.server, "serviceAccountSecretRef": secret, "caBundle": authority}
    )

    with install({"discoverClusters": {"secretNamespaces": ["openshift-config"]}}).daemon() as daemon:
        daemon.wait_for(eventReason="FailedAttachVolume", objectCluster="east")
    assert audit.requests(code=403) == []
