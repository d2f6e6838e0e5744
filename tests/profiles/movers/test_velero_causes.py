"""Velero's causes that are in a log, a restored object, a deletion or a repository."""

import pytest

from eventwatch.model.times import format_time
from tests.support.builders.jobs import pending
from tests.support.builders.kubernetes import ago, manifest, running
from tests.support.builders.velero import BACKUP, UPLOAD, items, mover, velero
from tests.support.lines import only, told
from tests.support.world import START, World, lines_of

RESTORE = "Restore/velero/back"
SERVER = manifest(
    "Pod/velero/server", metadata={"labels": {"deploy": "velero"}}, spec={"nodeName": "node-1"}, status=running(9000)
)


def logged(level, message, keys="backup=velero/nightly", age=100):
    return f'time="{format_time(START - age)}" level={level} msg="{message}" {keys}\n'


def with_log(*objects, log, pod="server", seconds=10, **options):
    world = World(**{"read_logs": True} | options)
    return world.act({"objects": [SERVER, *objects], "logs": {f"velero/{pod}": "".join(log)}}) + world.wait(seconds)


def partial(key=BACKUP, **status):
    return velero(key, "PartiallyFailed", startTimestamp=ago(200), completionTimestamp=ago(5), errors=1, **status)


def test_a_partial_failure_quotes_its_own_errors_each_once():
    refusal = "admission webhook policy.example.com denied the request: privileged containers are not allowed"
    log = [
        logged("error", "from an earlier namesake", "restore=velero/back", age=900),
        logged("error", "of a Backup with the same name", "backup=velero/back"),
        logged("error", f"error restoring web: {refusal}", "restore=velero/back"),
        logged("error", f"Namespace shop, resource restore error: pods/shop/web: {refusal}", "restore=velero/back"),
    ]
    message = only(with_log(partial(RESTORE), log=log))["eventMessage"]
    assert message.splitlines()[1:] == [f"error restoring web: {refusal}"]


def test_only_the_stderr_of_a_hook_that_failed_is_quoted():
    log = [
        logged("info", "stderr: NOTICE: checkpoint done", age=150),
        logged("info", "stderr: pg_dump: no such role"),
        logged("error", "Error executing hook", 'backup=velero/nightly error="exit code 1"'),
    ]
    message = only(with_log(partial(hookStatus={"hooksFailed": 1}), log=log))["eventMessage"]
    assert ("1 failed hook" in message, "no such role" in message, "NOTICE" in message) == (True, True, False)


def test_without_logs_a_partial_failure_gives_the_command_that_shows_them():
    assert "kubectl logs -n velero server" in only(with_log(partial(), log=[], read_logs=False))["eventMessage"]


def test_a_long_backup_reports_an_error_before_it_ends_and_keeps_the_finding():
    world, backup = World(read_logs=True), velero(BACKUP, "InProgress", startTimestamp=ago(200), progress=items(3))
    log = logged("error", "Error backing up item", 'backup=velero/nightly error="no VolumeSnapshotClass"')
    log += logged("error", "cannot delete it yet", "backup=nightly controller=backup-deletion")
    opened = only(world.act({"objects": [SERVER, backup], "logs": {"velero/server": log}}) + world.wait(70))
    failed = only(world.act({"objects": [velero(BACKUP, "PartiallyFailed", errors=1)]}) + world.wait(10))
    assert (failed["findingId"], failed["findingState"]) == (opened["findingId"], "failed")
    assert opened["eventMessage"].endswith("Error backing up item: no VolumeSnapshotClass")


@pytest.mark.parametrize(
    ("then", "expected"),
    [("Backing up item", ["HookRunning"]), ("stdout: ", []), ("Error executing hook", ["PartiallyFailed"])],
)
def test_a_hook_is_running_until_it_has_output_or_an_error(then, expected):
    log = [logged("info", "running exec hook", age=700), logged("error" if "Error" in then else "info", then, age=690)]
    backup = velero(BACKUP, "InProgress", startTimestamp=ago(800), progress=items(3))
    assert [line["eventReason"] for line in with_log(backup, log=log, seconds=70)] == expected


def test_only_an_error_that_repeats_keeps_a_restore_finalizing():
    log = [
        logged("error", "error getting backup store", 'restore=velero/back error="no such secret"', a) for a in (9, -1)
    ]
    restore = velero(RESTORE, "Finalizing", startTimestamp=ago(200))
    assert with_log(restore, log=log[1:], seconds=70) == []
    line = only(with_log(restore, log=log, seconds=70))
    assert (line["eventReason"], line["eventMessage"]) == ("ErrorInLog", "error getting backup store: no such secret")


@pytest.mark.parametrize(("message", "expected"), [("async write error: disk full", ["open ErrorInLog"]), ("odd", [])])
def test_of_kopias_warnings_only_a_lost_write_counts(message, expected):
    log = [logged("warning", message, "sublevel=error")]
    assert told(with_log(*mover(UPLOAD, "InProgress", startTimestamp=ago(200)), log=log, pod="up")) == expected


HOOKS = {"hooks": {"resources": [{"includedNamespaces": ["sh*"], "postHooks": [{"exec": {"command": ["x"]}}]}]}}


@pytest.mark.parametrize(("spec", "namespace", "count"), [(HOOKS, "shop", 1), (HOOKS, "wiki", 0), ({}, "shop", 0)])
def test_a_restore_waits_only_for_the_pods_that_have_a_hook(spec, namespace, count):
    labels = {"labels": {"velero.io/restore-name": "back"}}
    pod = manifest(f"Pod/{namespace}/db", metadata=labels, status=pending("CreateContainerConfigError"))
    assert len(lines_of(velero(RESTORE, "Finalizing", spec, startTimestamp=ago(0)), pod, seconds=100)) == count


@pytest.mark.parametrize(
    ("included", "progress", "count"),
    [(["shop"], {}, 1), (["shop"], items(3), 1), (["wiki"], {}, 0), (["*"], {}, 1), (["*"], items(3), 0)],
)
def test_a_terminating_namespace_holds_up_only_a_restore_into_it(included, progress, count):
    namespace = manifest("Namespace/shop", metadata={"deletionTimestamp": ago(300)})
    restore = velero(RESTORE, "InProgress", {"includedNamespaces": included}, startTimestamp=ago(90), progress=progress)
    assert told(lines_of(restore, namespace)) == ["open NamespaceTerminating"] * count


def request(phase, **status):
    labels = {"labels": {"velero.io/backup-name": "nightly"}}
    return velero("DeleteBackupRequest/velero/delete", phase, None, labels, **status)


def test_a_deletion_is_a_short_phase():
    objects = velero(BACKUP, "Deleting", startTimestamp=ago(90_000)), request("InProgress")
    assert lines_of(*objects, seconds=500) == []
    assert "DeleteBackupRequest delete" in only(lines_of(*objects, seconds=620), eventReason="Stalled")["eventMessage"]
    assert told(lines_of(objects[0], request("Processed", errors=["denied"]))) == ["open DeletionFailed"]


def test_a_failed_maintenance_stands_until_one_succeeds():
    def repository(*results, **status):
        history = [{"result": result, "message": "blob is locked"} for result in results]
        return velero("BackupRepository/velero/shop", "Ready", recentMaintenance=history, **status)

    world = World()
    line = only(world.act({"objects": [repository("Failed", lastMaintenanceTime=ago(4000))]}) + world.wait(10))
    assert (line["eventReason"], "blob is locked" in line["eventMessage"]) == ("MaintenanceFailed", True)
    assert world.act({"objects": [repository("Failed", "Failed")]}) + world.wait(300) == []
    mended = repository("Failed", "Failed", "Succeeded", lastMaintenanceTime=ago(0))
    assert only(world.act({"objects": [mended]}) + world.wait(10))["resolution"] == "recovered"


@pytest.mark.parametrize(("message", "count"), [("invalid repository password", 1), ("re-establish on BSL change", 0)])
def test_a_repository_that_stays_not_ready_is_reported(message, count):
    repository = velero("BackupRepository/velero/shop", "NotReady", message=message)
    assert told(lines_of(repository, seconds=400)) == ["open RepositoryNotReady"] * count


def test_a_queued_backup_names_the_one_ahead():
    world = World()
    world.act({"objects": [velero(BACKUP, "Queued"), velero("Backup/velero/head", "InProgress", progress=items(1))]})
    assert world.diagnosis("nightly").operation.phase.description == "Queued behind Backup head"


@pytest.mark.parametrize(("ended", "count"), [(600, 0), (0, 1)])
def test_a_failure_that_was_synced_from_the_bucket_is_history(ended, count):
    ran = {"annotations": {"velero.io/source-cluster-k8s-gitversion": "v1.34.3"}}
    assert len(lines_of(velero(BACKUP, "Failed", None, ran, completionTimestamp=ago(ended)), seconds=10)) == count


@pytest.mark.parametrize(
    ("status", "age", "asked"), [({}, 60, {"VolumeSnapshot"}), ({}, 90_000, set()), ({"hookStatus": {}}, 60, set())]
)
def test_only_a_recent_restore_of_an_old_velero_has_its_snapshots_watched(status, age, asked):
    world = World()
    world.act({"objects": [velero(RESTORE, "Completed", completionTimestamp=ago(age), **status)]})
    assert world.asked == asked
