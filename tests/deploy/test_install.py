"""The manifests and the steps of docs/guides/install.md, on a real API server."""

import copy
from collections.abc import Callable
from pathlib import Path

import pytest

from eventwatch.demo.api import ApiError
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import chart, manual
from tests.deploy.pod import Pod
from tests.support import scenes
from tests.support.audit import Audit
from tests.support.stage import Stage

pytestmark = pytest.mark.heavy

EVERY_VALUE = {
    "imagePullSecrets": [{"name": "registry"}],
    "namespaces": ["default", "eventwatch"],
    "readLogs": True,
    "reportEvents": True,
    "reportConditions": True,
    "remotes": {"kubeconfigSecret": "remotes", "contexts": {"east": "east"}},
    "discoverClusters": {"secretNamespaces": ["default"]},
    "replicas": 2,
    "profiles": {"own": "a: 1\n"},
    "extraRules": [{"apiGroups": ["example.com"], "resources": ["backups"], "verbs": ["list", "watch"]}],
    "extraArgs": ["--patience", "2m"],
    "webhook": {"enabled": True, "deny": True},
    "podAnnotations": {"team": "storage"},
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "infra", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
}


def test_install_yaml_applies_to_an_empty_cluster_without_a_warning(new_plane: Callable[..., ControlPlane]) -> None:
    plane = new_plane(crds=())
    manifests = chart.read("install.yaml")
    chart.kubectl(plane, "apply", "-f", "-", manifests=manifests)

    pod = Pod(plane)
    with pod.daemon() as daemon:
        for probe in ("readinessProbe", "livenessProbe"):
            assert daemon.get(pod.container[probe]["httpGet"]["path"])[0] == 200
        daemon.expect_silence(6, since=0)
    for forbidden in ("secrets", "configmaps"):
        with pytest.raises(ApiError, match="forbidden"):
            plane.client(pod.token).request("GET", f"/api/v1/namespaces/eventwatch/{forbidden}")

    # The control: this namespace does warn about a pod that is not restricted.
    lax = copy.deepcopy(chart.one(manifests, "Deployment"))
    del lax["spec"]["template"]["spec"]["securityContext"]
    with pytest.raises(RuntimeError, match="would violate PodSecurity"):
        chart.kubectl(plane, "apply", "-f", "-", manifests=[lax])


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("release", ["eventwatch", "a-release-with-the-longest-name-that-helm-will-accept"])
def test_every_value_at_once_applies_without_a_warning(plane: ControlPlane, release: str) -> None:
    manifests = chart.render(EVERY_VALUE, release=release)
    chart.kubectl(plane, "apply", "--dry-run=server", "-f", "-", manifests=manifests)


@pytest.mark.parametrize("words", ["deploy/install.yaml", "helm install eventwatch"])
def test_the_documented_steps_install_the_users_own_image(
    new_plane: Callable[..., ControlPlane], tmp_path: Path, words: str
) -> None:
    plane = new_plane(crds=())
    manual.follow(manual.example("install.md", "sh", words), plane, tmp_path, REPOSITORY="YOUR_REGISTRY/eventwatch")
    assert Pod(plane).container["image"].startswith("YOUR_REGISTRY/eventwatch:")


def test_the_sidecar_reports_under_the_operators_account(
    new_plane: Callable[..., ControlPlane], new_stage: Callable[[ControlPlane], Stage], tmp_path: Path
) -> None:
    plane = new_plane(audit=True)
    names, labels = {"name": "volsync", "namespace": "volsync-system"}, {"app.kubernetes.io/name": "volsync"}
    pod = {"serviceAccountName": "volsync", "containers": [{"name": "manager", "image": "volsync"}]}
    operator = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    new_stage(plane).act(
        objects=[
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": names},
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": names, "spec": operator},
        ]
    )
    manual.follow(manual.example("install.md", "sh", "deploy/sidecar"), plane, tmp_path)

    audit = Audit(plane)
    sidecar = Pod(plane, "volsync", namespace="volsync-system", container="eventwatch")
    assert sidecar.play(scenes.load("volsync-snapshotter-sidecar-missing"), new_stage(plane))
    assert audit.requests(code=403) == []
    assert Pod(plane, "volsync", namespace="volsync-system", container="manager").container["image"] == "volsync"
