"""CloudNativePG's faults that no recording has."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.builders import cnpg
from tests.support.builders import kubernetes as k
from tests.support.builders.backups import DAY, LAST_NIGHT
from tests.support.world import World


def lines_of(*objects, seconds=120, events=(), logs=None, **options):
    world = World(**options)
    world.act({"objects": list(objects), "events": list(events), "logs": logs or {}})
    world.wait(seconds)
    return [line for line in world.lines if line["findingState"] != "ongoing"]


def reasons(lines):
    return [(line["ownerName"], line["eventReason"]) for line in lines]


def operator(labels, replicas):
    meta = {"labels": labels}
    return k.obj("apps/v1", "Deployment", "operator", namespace="cnpg", meta=meta, spec={"replicas": replicas})


def test_failing_archiving_gives_the_command_for_a_log_that_is_not_read():
    (line,) = lines_of(*cnpg.database(unarchived=0), cnpg.backup("running", age=0))
    assert reasons([line]) == [("db", "ContinuousArchivingFailing")]
    assert "kubectl logs -n shop db-1 -c postgres" in line["eventMessage"]


def test_failing_archiving_is_one_finding_through_a_restart_of_the_instance():
    world = World()
    world.act({"objects": cnpg.database(unarchived=300)})
    for phase in ("Waiting for the instances to become active", cnpg.HEALTHY):
        world.act({"objects": [cnpg.cluster(phase) | {"status": {"phase": phase}}]})
        world.wait(40)
    assert [line["findingState"] for line in world.lines] == ["open"]


@pytest.mark.parametrize("annotation", [{"cnpg.io/hibernation": "on"}, {"cnpg.io/fencedInstances": '["db-1"]'}])
def test_a_database_that_was_stopped_on_purpose_is_no_alarm(annotation):
    owner = cnpg.cluster("Waiting for the instances to become active", meta={"annotations": annotation})
    assert lines_of(owner, cnpg.instance(k.running(ready=False)), seconds=DAY) == []


@pytest.mark.parametrize(
    ("spec", "missing"),
    [
        (cnpg.RECOVERY, "Backup shop/monday"),
        ({"plugins": [cnpg.PLUGIN]}, "ObjectStore shop/s3"),
        (
            {
                "bootstrap": {"recovery": {"source": "old"}},
                "externalClusters": [{"name": "old", "plugin": cnpg.PLUGIN}],
            },
            "ObjectStore shop/s3",
        ),
        (
            {"bootstrap": {"recovery": {"volumeSnapshots": {"storage": {"kind": "VolumeSnapshot", "name": "cold"}}}}},
            "VolumeSnapshot shop/cold",
        ),
    ],
)
def test_a_new_cluster_names_what_it_lacks(spec, missing):
    (line,) = lines_of(cnpg.cluster("", primary="", spec=spec))
    assert f"{missing} does not exist" in line["eventMessage"]


def test_a_recovery_from_a_failed_backup():
    source = cnpg.backup("failed", "monday", age=9 * DAY)
    assert reasons(lines_of(cnpg.cluster("", primary="", spec=cnpg.RECOVERY), source)) == [("db", "SourceBackupFailed")]


def test_a_recovery_quotes_postgres_and_no_stack_trace():
    log = (
        '{"level":"info","logger":"postgres","msg":"ERROR: WAL file 00000002.history for server db does not exist"}\n'
        '{"level":"info","msg":"record","record":{"error_severity":"FATAL","message":"recovery ended before target"}}\n'
        '{"level":"error","msg":"restore error","error":"exit status 1","stacktrace":"main.main\\n\\tmain.go:71"}\n'
    )
    objects = cnpg.cluster("Setting up primary", primary="", spec=cnpg.RECOVERY), *cnpg.recovery(k.exited(1))
    lines = lines_of(*objects, logs={"shop/db-1-full-recovery-x7k2p": log}, read_logs=True)
    assert lines[0]["eventMessage"] == "record: recovery ended before target\nrestore error: exit status 1"


def test_the_plugin_is_part_of_the_operator():
    database = cnpg.database(spec={"plugins": [cnpg.PLUGIN]})
    lines = lines_of(*database, cnpg.backup("", age=0, method="plugin"), operator({"app": "barman-cloud"}, 0))
    assert reasons(lines) == [("nightly-1", "OperatorDown")]
    assert "Barman Cloud plugin" in lines[0]["eventMessage"]


def test_a_running_backup_does_not_need_the_operator():
    stopped = operator({"app.kubernetes.io/name": "cloudnative-pg"}, 0)
    assert lines_of(*cnpg.database(), cnpg.backup("running", age=0), stopped, seconds=3600) == []


def test_a_queue_behind_a_backup_that_works_is_no_stall():
    queue = cnpg.backup("running", "b", age=0), cnpg.backup("pending", "a", age=0), cnpg.backup("pending", "c", age=0)
    assert lines_of(*cnpg.database(), *queue, seconds=7200) == []


def test_the_next_time_of_a_cron_that_was_edited_since_is_not_used():
    def lines(generation):
        schedule = cnpg.schedule(period=120, generation=generation)
        return reasons(lines_of(*cnpg.database(), schedule, cnpg.backup("completed")))

    assert (lines(1), lines(2)) == ([("nightly", "Overdue")], [])


def test_a_schedule_whose_backups_were_deleted_goes_by_the_store():
    objects = *cnpg.database(spec={"plugins": [cnpg.PLUGIN]}), cnpg.schedule(method="plugin")
    assert lines_of(*objects, cnpg.object_store(LAST_NIGHT - 60), seconds=3600) == []


RETAINS = {"backup": {"retentionPolicy": "30d"}}
NOT_DELETED = k.event(cnpg.CLUSTER, "RetentionPolicyFailed", "Retention policy failed")


def test_a_failed_retention_policy_stands_until_the_next_backup():
    world = World()
    world.act({"objects": [*cnpg.database(spec=RETAINS), cnpg.backup("completed", age=70, of="")]})
    world.act({"events": [NOT_DELETED]})
    line, *_ = world.wait(7200)
    assert reasons([line]) == [("db", "RetentionPolicyFailed")]
    assert "-c postgres --tail=-1 | grep barman-cloud-backup-delete" in line["eventMessage"]
    assert world.diagnosis("db").findings
    world.act({"objects": [cnpg.backup("completed", "next", age=60, of="")]})
    world.wait(30)
    assert [each["findingState"] for each in world.lines if each["findingState"] != "ongoing"] == ["open", "resolved"]


def test_a_retention_policy_that_fails_with_its_backup_adds_nothing():
    failed = cnpg.backup("failed", age=70, of="", error="exit status 4")
    lines = lines_of(*cnpg.database(spec=RETAINS), failed, events=[NOT_DELETED], seconds=3600)
    assert reasons(lines) == [("nightly-1", "BackupFailed")]


def test_an_overdue_schedule_keeps_its_cause_while_the_run_that_was_held_up_catches_up():
    world = World()
    blocker = cnpg.backup("walArchivingFailing", "old", age=2 * DAY, of="")
    world.act({"objects": [*cnpg.database(), blocker, cnpg.schedule(period=120), cnpg.backup("pending")]})
    world.wait(120)
    world.act({"delete": ["Backup/shop/old"]})
    world.wait(1)
    world.act({"objects": [cnpg.backup("running", age=0)]})
    world.wait(600)
    overdue = [line for line in world.lines if line["eventReason"] == "Overdue"]
    assert {(line["rootCause"], line["causeId"]) for line in overdue} == {(False, world.lines[0]["causeId"])}


def test_a_healthy_cluster_is_in_order_and_has_not_succeeded():
    recording = Path(__file__).parents[2] / "recordings/cnpg/cnpg-healthy-object-store.jsonl.gz"
    command = [sys.executable, "-m", "eventwatch", "explain", "clusters.postgresql.cnpg.io/orders-db", "-n", "orders"]
    said = subprocess.run([*command, "--from", recording], capture_output=True, text=True, check=True).stdout
    assert said.startswith("Cluster orders/orders-db is in order")
    assert "succeeded" not in said
