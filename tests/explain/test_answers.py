"""What explain says of one operation, and of all of them."""

import json
import re

from tests.support import scenes
from tests.support.accounts import merged_kubeconfig
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import failed_job
from tests.support.builders.volsync import idle_source
from tests.support.daemon import parse_line


def test_a_migration_shows_the_cause_that_lies_two_owners_down(stage, explain):
    stage.act(scenes.load("mtc-rsync-transfer-pod")["acts"][0])
    result = explain("migmigration/mssql-stage", "-n", "openshift-migration")
    expected = r"""MigMigration openshift-migration/mssql-stage is stuck
Phase WaitForDirectVolumeMigrationToComplete for 2\dm.*
Concerns claim mssql-legacy/mssql-pvc

Cause: FailedAttachVolume on Pod mssql-persistent/directvolumemigration-rsync-transfer \(destination\)
  AttachVolume.Attach failed .* does not exist.*c47a19be.*
  Seen 9 times, last \w+ ago

MigMigration mssql-stage
├── DirectVolumeMigration mssql-stage-k4v9q  WaitForRsyncTransferPodsRunning for 2\dm\w*
│   └── Pod mssql-persistent/directvolumemigration-rsync-transfer \(destination\)  Pending.*
│       ├── ! FailedAttachVolume \(the cause, above\)
│       ├── ! FailedMount
│       │     Unable to attach or mount volumes.*
│       │     Seen 8 times, last \w+ ago
│       ├── Node worker-2  Ready
│       └── PersistentVolumeClaim mssql-pvc  Bound
│           └── PersistentVolume pvc-7b2e41c6  Bound
└── note DirectVolumeMigrationBlocked: Rsync Transfer Pod.*
"""
    assert (result.returncode, result.stderr) == (1, "")
    assert re.fullmatch(expected, result.stdout)

    (found,) = json.loads(explain("migmigration/mssql-stage", "-A", "-o", "json").stdout)["operations"]
    assert (found["state"], found["findings"][0]["ownerKind"]) == ("stuck", "DirectVolumeMigration")
    (below,) = found["waitsOn"]
    assert below["operation"]["phase"] == "WaitForRsyncTransferPodsRunning"
    assert [(node["objectKind"], node["health"]) for node in below["waitsOn"]] == [("Pod", "waiting")]


def test_a_cause_on_another_cluster_is_found_with_remote_and_is_unknown_without(stage, new_plane, new_stage, explain):
    act = scenes.load("mtc-rsync-transfer-pod")["acts"][0]
    ours = [each for each in act["objects"] if each["apiVersion"].startswith("migration.")]
    for each in ours:
        if "destMigClusterRef" in each["spec"]:
            each["spec"]["destMigClusterRef"]["name"] = "east"
    east = ours[0] | {
        "metadata": {"name": "east", "namespace": "openshift-migration"},
        "spec": {"isHostCluster": False},
    }
    stage.act(objects=[east, *ours])
    remote = new_plane(crds=(), name="far")
    new_stage(remote).act(objects=[each for each in act["objects"] if each not in ours], events=act["events"][:-1])

    blind = explain("migmigration/mssql-stage", "-A", "--stall-after", "1h")
    assert (blind.returncode, "could not be fully checked" in blind.stdout) == (2, True)
    assert "--remote east=CONTEXT" in blind.stdout
    both = merged_kubeconfig(stage.plane, remote)
    seen = explain("migmigration/mssql-stage", "-A", "--kubeconfig", both, "--remote", "east=far")
    assert seen.returncode == 1
    assert re.search(r"Cause: FailedAttachVolume on Pod \S+ \(destination cluster east\)", seen.stdout)


def test_a_finished_migration_whose_plan_has_been_deleted_is_no_cause_for_alarm(stage, explain):
    act = scenes.load("mtc-rsync-transfer-pod")["acts"][0]
    stage.act(objects=act["objects"][:4])
    succeeded = {"type": "Succeeded", "status": "True", "category": "Advisory", "lastTransitionTime": "$ago(60)"}
    for key in (
        "MigMigration/openshift-migration/mssql-stage",
        "DirectVolumeMigration/openshift-migration/mssql-stage-k4v9q",
    ):
        stage.patch(key, status={"phase": "Completed", "conditions": [succeeded]})
    stage.act(delete=["MigPlan/openshift-migration/mssql", "MigCluster/openshift-migration/host"])
    listed, named = explain("-A"), explain("migmigration/mssql-stage", "-A")
    assert (listed.returncode, "2 idle or finished" in listed.stdout) == (0, True)
    assert (named.returncode, named.stdout.splitlines()[0].endswith("has succeeded")) == (0, True)


def test_its_json_findings_are_the_daemons_lines(stuck_job, explain, run_daemon):
    daemon = run_daemon()
    printed = [daemon.wait_for(eventReason=reason) for reason in ("FailedMount", "FailedAttachVolume")]
    (found,) = json.loads(explain("job/copy", "-n", "shop", "-o", "json").stdout)["operations"]
    clock = dict.fromkeys(["ts", "time", "waitingSeconds"])
    lines = [parse_line(json.dumps(finding).encode()) for finding in found["findings"]]
    assert [line | clock for line in lines] == [line | clock for line in printed]


def test_the_list_has_what_is_active_or_has_just_failed_the_urgent_first_and_a_line_each(stuck_job, explain):
    healthy = [
        k.job("archive", age=30),
        k.pod("Job/shop/archive", k.running(20), "archive-1"),
        k.job("unlabelled", age=30, labelled=False),
    ]
    stuck_job.act(objects=[*healthy, failed_job("again", 60), failed_job("old", 7200), idle_source("nightly")])
    result = explain("-n", "shop")
    rows = result.stdout.splitlines()
    assert result.returncode == 1
    assert [row.split()[:2] for row in rows] == [
        ["stuck", "job/copy"],
        ["failed", "job/again"],
        ["running", "job/archive"],
    ]
    assert rows[0].endswith(', 2 findings  FailedMount: secret "keys" not found')
    assert "job/old -n shop" in explain("-A", "--lookback", "3h").stdout

    sources = explain("replicationsources", "-n", "shop")
    assert (sources.returncode, "in namespace shop; 1 idle or finished" in sources.stdout) == (0, True)
    assert explain().stdout.startswith("No operation is active or has recently failed in namespace default.")


def test_a_job_that_is_named_needs_no_label_and_may_have_failed_long_ago(stage, explain):
    old = failed_job("old", 7 * 86400)
    stage.put(old | {"metadata": {"name": "old", "namespace": "shop"}})
    result = explain("job/old", "-n", "shop")
    assert (result.returncode, result.stdout.splitlines()[0]) == (1, "Job shop/old has failed")
    assert "longer than specified deadline" in result.stdout


def test_an_idle_source_is_checked_for_its_next_sync(stage, explain):
    stage.put(idle_source("nightly"))
    early = explain("replicationsource/nightly", "-n", "shop")
    assert (early.returncode, "No finding yet" in early.stdout) == (0, True)
    assert re.search(r"\? \w+\n +PersistentVolumeClaim shop/data does not exist", early.stdout)

    due = explain("replicationsource/nightly", "-n", "shop", "--patience", "0")
    assert (due.returncode, due.stdout.splitlines()[0]) == (1, "ReplicationSource shop/nightly is misconfigured")

    stage.put(k.claim(storageClassName=None))
    sound = explain("replicationsource/nightly", "-n", "shop", "--patience", "0")
    assert (sound.returncode, sound.stdout.splitlines()[0]) == (0, "ReplicationSource shop/nightly is idle")


def test_a_source_that_can_never_work_says_so_from_its_first_second(stage, explain):
    new = idle_source("new") | {"spec": {"sourcePVC": "data"}}
    del new["status"]
    stage.act(objects=[k.claim(storageClassName=None), new])
    result = explain("replicationsource/new", "-n", "shop")
    assert (result.returncode, "Cause: NoMover" in result.stdout) == (1, True)


def test_of_many_operations_none_is_left_out(stage, explain):
    names = [f"again-{number:02}" for number in range(40)]
    stage.act(objects=[failed_job(name, 60) for name in names])
    assert re.findall(r"failed +job/(\S+) .*specified deadline", explain("-A").stdout) == names


def test_among_many_pods_the_one_in_trouble_comes_first_and_the_healthy_are_counted(stage, explain):
    pods = [k.pod("Job/shop/wide", k.running(20), f"wide-{number:02}") for number in range(20)]
    event = {"object": "Pod/shop/wide-zz", "reason": "FailedMount", "message": "no such secret"}
    stage.act(
        objects=[
            k.job("wide", age=30),
            *pods,
            k.pod("Job/shop/wide", None, "wide-zy"),
            k.pod("Job/shop/wide", None, "wide-zz"),
        ]
    )
    stage.act(events=[event])
    result = explain("job/wide", "-n", "shop")
    assert re.findall(r"── Pod (\S+)", result.stdout) == ["wide-zz", "wide-zy", *(f"wide-0{n}" for n in range(5))]
    assert "and 15 more with no finding" in result.stdout
