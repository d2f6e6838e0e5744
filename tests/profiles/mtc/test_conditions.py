"""What the owners' own status says, traced to the object that causes it."""

import pytest

from eventwatch.profiles.catalog import Catalog
from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change
from tests.support.lines import said

NOT_READY = b.condition("PlanNotReady", message="The referenced `migPlanRef` does not have a `Ready` condition")
UNREACHABLE = b.condition("TestConnectFailed", message="Test connect failed: x509: certificate has expired")


def unstarted(*conditions):
    return b.migration("", *conditions, phase=None)


@pytest.mark.parametrize(
    "type_", ["PlanClosed", "InvalidPlanRef", "HasFinalMigration", "ReconcileFailed", "PlanNotReady"]
)
def test_a_blocking_condition_is_reported_once_though_an_event_echoes_it(type_):
    owner = unstarted(b.condition(type_, message="the controller's words"))
    world = b.start(owner, events=[k.warning(owner, type_, "the controller's words")])
    world.wait(300)
    assert said(world.lines, "eventReason", "eventMessage", "phase") == [(type_, "the controller's words", "Blocked")]


@pytest.mark.parametrize("type_", ["ReconcileFailed", "PlanNotReady"])
def test_a_condition_that_passes_leaves_an_event_but_no_line(type_):
    world = b.start(b.migration("WaitForRefresh"))
    blocked = b.migration("WaitForRefresh", b.condition(type_, age=0))
    change(world, blocked, events=[k.warning(blocked, type_, first=0, last=0)], wait=20)
    change(world, b.migration("WaitForRefresh"), wait=300)
    assert world.lines == []


def test_a_warning_from_someone_else_on_the_migration_is_reported():
    owner = b.migration("Started", age=60)
    assert said(b.start(owner, events=[k.warning(owner, "PolicyViolation")]).lines) == [("PolicyViolation", "move")]


def test_plan_not_ready_is_traced_to_the_plan():
    plan = b.plan(b.condition("NamespaceNotFoundOnSourceCluster", message="[shop]"), b.condition("PvWarn", "Warn"))
    assert said(b.start(plan, unstarted(NOT_READY)).lines) == [("NamespaceNotFoundOnSourceCluster", "plan")]


def test_plan_not_ready_is_traced_to_the_cluster_that_both_sides_name():
    plan = b.plan(b.condition("SourceClusterNotReady"), b.condition("DestinationClusterNotReady"))
    world = b.start(b.cluster("host", UNREACHABLE), plan, unstarted(NOT_READY))
    assert said(world.lines, "eventReason", "objectKind") == [("TestConnectFailed", "MigCluster")]


def test_one_clusters_fault_does_not_hide_that_the_other_is_not_ready():
    faults = b.condition("SourceClusterNotReady"), b.condition("DestinationClusterNotReady")
    world = b.start(b.cluster("old", UNREACHABLE), b.plan(*faults, srcMigClusterRef=b.ref("old")), unstarted(NOT_READY))
    assert set(said(world.lines)) == {("TestConnectFailed", "old"), ("DestinationClusterNotReady", "plan")}


def test_a_cluster_that_blocks_both_owners_is_reported_by_one():
    echo = b.condition("SourceClusterNotReady")
    waiting = b.migration("WaitForDirectVolumeMigrationToComplete", NOT_READY)
    world = b.start(b.cluster("host", UNREACHABLE), b.plan(echo), waiting, b.dvm("CreateRsyncConfig", echo))
    world.wait(300)
    assert said(world.lines, "ownerName", "eventReason") == [("move-dvm", "TestConnectFailed")]


@pytest.mark.parametrize("late", ["MigCluster", "MigPlan", "DirectVolumeMigration"])
def test_a_lagging_watch_does_not_make_an_echo_speak_first(late):
    world = b.start(b.dvm("CreateRsyncConfig"))
    echo = b.condition("SourceClusterNotReady", age=0)
    waiting = b.migration("WaitForDirectVolumeMigrationToComplete", b.condition("PlanNotReady", age=0))
    down = b.cluster("host", b.condition("TestConnectFailed", age=0))
    change(world, down, b.plan(echo), waiting, b.dvm("CreateRsyncConfig", echo), lags={late: 3}, wait=300)
    assert said(world.lines, "ownerName", "eventReason") == [("move-dvm", "TestConnectFailed")]


def test_faults_of_a_plan_or_cluster_that_block_nothing_are_ignored():
    world = b.start(b.cluster("host", UNREACHABLE), b.plan(b.condition("PvLimit")), b.dvm("Prepare"))
    assert world.lines + world.wait(300) == []


@pytest.mark.parametrize(
    ("objects", "reason"),
    [
        ([unstarted() | {"spec": {"migPlanRef": b.ref("typo")}}], "MigPlanNotFound"),
        ([b.plan(srcMigClusterRef=b.ref("typo"))], "MigClusterNotFound"),
        ([b.dvm("", spec={"destMigClusterRef": b.ref("typo")})], "MigClusterNotFound"),
        ([b.hook()[1], b.migration("PreBackupHooks")], "MigHookNotFound"),
        # The controller has noticed, so the check has nothing to add.
        ([unstarted(b.condition("InvalidPlanRef")) | {"spec": {"migPlanRef": b.ref("typo")}}], "InvalidPlanRef"),
        (
            [b.dvm("", b.condition("InvalidSourceClusterRef"), spec={"srcMigClusterRef": b.ref("typo")})],
            "InvalidSourceClusterRef",
        ),
    ],
)
def test_a_wrong_reference_is_reported_once(objects, reason):
    world = b.start(*objects)
    world.wait(300)
    assert said(world.lines, "eventReason") == [(reason,)]


def test_a_finished_migration_does_not_need_its_plan():
    world = b.start(b.migration("Completed") | {"spec": {"migPlanRef": b.ref("deleted")}}, check_idle=True)
    assert world.diagnosis("move").checks == []


@pytest.mark.parametrize(
    ("type_", "category"),
    [
        ("PodsNotFoundOnSourceCluster", "Critical"),
        ("InvalidPVCs", "Critical"),
        ("SourceToDestinationNetworkError", "Critical"),
        ("ReconcileFailed", "Critical"),
        ("FailedCreatingRsyncPods", "Warn"),
        ("FailedDeletingRsyncPods", "Warn"),
    ],
)
def test_a_volume_migration_reports_its_own_condition(type_, category):
    world = b.start(b.dvm("RunRsyncOperations", b.condition(type_, category, "its words"), age=900))
    world.wait(300)
    assert said(world.lines) == [(type_, "move-dvm")]
    assert world.lines[0]["eventMessage"].startswith("its words")


@pytest.mark.parametrize("type_", ["ResticErrors", "VeleroFinalRestorePartiallyFailed", "UnhealthyNamespaces"])
def test_failed_work_is_reported_at_once_and_again_as_the_cause_of_a_partial_end(type_):
    partly = b.condition(type_, "Warn", "partially failed")
    world = b.start(b.migration("DeleteRegistries", partly))
    change(world, b.migration("Completed", partly, b.condition("SucceededWithWarnings", "Advisory", age=0)))
    assert said(world.lines, "eventReason", "findingState", "outcome") == [
        (type_, "open", None),
        (type_, "failed", "partial"),
    ]


def test_harmless_warn_conditions_are_ignored():
    owner = b.migration("DeleteRegistries", b.condition("StageNoOp", "Warn"), age=60)
    non_root = b.dvm("Prepare", b.condition("RsyncServerPodsRunningAsNonRoot", "Warn"))
    world = b.start(owner, non_root, events=[k.warning(owner, "StageNoOp")])
    assert world.lines + world.wait(300) == []


def test_an_image_migrations_error_speaks_for_the_migrations_warning():
    world = b.start(b.migration("WaitForDirectImageMigrationToComplete"), b.images(phase="WaitingForStreams"))
    change(world, b.images(phase="Completed", errors=["push denied"]))
    change(world, b.migration("DeleteRegistries", b.condition("DirectImageMigrationFailed", "Warn", age=0)))
    assert said(world.lines, "eventReason", "eventMessage") == [("ImageMigrationError", "push denied")]


def test_a_blocked_image_migration_is_reported():
    blocked = b.images(conditions=[b.condition("MissingSourceClusterRegistryPath")])
    world = b.start(b.migration("WaitForDirectImageMigrationToComplete"), blocked)
    assert said(world.lines) == [("MissingSourceClusterRegistryPath", "move-dim")]


@pytest.mark.parametrize(
    ("step", "kind", "mark", "other"),
    [
        ("InitialBackupCreated", "Backup", "initial-backup", "stage-backup"),
        ("StageBackupCreated", "Backup", "stage-backup", "initial-backup"),
        ("StageRestoreCreated", "Restore", "stage-restore", "final-restore"),
        ("FinalRestoreCreated", "Restore", "final-restore", "stage-restore"),
    ],
)
@pytest.mark.parametrize("status", [{"failureReason": "no bucket"}, {"validationErrors": ["no bucket"]}])
def test_veleros_reason_stands_in_for_the_error_that_only_points_at_it(step, kind, mark, other, status):
    failed = b.migration("Completed", b.failure(step), errors=[f"{kind} failed."])
    world = b.start(failed, b.velero(kind, mark, **status), b.velero(kind, other, failureReason="of another step"))
    assert set(said(world.lines, "findingState", "objectName", "eventMessage", "phase")) == {
        ("failed", mark, "no bucket", step),
    }


@pytest.mark.parametrize(("age", "lines"), [(600, 2), (7200, 0)])
def test_at_start_up_each_error_of_a_recent_failure_is_printed(age, lines):
    world = b.start(b.migration("Completed", b.failure("CreateRegistries", age), errors=["first", "second"]))
    world.wait(b.HOURS)
    assert said(world.lines, "findingState", "eventReason") == [("failed", "MigrationError")] * lines


def test_a_backup_that_is_an_owner_of_its_own_states_the_cause_and_the_migration_follows_from_it():
    failed = b.migration("Completed", b.failure("InitialBackupCreated"), errors=["Backup failed."])
    backup = b.velero("Backup", "initial-backup", phase="Failed", failureReason="no bucket")
    world = b.start(failed, backup, catalog=Catalog())
    assert sorted(said(world.lines, "ownerName", "rootCause")) == [("initial-backup", True), ("move", False)]
    assert all("no bucket" in line["eventMessage"] for line in world.lines)
    assert len({line["causeId"] for line in world.lines}) == 1


def test_a_failed_hook_gives_its_pods_error_at_start_up():
    failed = b.migration("Completed", b.failure("PreBackupHooks", 60), errors=["Hook job hook failed."])
    job = b.hook_job(failed=1, conditions=[{"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded"}])
    attempt = b.pod("shop/hook-a", phase="Failed", code=2, message="no such playbook", owner="Job/shop/hook")
    lines = b.start(*b.hook(), failed, job, attempt).lines
    assert said(lines, "eventReason") == [("ContainerFailed",), ("BackoffLimitExceeded",)]
    assert "no such playbook" in lines[0]["eventMessage"]


def test_a_refused_spec_gives_the_failed_conditions_message():
    refused = b.condition("Failed", message="Stage migrations are not supported here", reason="NotSupported")
    assert said(b.start(b.migration("Completed", refused)).lines, "eventMessage", "phase") == [
        (refused["message"], "Completed")
    ]


def test_a_migration_fails_of_the_error_of_its_volume_migration():
    world = b.start(b.dvm("CreateDestinationPVCs"))
    volumes = b.dvm("Completed", b.failure("CreateDestinationPVCs", category="Critical"), errors=["exceeded quota"])
    failure = b.failure("WaitForDirectVolumeMigrationToComplete")
    lines = change(world, volumes, b.migration("Completed", failure, errors=["DVM failed: exceeded quota"]))
    assert dict(said(lines, "ownerName", "eventMessage")) == {
        "move-dvm": "exceeded quota",
        "move": "DirectVolumeMigration move-dvm has failed. "
        "MigrationError on DirectVolumeMigration openshift-migration/move-dvm: exceeded quota",
    }


def test_the_cause_outlives_the_stage_pod_that_mtc_deletes():
    world = b.start(b.migration("StagePodsCreated"), b.pod("shop/stage", b.STAGE, "Pending"))
    change(world, b.pod("shop/stage", b.STAGE, "Failed", code=1, message="exec format error"), wait=1)
    change(world, delete=["Pod/shop/stage"], wait=1)
    lines = change(world, b.migration("Completed", b.failure("StagePodsCreated"), errors=["stage pods failed"]))
    assert set(said(lines, "findingState", "objectName")) == {("failed", "stage"), ("failed", "move")}
    assert "exec format error" in lines[0]["eventMessage"]


def test_canceling_moves_on_from_an_open_finding():
    stage = b.pod("shop/stage", b.STAGE, "Pending", age=120)
    world = b.start(b.migration("StagePodsCreated"), stage, events=[k.warning(stage)])
    lines = change(world, b.migration("Completed", b.condition("Canceled", "Advisory")))
    assert said(lines, "resolution") == [("movedOn",)]


def test_credentials_in_an_error_are_masked():
    error = "cannot reach https://admin:hunter2@s3.example.com/bucket"
    [line] = b.start(b.migration("Completed", b.failure("EnsureStageBackup"), errors=[error])).lines
    assert line["eventMessage"] == "cannot reach https://admin:***@s3.example.com/bucket"


@pytest.mark.parametrize("kind", ["MigMigration", "DirectVolumeMigration"])
def test_an_owner_with_no_spec_and_no_status_stalls(kind):
    world = b.start(b.migration("Completed"), b.make(kind, "bare"))
    assert said(world.wait(610)) == [("Stalled", "bare")]
