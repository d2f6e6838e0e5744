"""A hundred namespaces given with -n cost no more connections than the whole cluster does."""

import subprocess
from pathlib import Path

from tests.cluster.rig import READER, eventually, heal, stick, story
from tests.recording.rig import Recording, replayed
from tests.support.accounts import Account, rule
from tests.support.daemon import COMMAND, clean_environment

MANY = ("-n", ",".join(["shop", *(f"empty-{number}" for number in range(99))]))
TEAMS = [f"team-{number}" for number in range(4)]


def open_files(process):
    return len(list(Path(f"/proc/{process.pid}/fd").iterdir()))


def watched(audit, resource):
    return {request.namespace for request in audit.open_watches(resource=resource)}


def with_roles(stage, namespaces):
    account = Account(stage, [rule("list watch", "nodes")])
    for namespace in namespaces:
        stage.put({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": "filler"}})
        account.grant(READER, namespace=namespace)
    return account


def test_the_daemon_shares_cluster_wide_watches_and_reports_only_its_namespaces(stage, audit, launch):
    stick(stage, "elsewhere", "team-0")
    stick(stage, "early")
    daemon = launch(*MANY, only="")
    stick(stage, "late")
    daemon.wait_for(findingState="open", lines=2)
    assert open_files(daemon.process) <= 80
    assert None in watched(audit, "jobs")
    heal(stage, "early")
    stage.act(delete=["Job/shop/late"])
    daemon.wait_for(findingState="resolved", lines=2)
    assert story(daemon) == {"early": ["open", "recovered"], "late": ["open", "deleted"]}


def test_record_shares_them_too_and_keeps_only_its_namespaces(plane, stage, cleanup, tmp_path):
    stick(stage, "elsewhere", "team-0")
    stick(stage, "early")
    recording = Recording(cleanup, tmp_path / "shard.jsonl", plane.kubeconfig, *MANY)
    stick(stage, "late")
    recording.wait_for('"name":"late"')
    assert open_files(recording.process) <= 80
    recording.interrupt()
    assert "elsewhere" not in recording.path.read_text()
    assert "early" in {line.get("ownerName") for line in replayed(recording.path)}


def test_with_roles_only_the_kinds_that_a_namespace_has_are_watched(stage, audit, launch):
    account = with_roles(stage, TEAMS)
    stick(stage, "early", TEAMS[0])
    daemon = launch("-n", ",".join(TEAMS), kubeconfig=account.kubeconfig, share_past=2, poll_past=2)
    daemon.wait_for(ownerName="early")
    assert watched(audit, "jobs") == {TEAMS[0]}
    stick(stage, "late", TEAMS[1])
    daemon.wait_for(ownerName="late")
    assert watched(audit, "jobs") == set(TEAMS[:2])
    assert story(daemon) == {"early": ["open"], "late": ["open"]}


def test_a_shard_that_loses_its_cluster_wide_right_goes_on_by_namespace(stage, audit, launch):
    account = Account(stage, READER)
    for name in ("stays", "goes"):
        stick(stage, name, TEAMS[0])
    daemon = launch("-n", ",".join(TEAMS[:2]), kubeconfig=account.kubeconfig, share_past=2, watch=2)
    daemon.wait_for(findingState="open", lines=2)
    account.revoke()
    daemon.wait_for(evidenceType="blind", eventMessage=f"~jobs.batch in namespace {TEAMS[0]}")
    stage.act(delete=[f"Job/{TEAMS[0]}/goes"])
    account.grant(READER, namespace=TEAMS[0])
    daemon.wait_for(ownerName="goes", resolution="deleted")
    eventually(lambda: watched(audit, "jobs") == {TEAMS[0]})
    assert story(daemon)["stays"] == ["open"]


def test_the_soft_limit_is_raised_and_what_cannot_fit_is_refused(stage, cleanup):
    teams = [f"team-{number}" for number in range(12)]
    account = with_roles(stage, teams)
    stick(stage, "copy", teams[0])
    # The other 20 namespaces are forbidden, and only make the shard large.
    namespaces = ",".join([*teams, *(f"empty-{number}" for number in range(20))])
    flags = ["run", "--only", "job", "-n", namespaces, "--kubeconfig", account.kubeconfig]

    def start(limit):
        command = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *COMMAND, *flags]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = cleanup.enter_context(subprocess.Popen(command, env=clean_environment(), **pipes))
        cleanup.callback(process.kill)
        return process

    assert any('"ownerName":"copy"' in line for line in start("-Sn 64").stdout)
    refused = start("-n 64")
    complaint = refused.communicate(timeout=60)[1]
    assert refused.returncode == 2
    assert "do not fit in the limit of 64 open files. Raise the limit" in complaint
    assert "Traceback" not in complaint
