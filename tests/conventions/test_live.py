"""Kinds with no profile on a real API server: explain, wait, run --follow, record and profile init."""

import json
import subprocess

import pytest

from eventwatch.cluster.api import served
from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.demo.processes import poll
from tests.cluster.rig import eventually
from tests.support.accounts import Account, rule
from tests.support.builders import kubernetes as k
from tests.support.builders.exports import EXPORT, KINDS, NO_IMAGE, VERSION, custom, with_pod
from tests.support.daemon import COMMAND, clean_environment, eventwatch


def install(stage):
    for kind in KINDS:
        # An earlier test's may still be on its way out.
        eventually(lambda kind=kind: not stage.api.get(kind.definition()))
        stage.put(kind.definition())
    for kind in KINDS:
        eventually(lambda kind=kind: stage.api.answers(f"/apis/{VERSION}/{kind.plural}"))
        eventually(lambda kind=kind: stage.api.serves(VERSION, kind.kind))


@pytest.fixture
def command(stage):
    install(stage)

    def run(*args, kubeconfig=stage.plane.kubeconfig):
        result = eventwatch(*args, env={"KUBECONFIG": str(kubeconfig), "COLUMNS": ""})
        print(result.stdout, result.stderr)
        return result

    return run


def test_explain_goes_down_and_up_and_lists_only_a_bounded_set_of_kinds(stage, command, audit):
    stage.act(objects=with_pod(NO_IMAGE))
    result = command("explain", "export/orders", "-n", "shop")
    assert (result.returncode, "manifest unknown" in result.stdout) == (1, True)
    listed = {each.resource for each in audit.requests()}
    assert "exportparts" in listed
    assert not listed & {"secrets", "configmaps", "ingresses", "roles", "migplans"}

    answer = json.loads(command("explain", "po/orders-0-x", "-n", "shop", "-o", "json").stdout)
    assert [each["ownerKind"] for each in answer["operations"]] == ["Pod", "Export"]
    assert len(answer["causes"]) == 1
    assert "export/orders" in command("explain", "-A").stdout
    assert command("explain", "-A", "-l", "team=red").returncode == 0
    assert command("explain", "node/node-1", "-n", "shop").stdout.startswith("Node node-1 ")


def test_a_pod_is_explained_with_rights_in_its_namespace_alone(stage, command):
    stage.act(objects=[k.job(age=900), k.pod("Job/shop/copy", NO_IMAGE)])
    account = Account(
        stage, [rule("list", "pods events serviceaccounts"), rule("list", "jobs", "batch")], namespace="shop"
    )
    result = command("explain", "pod/copy-x7k2p", "-n", "shop", kubeconfig=account.kubeconfig)
    assert (result.returncode, "Job shop/copy is stuck" in result.stdout, "velero" in result.stdout) == (1, True, False)


def test_watching_a_pod_keeps_its_operation_in_view(stage, cleanup, tmp_path):
    stage.act(objects=[k.job(age=900), k.pod("Job/shop/copy", k.running())])
    words = [*COMMAND, "explain", "pod/copy-x7k2p", "-n", "shop", "--watch", "--kubeconfig", stage.plane.kubeconfig]
    with (output := tmp_path / "output").open("w") as file:
        process = cleanup.enter_context(subprocess.Popen(words, stdout=file, env=clean_environment({"COLUMNS": ""})))
    cleanup.callback(process.kill)
    assert poll(lambda: "Job shop/copy is running" in output.read_text(), 60)
    stage.act(objects=[k.pod("Job/shop/copy", k.exited(1))])
    assert poll(lambda: all(f in output.read_text() for f in ("x7k2p has failed", "Job shop/copy is stuck")), 60)


def test_a_namesake_of_a_kind_with_a_profile_and_wait(stage, command):
    stage.act(
        objects=[custom("Backup", "bad", state="Error", error="read-only"), custom("Backup", "good", state="Completed")]
    )
    assert "read-only" in command("explain", "backup/bad", "-n", "shop").stdout
    assert [command("wait", f"backup/{name}", "-n", "shop").returncode for name in ("good", "bad")] == [0, 1]


def test_the_daemon_follows_a_kind_that_is_installed_later_and_every_job(stage, run_daemon):
    eventually(lambda: not stage.api.get(KINDS[0].definition()))
    daemon = run_daemon("--follow", "exports.exports.example.com", "--follow", "jobs", "--patience", "1s")
    assert poll(lambda: "is not served" in daemon.stderr(), 60)
    stage.act(objects=[job := k.job("plain", labelled=False), k.pod(job, NO_IMAGE)])
    daemon.wait_for(ownerName="plain", eventReason="ErrImagePull", timeout=60)
    install(stage)
    stage.act(objects=[custom(phase="Running"), k.pod(EXPORT, NO_IMAGE, "worker"), custom(name="odd", code=7)])
    daemon.wait_for(ownerKind="Export", objectName="worker", findingState="open", timeout=60)
    stage.patch(EXPORT, status={"phase": "Completed"})
    daemon.wait_for(ownerKind="Export", findingState="resolved", timeout=60)
    assert poll(lambda: "cannot tell" in daemon.stderr(), 60)


def test_a_recording_of_a_followed_kind_replays(stage, command, tmp_path):
    stage.act(objects=with_pod(NO_IMAGE))
    file = tmp_path / "run.jsonl"
    assert command("record", file, "--follow", "exports", "--for", "1s").returncode == 0
    (line,) = map(json.loads, command("replay", file, "--follow", "exports").stdout.splitlines())
    assert (line["ownerKind"], line["objectName"]) == ("Export", "orders-0-x")
    assert "did you mean export" in command("replay", file, "--follow", "exprot").stderr


def test_a_first_profile_is_valid_and_finds_what_the_conventions_do(stage, command, tmp_path):
    others = [custom(name="bad", phase="Failed", error="no space"), custom(name="odd", phase="x'\n- y")]
    stage.act(objects=[*with_pod(NO_IMAGE, custom(phase="Pending")), *others])
    (file := tmp_path / "export.yaml").write_text(command("profile", "init", "exports", "-n", "shop").stdout)
    assert "step in ['Failed']" in file.read_text()
    assert "ExportPart" in file.read_text()
    assert command("profile", "check", file).returncode == 0
    listed = command("explain", "exports", "-n", "shop", "--profile", file).stdout
    assert "no space" in listed
    assert "manifest unknown" in listed


async def test_a_server_without_aggregated_discovery_gives_the_same_kinds(plane, monkeypatch):
    async with open_clusters(ClusterOptions(str(plane.kubeconfig)), follow=False) as clusters:
        at_once = await served.served_kinds(clusters.local.link)
        monkeypatch.setattr(served, "_AGGREGATED", "application/json")
        by_group = await served.served_kinds(clusters.local.link)

    def lasting(kinds):
        # Other tests' definitions may be on their way out.
        return {each for each in kinds if "example.com" not in each.kind.api_version}

    assert lasting(at_once) == lasting(by_group)
    assert ("ReplicationSource", True) in {(each.kind.name, each.namespaced) for each in at_once}
