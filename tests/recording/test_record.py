"""`eventwatch record` on the real API server."""

import resource
import secrets

import pytest

from tests.cluster.rig import READER, crash, finish, job, pod, stick, warn
from tests.cluster.test_remotes import FOUND, HOME, described, keep_token, migrate, transfer_pod
from tests.recording.rig import Recording, entries, replayed
from tests.support.accounts import Account, kubeconfig_for, merged_kubeconfig
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync
from tests.support.builders.velero import velero
from tests.support.daemon import eventwatch

SECRET = "hunter2-9f8e7d"


def findings(lines):
    keys = "findingId", "findingState", "resolution", "ownerName", "objectName", "eventReason", "eventMessage"
    return sorted(tuple(line.get(key, "") for key in keys) for line in lines)


def test_a_live_run_and_the_replay_of_its_recording_give_the_same_findings(plane, stage, run_daemon, cleanup, tmp_path):
    flags = "--read-logs", "--patience", "1s"
    stick(stage, "before")
    stage.kubelet.logs["shop/crashes"] = f"starting\nrsync error: no space left on device, password={SECRET}\n"
    leaky = pod("crashes")
    container = {"name": "c", "image": "mover", "env": [{"name": "A", "value": SECRET}], "args": ["--token", SECRET]}
    leaky["spec"] |= {"containers": [container]}
    leaky["metadata"] |= {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}}
    for kind, key in (("Secret", "stringData"), ("ConfigMap", "data")):
        stage.put(
            {"apiVersion": "v1", "kind": kind, "metadata": {"namespace": "shop", "name": "x"}, key: {"a": SECRET}}
        )
    recording = Recording(cleanup, tmp_path / "run.jsonl", plane.kubeconfig, "--read-logs")
    daemon = run_daemon(*flags)
    daemon.wait_for(ownerName="before")

    stage.act(objects=[job("crashes"), leaky])
    crash(stage, "crashes")
    daemon.wait_for(ownerName="crashes", evidenceType="log")
    finish(stage, "crashes", well=False)
    daemon.wait_for(ownerName="crashes", findingState="failed")
    stage.act(delete=["Job/shop/before"])
    daemon.wait_for(ownerName="before", resolution="deleted")
    recording.wait_for('"DELETED"')
    daemon.stop()
    stderr = recording.interrupt()

    assert findings(replayed(recording.path, *flags)) == findings(daemon.lines())
    lines, text = entries(recording.path), recording.path.read_text()
    assert f"{len(lines)} lines" in stderr.splitlines()[-1]
    assert [line["time"] for line in lines] == sorted(line["time"] for line in lines)
    assert not {"Secret", "ConfigMap"} & {line.get("object", {}).get("kind") for line in lines}
    assert SECRET not in text
    assert "managedFields" not in text
    assert recording.path.stat().st_mode & 0o077 == 0


def test_credentials_that_no_masking_could_know_do_not_reach_the_file(plane, stage, cleanup, tmp_path):
    bare, hook = "swordfish", {"exec": {"command": ["login", "swordfish"]}}
    container = {"name": "c", "image": "mover", "args": [f"-p{bare}"], "lifecycle": {"preStop": hook}}
    leaky = pod("leaky")
    leaky["spec"] |= {"containers": [container | {"livenessProbe": hook}]}
    leaky["metadata"] |= {"annotations": {"kubernetes.io/change-cause": bare}}
    hooks = {"resources": [{"name": "dump", "pre": [hook]}]}
    stage.act(
        objects=[
            job("leaky"),
            leaky,
            k.storage_class("with-key", parameters={"account": bare}, mountOptions=[f"user={bare}"]),
            velero("Backup/velero/with-hook", "InProgress", spec={"hooks": hooks, "storageLocation": "offsite"}),
        ]
    )
    recording = Recording(cleanup, tmp_path / "run.jsonl", plane.kubeconfig)
    recording.interrupt()
    text = recording.path.read_text()
    assert all(f'"{kept}"' in text for kept in ("mover", "with-key", "offsite"))
    assert bare not in text


def test_a_replay_names_the_fields_that_a_profile_has_begun_to_read_since(plane, cleanup, tmp_path):
    profile = tmp_path / "mine.yaml"
    text = "{version: 1, name: mine, owners: [{apiVersion: velero.io/v1, kind: Backup, active: has(owner.spec.%s)}]}"
    flags = "--profile", profile, "--only", "mine"
    profile.write_text(text % "ttl")
    (recording := Recording(cleanup, tmp_path / "run.jsonl", plane.kubeconfig, *flags)).interrupt()
    assert "Record again" not in eventwatch("replay", recording.path, *flags).stderr
    profile.write_text(text % "datamover")
    assert "profile mine uses datamover for Backup" in eventwatch("replay", recording.path, *flags).stderr


def test_a_namespace_is_recorded_with_what_its_operations_wait_on_in_any_cluster(
    plane, stage, east, new_stage, cleanup, tmp_path
):
    transfer_pod(there := new_stage(east), "on the destination")
    for each in (stage, there):
        stick(each, "bystander", "elsewhere")
    stick(stage, "bystander", "default")
    keep_token(stage, east.token)
    recording = Recording(cleanup, tmp_path / "found.jsonl", plane.kubeconfig, "-n", HOME, "--discover-clusters")
    migrate(stage, **described(east))
    recording.wait_for("on the destination")
    # Each kind is listed on its own, so the event may be written before its pod.
    recording.wait_for('"purpose":"rsync"')
    recording.interrupt()
    assert "bystander" not in recording.path.read_text()
    assert east.token not in recording.path.read_text()

    both = "--kubeconfig", merged_kubeconfig(plane, east), "--remote", "east=east-context"
    given = tmp_path / "given.gz"
    assert eventwatch("record", given, *both, "--for", "1s").returncode == 0
    for path in (recording.path, given):
        assert [line for line in replayed(path, "--only", "mtc", "--patience", "0") if FOUND.items() <= line.items()]


def test_a_namespace_is_recorded_with_its_operators_pods_and_its_queues(stage, tmp_path):
    def migration(namespace, phase):
        kind, spec = "VirtualMachineInstanceMigration", {"vmiName": "db"}
        return k.obj("kubevirt.io/v1", kind, "move", namespace=namespace, spec=spec, status={"phase": phase})

    operator = pod("manager-new", "operators", owned=False)
    operator["metadata"]["labels"] = {"app.kubernetes.io/name": "volsync"}
    idle = volsync.source(status=volsync.idle())
    stage.act(objects=[idle, operator, migration("shop", "Pending"), migration("other", "Running")])
    stick(stage, "bystander", "operators")
    stage.put(pod("manager-old", "operators", owned=False))
    warn(stage, "manager-old", "operators", name="evicted", reason="Evicted")
    warn(stage, "manager-new", "operators", name="unmounted")
    stage.act(delete=["Pod/operators/manager-old"])
    path = tmp_path / "shop.jsonl"
    assert (
        eventwatch("record", path, "--kubeconfig", stage.plane.kubeconfig, "-n", "shop", "--for", "0").returncode == 0
    )
    first, *lines = entries(path)
    names = [line["object"]["metadata"] for line in lines if "object" in line]
    assert sorted((each["namespace"], each["name"]) for each in names if each.get("namespace", "shop") != "shop") == [
        ("operators", "evicted"),
        ("operators", "manager-new"),
        ("operators", "unmounted"),
        ("other", "move"),
    ]
    assert {"CronJob", "Schedule", "MigStorage", "DataSource", "Deployment"} <= {
        each["kind"] for each in first["kinds"]
    }
    assert eventwatch("replay", path, "-n", "shop").stderr == ""


def test_no_log_is_read_without_the_flag_and_what_is_forbidden_is_named_and_unknown(stage, tmp_path):
    stage.act(objects=[job("copy"), pod("copy")])
    crash(stage, "copy")
    account = Account(stage, READER, namespace="shop")
    flags = tmp_path / "own.jsonl", "--kubeconfig", account.kubeconfig, "--only", "job", "--for", "0"
    refused = eventwatch("record", *flags)
    assert (refused.returncode, "name it with -n" in refused.stderr, list(tmp_path.iterdir())) == (2, True, [])
    done = eventwatch("record", *flags, "-n", "shop")
    assert (done.returncode, "list and watch nodes" in done.stderr) == (0, True)
    kinds = {kind["kind"] for kind in entries(flags[0])[0]["kinds"]}
    assert ("Pod" in kinds, "Node" in kinds) == (True, False)
    assert not stage.kubelet.queries
    assert "logs in namespace shop" in eventwatch("replay", flags[0], "--read-logs").stderr


@pytest.mark.parametrize("name", ["full.jsonl", "full.jsonl.gz"])
def test_a_file_that_can_grow_no_more_is_left_whole(plane, stage, cleanup, tmp_path, name):
    stick(stage, "stuck")
    recording = Recording(cleanup, tmp_path / name, plane.kubeconfig, "-n", "shop", "--only", "job")
    limit = recording.path.stat().st_size + 2000
    resource.prlimit(recording.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
    for _ in range(10):
        warn(stage, "stuck", reason="Noise", type="Normal", message=secrets.token_hex(400))
    code, stderr = recording.finish()
    assert (code, "The recording is whole" in stderr) == (2, True)
    assert entries(recording.path)[-1]["type"] == "END"
    assert "FailedMount" in {line["eventReason"] for line in replayed(recording.path, "--patience", "0")}


def test_an_existing_file_is_replaced_only_when_asked_and_only_by_a_recording(plane, tmp_path):
    (path := tmp_path / "kept.jsonl").write_text("precious")
    flags = "record", path, "--for", "0", "--only", "job", "--kubeconfig"
    refused = eventwatch(*flags, plane.kubeconfig)
    assert (refused.returncode, "--force" in refused.stderr) == (2, True)
    assert eventwatch(*flags, kubeconfig_for(plane, "wrong"), "--force").returncode == 2
    assert (path.read_text(), list(tmp_path.iterdir())) == ("precious", [path])
    assert eventwatch(*flags, plane.kubeconfig, "--force").returncode == 0
    assert entries(path)[0]["type"] == "START"
