"""Outcomes, and causes that lie outside the owner: its storage, the migration ahead of it, MTC's controller."""

import pytest

from eventwatch.profiles.catalog import Catalog
from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change
from tests.support.lines import only, said

SUCCEEDED, WARNED, CANCELED = (
    b.condition(type_, "Advisory", age=5) for type_ in ("Succeeded", "SucceededWithWarnings", "Canceled")
)
RESTIC = b.condition("ResticErrors", "Warn", "errors in 3 volume restores")
OOM_KILLED = {"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": k.ago(100)}}


@pytest.mark.parametrize(
    ("conditions", "outcome"),
    [
        ([SUCCEEDED], "succeeded"),
        ([WARNED, b.condition("StageNoOp", "Warn")], "succeeded"),
        ([WARNED, RESTIC], "partial"),
        ([WARNED], "partial"),
        ([CANCELED, RESTIC], "canceled"),
        ([b.failure("FinalRestoreCreated"), RESTIC], "failed"),
    ],
)
def test_the_outcome(conditions, outcome):
    world = b.start(b.migration("Completed", *conditions))
    assert world.diagnosis("move").operation.outcome == outcome
    assert bool(world.lines) == (outcome in ("partial", "failed"))


def test_a_migration_that_mtc_calls_a_success_is_partial_if_rsync_gave_up_on_a_claim():
    operations = [b.operation(20, "logs", failed=True), b.operation(succeeded=True)]
    world = b.start(b.migration("Completed", SUCCEEDED), b.dvm("Completed", SUCCEEDED, rsyncOperations=operations))
    assert sorted(said(world.lines, "ownerName", "outcome")) == [("move", "partial"), ("move-dvm", "partial")]
    assert "given up on claim logs" in only(world.lines, ownerName="move")["eventMessage"]


def test_a_volume_migration_that_failed_long_before_the_end_still_gives_the_cause():
    volumes = b.dvm("Completed", b.failure("CreateDestinationPVCs", b.HOURS), errors=["exceeded quota"])
    ended = b.migration("Completed", WARNED, b.condition("DirectVolumeMigrationFailed", "Warn", age=b.HOURS))
    assert "exceeded quota" in only(b.start(ended, volumes).lines, ownerName="move")["eventMessage"]


def test_a_partly_failed_restore_gives_its_own_reason():
    ended = b.migration("Completed", WARNED, b.condition("VeleroFinalRestorePartiallyFailed", "Warn", "Partly."))
    restore = b.velero("Restore", "final-restore", phase="PartiallyFailed", failureReason="webhook denied")
    assert "webhook denied" in only(b.start(ended, restore, catalog=Catalog()).lines, ownerName="move")["eventMessage"]


def test_work_that_failed_earlier_does_not_hide_a_hang():
    world = b.start(b.migration("EnsureQuiesced", RESTIC, age=900), b.workload_pod("shop/web", age=9000))
    assert said(world.lines, "eventReason", "rootCause") == [("Stalled", True), ("ResticErrors", True)]


def storage_fault(age, message="AccessDenied"):
    fault = b.condition("BSProviderTestFailed", message=message, age=age)
    return b.make("MigStorage", "bucket", status={"conditions": [fault]})


def without_storage(age, *names):
    plan = b.plan(b.condition("StorageNotReady", age=age), migStorageRef=b.ref("bucket"))
    return [plan, *(b.migration("", b.condition("PlanNotReady", age=age), name=name, phase=None) for name in names)]


def test_storage_not_ready_is_traced_to_the_storage_which_is_one_cause_for_all():
    lines = b.start(storage_fault(600), *without_storage(600, "move", "other")).lines
    assert said(lines, "eventReason", "objectKind", "rootCause") == [("BSProviderTestFailed", "MigStorage", True)] * 2
    assert lines[0]["causeId"] == lines[1]["causeId"]


def test_the_plan_speaks_if_the_storage_does_not():
    assert said(b.start(*without_storage(600, "move")).lines) == [("StorageNotReady", "plan")]


def test_a_storage_test_waits_out_patience_however_often_its_message_changes():
    world = b.start(storage_fault(0), *without_storage(0, "move"))
    for request in range(5):
        change(world, storage_fault(0, f"AccessDenied, request id: {request}"))
    assert world.lines == []
    assert said(change(world, storage_fault(0), wait=15)) == [("BSProviderTestFailed", "bucket")]


POSTPONED = b.migration("", b.condition("Postponed", age=9000), name="next", phase=None)


def test_a_postponed_migration_has_the_cause_of_the_one_ahead():
    stage = b.pod("shop/stage", b.STAGE, "Pending", age=300)
    lines = b.start(b.migration("StagePodsCreated", age=300), stage, POSTPONED, events=[k.warning(stage)]).lines
    assert sorted(said(lines, "ownerName", "rootCause")) == [("move", True), ("next", False)]
    assert lines[0]["causeId"] == lines[1]["causeId"]


def test_a_postponed_migration_whose_turn_has_only_just_come_is_no_stall():
    assert b.start(b.migration("Completed", SUCCEEDED), POSTPONED).lines == []


@pytest.mark.parametrize("owner", [b.migration("Started", age=700), b.dvm("Prepare", age=700)], ids=["move", "dvm"])
def test_a_controller_that_runs_out_of_memory_is_the_cause_of_a_stall(owner):
    lines = b.start(owner, b.controller(k.running(90, lastState=OOM_KILLED))).lines
    assert said(lines, "eventReason", "rootCause") == [("OperatorRestarted", True), ("Stalled", False)]


def test_a_controller_that_is_scaled_to_zero_is_named():
    deployment = b.make("Deployment", "migration-controller", api="apps/v1", spec={"replicas": 0})
    assert said(b.start(b.migration("Started", age=700), deployment).lines)[0] == (
        "OperatorDown",
        "migration-controller",
    )


def test_a_velero_server_that_died_during_the_backup_is_why_it_failed():
    failed = b.migration("Completed", b.failure("InitialBackupCreated", 60), errors=["Backup: a/b failed."])
    failed["status"]["startTimestamp"] = k.ago(900)
    server = b.pod("velero-a", {"component": "velero"}) | {"status": k.running(90, lastState=OOM_KILLED)}
    assert said(b.start(failed, server).lines) == [("OperatorRestarted", "velero-a")]


def test_mtcs_own_warning_speaks_for_a_cluster_that_cannot_be_seen():
    pending = b.condition("RsyncClientPodsPending", "Warn", "Rsync Client Pods [shop/a] are stuck in Pending")
    owner = b.dvm("RunRsyncOperations", pending, age=1500, spec={"srcMigClusterRef": b.ref("old")})
    assert said(b.start(b.cluster("old", host=False), owner).lines) == [("RsyncClientPodsPending", "move-dvm")]


@pytest.mark.parametrize(("read_logs", "words"), [(True, "panic: nil map"), (False, "kubectl logs")])
def test_a_controller_that_keeps_crashing_is_quoted(read_logs, words):
    crashed = b.controller(k.exited(2, age=100) | {"phase": "Running"})
    logs = {f"{b.HOME}/{crashed['metadata']['name']}": "panic: nil map\n\ngoroutine 1 [running]:\n"}
    world = b.start(b.migration("Started", age=100), crashed, logs=logs, read_logs=read_logs)
    assert words in only(world.lines, eventReason="OperatorRestarted")["eventMessage"]


def test_a_restart_follows_from_the_panic_that_the_controller_has_logged_about_this_migration():
    crashed, error = b.controller(k.exited(2, age=100) | {"phase": "Running"}), "runtime error: index out of range"
    keys = '"controller":"migmigration-controller","name":"move"'
    observed = f'{{"level":"info","ts":"$ago(101)","msg":"Observed a panic in reconciler: {error}",{keys}}}'
    logs = {f"{b.HOME}/{crashed['metadata']['name']}": f"{observed}\npanic: {error} [recovered]\n"}
    world = b.start(b.migration("Started", age=110, startTimestamp="$ago(110)"), crashed, logs=logs, read_logs=True)
    assert said(world.lines, "eventReason", "rootCause") == [("ControllerPanic", True), ("OperatorRestarted", False)]


def test_a_failed_hook_whose_pod_is_gone_has_one_cause():
    failed = b.migration("Completed", b.failure("PreBackupHooks", 60), errors=["Hook job hook failed."])
    job = b.hook_job(failed=1, conditions=[{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}])
    assert said(b.start(*b.hook(), failed, job).lines) == [("BackoffLimitExceeded", "hook")]
