"""`eventwatch demo` as a newcomer runs it: what it shows, and that it leaves nothing behind."""

import contextlib
import json
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from eventwatch.demo import crds, launcher
from eventwatch.demo.api import Api, ApiError
from eventwatch.demo.cluster import DemoCluster
from eventwatch.demo.connect import connect
from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.errors import DemoError
from eventwatch.demo.processes import ProcessGroup, poll
from tests.support.accounts import administrator, embedded, kubeconfig_for
from tests.support.audit import Audit
from tests.support.builders import kubernetes as k
from tests.support.daemon import COMMAND, clean_environment, eventwatch, parse_line
from tests.support.leftovers import descendants, survivors

CLUSTER_WIDE = [
    ("v1", "Namespace"),
    ("v1", "Node"),
    ("v1", "PersistentVolume"),
    ("storage.k8s.io/v1", "StorageClass"),
    ("storage.k8s.io/v1", "VolumeAttachment"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
]


class Demo:
    """A running demo, with a temporary folder of its own."""

    def __init__(self, group: ProcessGroup, folder: Path, *args: str | Path, **variables: str) -> None:
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.started: dict[int, str] = {}
        self._output = folder / "output"
        with self._output.open("w") as output:
            environment = clean_environment({"TMPDIR": str(self.temporary), "COLUMNS": "80"} | variables)
            self.process = group.start([*COMMAND, "demo", *args], env=environment, stdout=output, stderr=output)

    def text(self) -> str:
        return self._output.read_text()

    def prose(self) -> str:
        """The output with its wrapping undone."""
        return " ".join(self.text().replace("│", " ").split())

    def wait_for(self, words: str) -> None:
        poll(lambda: words in self.prose() or self._has_ended(), 200)
        assert words in self.prose(), self.text()

    def finish(self, code: int = 0) -> None:
        poll(self._has_ended, 200)
        assert self.process.poll() == code, self.text()
        assert "Traceback" not in self.text()
        assert self.started
        assert survivors(self.started) == []
        assert list(self.temporary.iterdir()) == []

    def _has_ended(self) -> bool:
        self.started |= descendants(self.process.pid)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(0.3)
        return self.process.returncode is not None


@pytest.fixture
def run_demo(cleanup, tmp_path):
    return lambda *args, **variables: Demo(cleanup.enter_context(ProcessGroup()), tmp_path, *args, **variables)


@pytest.fixture(scope="module")
def cluster() -> Iterator[ControlPlane]:
    """Someone's cluster, which already has one of the kinds that the demo needs."""
    with ControlPlane(controllers=True, audit=True, name="kind-dev") as plane:
        crds.install(plane.api, ["VolumeSnapshotClass"])
        yield plane


@pytest.fixture
def kind_kubeconfig(cluster, new_stage, tmp_path) -> Path:
    user = embedded(administrator(new_stage(cluster), "kubernetes-admin"))
    return cluster.write_kubeconfig(tmp_path / "config", user=user)


def inventory(api: Api) -> dict[tuple[str, str], tuple[str, int | None]]:
    return {
        (kind, item["metadata"]["name"]): (item["metadata"]["uid"], item["metadata"].get("generation"))
        for api_version, kind in [*CLUSTER_WIDE, (crds.SNAPSHOT, "VolumeSnapshotClass")]
        for item in api.items(api_version, kind)
    }


def assert_tells_every_scenario(demo: Demo) -> None:
    for shown in (
        r"objects of MTC, VolSync and cass-operator are staged",
        r"open FailedAttachVolume on Pod .*InvalidVolume\.NotFound.* resolved FailedAttachVolume",
        r"open ProvisioningFailed on PersistentVolumeClaim .*fast-ssd\" not found.* resolved ProvisioningFailed",
        r"VolSync backup .* open .*default VolumeSnapshotClasses.*snap-delete.*snap-retain.* A CassandraTask",
        r"CassandraTask has failed .* failed .*sts-0 .*Not enough space for compaction.* Repairs",
        r"A Node is lost .*(open NodeNotReady on Node \S*worker-2 .*){4}All have causeId \w{16}",
        r"\$ eventwatch explain -.* 3 causes: Node \S*worker-2 is not ready: 4 operations in 3 namespaces",
        r"\$ eventwatch explain replicationsource/orders .*volsync-orders-src.* --report conditions has",
        r"eventwatch/Progressing=True CreatingSnapshot Creating Snapshot",
        r"eventwatch/Misconfigured=True .*snap-retain",
        r"Failed=True Failed eventwatch: [^(]*Not enough space for compaction[^(]*\(1 pods failed during processing\)",
    ):
        assert re.search(shown, demo.prose()), f"{shown}\n{demo.text()}"


def test_it_plays_to_its_end_whatever_the_variables_say(run_demo):
    demo = run_demo(EVENTWATCH_FORMAT="console", EVENTWATCH_CONTEXT="production", EVENTWATCH_KEEP="true")
    demo.finish()
    assert_tells_every_scenario(demo)
    assert re.search(r"coverage -A .*failing wiki/data schedule/nightly .*no space left.* ok crm/data", demo.prose())
    assert "etcd" in " ".join(demo.started.values())
    (raw,) = [row for row in demo.text().splitlines() if row.startswith("{")]
    assert parse_line(raw.encode())["eventReason"] == "FailedAttachVolume"


@pytest.mark.heavy
def test_sigterm_in_the_middle_leaves_nothing(run_demo):
    demo = run_demo()
    demo.wait_for("are staged")
    demo.process.terminate()
    demo.finish(130)


@pytest.mark.heavy
def test_keep_leaves_a_cluster_to_explore_until_ctrl_c(run_demo):
    demo = run_demo("--keep")
    demo.wait_for("get events -A")
    kubeconfig = re.search(r"export KUBECONFIG=(\S+)", demo.text())[1]
    explained = eventwatch("explain", "-A", env={"KUBECONFIG": kubeconfig})
    assert (explained.returncode, "orders" in explained.stdout) == (1, True), explained
    demo.process.send_signal(signal.SIGINT)
    demo.finish()


@pytest.mark.heavy
def test_on_a_named_cluster_it_keeps_to_itself_and_removes_what_it_made(run_demo, cluster, kind_kubeconfig, new_stage):
    new_stage(cluster).put(k.job("bystander"))
    before, audit = inventory(cluster.api), Audit(cluster)
    demo = run_demo("--context", "kind-dev", KUBECONFIG=str(kind_kubeconfig))
    demo.finish()
    assert_tells_every_scenario(demo)
    assert inventory(cluster.api) == before
    # Its namespaces share cluster-wide watches of owners. To follow the bystander, it would have to read its pods.
    assert "bystander" not in demo.text()
    pod_reads = audit.requests(verb="list", resource="pods")
    assert pod_reads
    assert all((read.namespace or "").startswith("demo-") or "labelSelector" in read.query for read in pod_reads)
    assert not audit.requests(namespace="shop")


@pytest.mark.heavy
def test_ctrl_c_on_a_named_cluster_removes_what_it_made_and_operators_are_left_alone(run_demo, cluster, new_stage):
    pod = {
        "metadata": {"labels": {"app": "operator"}},
        "spec": {"containers": [{"name": "c", "image": "cass-operator"}]},
    }
    new_stage(cluster).put(
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"namespace": "default", "name": "manager"},
            "spec": {"replicas": 0, "selector": {"matchLabels": {"app": "operator"}}, "template": pod},
        }
    )
    before = inventory(cluster.api)
    demo = run_demo("--context", "kind-dev", "--kubeconfig", cluster.kubeconfig)
    demo.wait_for("$ eventwatch run")
    assert "Deployment default/manager would act" in demo.prose()
    added = {name for _, name in inventory(cluster.api).keys() - before.keys()}
    assert "migplans.migration.openshift.io" in added
    assert not [name for name in added if "cassandra" in name]
    demo.process.send_signal(signal.SIGINT)
    demo.wait_for("Removing")
    demo.process.send_signal(signal.SIGINT)
    demo.finish(130)
    assert inventory(cluster.api) == before


def test_what_someone_else_made_or_uses_is_not_removed(cluster, cleanup):
    objects = DemoCluster(cluster.api, "x1", shared=True)
    theirs = {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": "taken"},
        "provisioner": "p",
    }
    cleanup.callback(cluster.api.delete, cluster.api.create(theirs))
    with pytest.raises(ApiError, match="already exists"):
        objects.create("storage.k8s.io/v1", "StorageClass", {"name": "taken"}, provisioner="demo")
    objects.define(["MigHook"])
    cleanup.callback(poll, lambda: not cluster.api.get(crds.KINDS["MigHook"].definition()), 20)
    cleanup.callback(cluster.api.delete, crds.KINDS["MigHook"].definition())
    hook = cluster.api.create(
        {"apiVersion": crds.MTC, "kind": "MigHook", "metadata": {"namespace": "default", "name": "h"}}
    )
    (left,) = objects.remove()
    assert "mighooks" in left
    assert cluster.api.get(theirs) and cluster.api.get(hook)


@pytest.mark.parametrize(
    ("args", "complaint"),
    [([], "give --context NAME"), (["--context", ""], "give --context NAME"), (["--context", "other"], "other")],
)
def test_it_never_touches_a_context_that_was_not_named(cluster, args, complaint):
    audit = Audit(cluster, agent="demo-setup")
    ended = eventwatch("demo", "--kubeconfig", cluster.kubeconfig, *args)
    assert (ended.returncode, complaint in ended.stderr, "Traceback" in ended.stderr) == (2, True, False), ended
    assert audit.requests() == []


@pytest.mark.parametrize(("part", "field"), [("user", "as"), ("cluster", "proxy-url"), ("cluster", "tls-server-name")])
def test_a_context_that_it_would_misread_is_refused(cluster, tmp_path, part, field):
    audit, config = Audit(cluster, agent="demo-setup"), json.loads(cluster.kubeconfig.read_text())
    config[f"{part}s"][0][part][field] = cluster.server
    (tmp_path / "config").write_text(json.dumps(config))
    ended = eventwatch("demo", "--kubeconfig", tmp_path / "config", "--context", "kind-dev")
    assert (ended.returncode, f"`{field}`" in ended.stderr) == (2, True), ended
    assert audit.requests() == []


def test_the_trusted_certificate_need_not_be_a_root(cluster, tmp_path):
    config = json.loads(cluster.kubeconfig.read_text())
    trusted = str(cluster.folder / "server.crt")
    config["clusters"][0]["cluster"] = {"server": cluster.server, "certificate-authority": trusted}
    (tmp_path / "config").write_text(json.dumps(config))
    assert connect(tmp_path / "config", "kind-dev").answers("/readyz")


def test_a_cluster_that_refuses_or_is_down_is_a_plain_message(cluster, new_relay):
    relay = new_relay(cluster)
    relay.cut()
    for kubeconfig, complaint in (
        (kubeconfig_for(cluster, "stale-token"), "Unauthorized"),
        (kubeconfig_for(cluster, port=relay.port), "no answer from"),
    ):
        ended = eventwatch("demo", "--kubeconfig", kubeconfig, "--context", "kind-dev")
        assert (ended.returncode, complaint in ended.stderr, "Traceback" in ended.stderr) == (2, True, False), ended


@pytest.mark.parametrize(("ending", "told"), [("sleep 60", "within 1 s"), ("exit 3", "ended with exit code 3")])
def test_a_line_that_never_comes_fails_the_demo(cleanup, monkeypatch, ending, told):
    monkeypatch.setattr(launcher, "ANSWER_SECONDS", 1)
    script = f"echo '{json.dumps({'eventReason': 'Other'})}'; echo trouble >&2; {ending}"
    group = cleanup.enter_context(ProcessGroup())
    output = launcher.DaemonOutput(group.start(["sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE))
    with pytest.raises(DemoError, match=f"(?s)no line with eventReason=FailedMount .*{told}.*trouble"):
        output.wait_for(eventReason="FailedMount")
