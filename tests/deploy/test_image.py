"""The image, run as the manifest's pod: its user, a read-only root, and only the mounted account to log in with."""

import json
import shutil
from collections.abc import Callable, Iterator

import pytest

from eventwatch.demo.api import Json
from eventwatch.demo.controlplane import ControlPlane
from tests.deploy import chart, tools
from tests.deploy.image import Image
from tests.deploy.pod import Pod
from tests.deploy.test_remotes import stage_migration
from tests.support import daemon, scenes
from tests.support.audit import Audit
from tests.support.stage import Stage

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def image(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Image]:
    folder = tmp_path_factory.mktemp("image")
    try:
        yield Image(folder)
    finally:
        # pytest would keep these gigabytes for three runs.
        shutil.rmtree(folder)


def test_it_holds_the_locked_packages_and_nothing_else(image: Image) -> None:
    lock = (tools.ROOT / "requirements" / "runtime.txt").read_text().splitlines()
    locked = {line.split()[0] for line in lock if "==" in line and "sys_platform == 'win32'" not in line}
    folders = image.root.glob("opt/eventwatch/lib/*/site-packages/*.dist-info")
    installed = {"{}=={}".format(*folder.stem.lower().split("-")).replace("_", "-") for folder in folders}
    assert {package for package in installed if not package.startswith("eventwatch==")} == locked
    assert not (image.root / "src").exists()


@pytest.mark.parametrize("package", ["opt/eventwatch/lib/*/site-packages/eventwatch", "usr/lib/python3.*/asyncio"])
def test_nothing_is_left_to_compile_at_start(image: Image, package: str) -> None:
    sources = list(image.root.glob(f"{package}/**/*.py"))
    assert sources
    assert [source for source in sources if not any(source.parent.glob(f"__pycache__/{source.stem}.*.pyc"))] == []


@pytest.mark.parametrize("user", ["", "1000680000:0"], ids=["its own user", "a user that OpenShift picks"])
def test_it_reports_as_the_pod_of_install_yaml(
    image: Image,
    new_plane: Callable[..., ControlPlane],
    new_stage: Callable[[ControlPlane], Stage],
    monkeypatch: pytest.MonkeyPatch,
    user: str,
) -> None:
    plane = new_plane(audit=True)
    chart.kubectl(plane, "apply", "-f", str(tools.DEPLOY / "install.yaml"))
    new_stage(plane).act(scenes.load("mtc-rsync-transfer-pod")["acts"][0])
    pod, audit = Pod(plane), Audit(plane)
    assert int(image.config["User"].split(":")[0]) > 0

    monkeypatch.setattr(daemon, "COMMAND", image.command(pod, user=user))
    with daemon.Daemon(None, *pod.flags()) as running:
        running.wait_for(eventReason="FailedAttachVolume")
        assert running.stop() == 0
    assert {request.user for request in audit.requests()} == {"system:serviceaccount:eventwatch:eventwatch"}
    assert audit.requests(code=403) == []


def test_with_a_kubeconfig_for_remotes_it_still_reaches_its_own_cluster(
    image: Image,
    stage: Stage,
    install: Callable[[Json], Pod],
    new_plane: Callable[..., ControlPlane],
    new_stage: Callable[[ControlPlane], Stage],
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    east = new_plane(name="east")
    stage_migration(stage, new_stage(east), {"url": east.server})
    kubeconfig = json.dumps(json.loads(east.kubeconfig.read_text()) | {"current-context": ""})
    names = {"name": "east", "namespace": chart.NAMESPACE}
    stage.put({"apiVersion": "v1", "kind": "Secret", "metadata": names, "stringData": {"kubeconfig": kubeconfig}})
    pod = install({"remotes": {"kubeconfigSecret": "east", "contexts": {"east": "east"}}})

    monkeypatch.setattr(daemon, "COMMAND", image.command(pod))
    with daemon.Daemon(None, *pod.flags()) as running:
        running.wait_for(eventReason="FailedAttachVolume", objectCluster="east")
