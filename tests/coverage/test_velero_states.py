"""What Velero's runs make of a claim."""
# ruff: noqa: E501

import pytest

from eventwatch.model.objects import Kind
from tests.support.builders import kubernetes as k
from tests.support.builders.backups import (
    DAY,
    FILES,
    LAST_NIGHT,
    MOVE,
    backup,
    claim,
    night,
    pod_volume,
    schedule,
    upload,
    user,
)
from tests.support.builders.kubernetes import ago
from tests.support.world import START

ONE_SNAPSHOT = {"csiVolumeSnapshotsAttempted": 1, "csiVolumeSnapshotsCompleted": 1}
NO_SPACE = {"message": "data path backup failed: no space left on device"}
RUN, FILE_RUN = backup(), backup(FILES)
ENDED = backup(phase="PartiallyFailed", errors=1)
UNDER_WAY = backup(phase="WaitingForPluginOperations", age=3 * 3600)


def snapshot(**status):
    return k.snapshot("velero-data", meta={"labels": {"velero.io/backup-name": "nightly-0"}}, **status)


CASES = {
    "a data mover": ("ok", "", schedule(), night()),
    "a pod volume": ("ok", "", user(), schedule(FILES), FILE_RUN, pod_volume(FILE_RUN)),
    "a pod volume that names no claim": ("ok", "", user(), schedule(FILES), FILE_RUN, pod_volume(FILE_RUN, named=False)),
    "the server's default for files": ("ok", "", user(), schedule({"snapshotVolumes": False}), FILE_RUN, pod_volume(FILE_RUN)),
    "a counted CSI snapshot": ("ok", "", schedule({}), backup({}, **ONE_SNAPSHOT)),
    "a CSI snapshot that is kept": ("ok", "", schedule({}), backup({}), snapshot(readyToUse=True)),
    "a failure made good": ("ok", "", schedule(), night(1, "Failed"), night()),
    "a backup made by hand": ("ok", "No schedule repeats", night(of=None)),
    "a failure made good by hand": ("ok", "no space", schedule(last=DAY), night(1, "Failed", **NO_SPACE), night(of=None)),
    "just paused": ("ok", "paused", schedule(paused=True), night()),
    "one of two schedules is paused": ("ok", "paused", schedule(), night(), schedule(name="old", paused=True), night(9, of="old")),
    "a failed upload": ("failing", "no space left", schedule(), night(1), night(0, "Failed", **NO_SPACE)),
    "a canceled upload": ("failing", "", schedule(), night(1), night(0, "Canceled")),
    "a ready snapshot whose upload failed": ("failing", "no space", schedule(), night(0, "Failed", **NO_SPACE), snapshot(readyToUse=True)),
    "errors and no upload": ("failing", "1 error", schedule(), night(1), ENDED),
    "a snapshot that was not completed": ("failing", "", schedule({}), backup({}, "PartiallyFailed", errors=2, csiVolumeSnapshotsAttempted=1)),
    "an invalid run": ("failing", "unavailable", schedule(), night(1), backup(phase="FailedValidation", validationErrors=["unavailable"])),
    "a failed Backup cannot be restored": ("failing", "restarted", schedule(), backup(phase="Failed", failureReason="restarted"), upload(RUN)),
    "an upload of the run under way has failed": ("failing", "no space", schedule(), night(1), UNDER_WAY, upload(UNDER_WAY, phase="Failed", **NO_SPACE)),
    "the run under way is stuck on it": ("failing", "is stuck", schedule(), night(1), UNDER_WAY, upload(UNDER_WAY, phase="Accepted")),
    "overdue": ("stale", "has not begun", schedule(last=3 * DAY + LAST_NIGHT), night(3)),
    "overdue beside a backup made by hand": ("stale", "has not begun", schedule(last=3 * DAY + LAST_NIGHT), night(3), night(1, of=None)),
    "paused for days": ("stale", "is paused", schedule(last=3 * DAY, paused=True), night(3)),
    "an invalid schedule": ("stale", "bad cron", schedule(phase="FailedValidation") | {"status": {"phase": "FailedValidation", "validationErrors": ["bad cron"]}}),
    "expired and deleted": ("stale", "expired", schedule()),
    "expired and being deleted": ("stale", "expired", schedule(), backup(phase="Deleting"), upload(RUN)),
    "past its expiration": ("stale", "expired", schedule(), backup(expiration=ago(60)), upload(RUN)),
    "past its ttl": ("stale", "expired", night(9, of=None, spec=MOVE | {"ttl": "72h0m0s"})),
    "the last run left it out": ("stale", "did not take it", schedule(), night(1), backup({"includedNamespaces": ["x"]})),
    "an empty volume": ("unverified", "volume was empty", schedule(), night(message="volume was empty so no data was upload")),
    "a provider's snapshot": ("unverified", "provider", schedule({}), backup({}, volumeSnapshotsCompleted=1)),
    "no upload": ("unverified", "no DataUpload", schedule(), night(1), RUN),
    "nothing was counted": ("unverified", "no snapshot", schedule({}), backup({})),
    "too few snapshots": ("unverified", "count", claim("shop/more"), schedule({}), backup({}, **ONE_SNAPSHOT)),
    "a policy": ("unverified", "policy skip-nfs", backup({"resourcePolicy": {"name": "skip-nfs"}}, of=None)),
    "its namesake's upload": ("unverified", "", schedule(), RUN, upload(RUN, labels={"velero.io/pvc-uid": "another"})),
    "the first run is under way": ("pending", "under way", schedule(last=30), backup(phase="InProgress", age=30)),
    "dropped from the schedule": ("unprotected", "", schedule({"includedNamespaces": ["x"]}), night(1)),
    "its pod has gone": ("unprotected", "manifests", schedule(FILES), backup(FILES, days=1), pod_volume(backup(FILES, days=1)), FILE_RUN),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_state(row, case):
    state, why, *objects = CASES[case]
    found = row(claim(), *objects)
    assert found.state == state, found.why
    assert why in found.why


def test_another_claims_failure_does_not_count_however_long_it_lasts(rows):
    runs = [backup(phase="PartiallyFailed", days=days, errors=1) for days in range(4)]
    uploads = [[upload(run), upload(run, "wiki/data", "Failed", **NO_SPACE)] for run in runs]
    found = rows(claim(), claim("wiki/data"), claim("shop/nfs", csi=False), schedule(), runs, uploads)
    assert {name: row.state for name, row in found.items()} == {
        "shop/data": "ok",
        "shop/nfs": "unverified",
        "wiki/data": "failing",
    }
    assert [each.result for each in found["shop/data"].runs] == ["copied"] * 4
    assert found["wiki/data"].last_success is None


def test_a_run_that_is_stuck_on_another_claim_does_not_count(rows):
    stuck = upload(UNDER_WAY, "wiki/data", "Accepted")
    found = rows(claim(), claim("wiki/data"), schedule(), night(1), UNDER_WAY, upload(UNDER_WAY), stuck)
    assert (found["shop/data"].state, found["wiki/data"].state) == ("ok", "failing")


def test_each_claim_gets_its_own_cause(rows):
    run = backup(phase="PartiallyFailed", errors=2)
    uploads = upload(run, phase="Failed", **NO_SPACE), upload(run, "wiki/data", "Failed", message="no repository")
    found = rows(claim(), claim("wiki/data"), schedule(), run, *uploads)
    assert "no space" in found["shop/data"].why and "repository" not in found["shop/data"].why
    assert "repository" in found["wiki/data"].why and "no space" not in found["wiki/data"].why


def test_a_claim_made_after_the_last_run_is_pending_whatever_its_namesake_had(row):
    found = row(claim(age=3600), schedule(), night(1), night())
    assert (found.state, found.last_success) == ("pending", None)


def test_the_last_success_is_found_behind_many_failures(row):
    found = row(claim(), schedule(), [night(days, "Failed") for days in range(9)], night(9))
    assert found.last_success == pytest.approx(START - 9 * DAY - LAST_NIGHT + 60, abs=1)
    assert [each.result for each in found.runs] == ["failed"] * 7


def test_the_maximum_age_is_the_claims_own(row):
    assert row(claim(), schedule(), night(), max_age=6 * 3600).state == "ok"
    assert row(claim(), schedule(), night(), max_age=3600).state == "stale"
    assert row(claim(), night(2, of=None), max_age=DAY).state == "stale"


def test_a_count_of_snapshots_is_held_against_the_claims_of_namespaces_that_were_not_asked_about(row):
    objects = claim(), claim("wiki/data"), schedule({}), backup({}, **ONE_SNAPSHOT)
    assert row(*objects, namespaces=("shop",)).state == "unverified"


@pytest.mark.parametrize("kind", ["Schedule", "Backup", "DataUpload"])
def test_what_cannot_be_read_gives_unknown(report, kind):
    found = report(claim(), schedule(), night(), unreadable=[kind])
    assert ([row.state for row in found.rows], found.exit_code()) == (["unknown"], 2)


def test_without_pods_there_is_no_telling_what_file_system_backup_takes(row):
    assert row(claim(), user(), schedule(FILES, last=None, age=60), unreadable=["Pod"]).state == "unknown"
    assert row(claim(), user(), schedule(FILES), FILE_RUN, pod_volume(FILE_RUN), unreadable=["Pod"]).state == "ok"


def test_a_tool_with_no_profile_may_cover_what_nothing_else_does(rows):
    objects = claim(), claim("wiki/data"), night(of=None, spec=MOVE | {"includedNamespaces": ["shop"]})
    found = rows(*objects, served=[Kind("longhorn.io/v1beta2", "Backup"), Kind("velero.io/v1", "Backup")])
    assert (found["shop/data"].state, found["wiki/data"].state) == ("ok", "unknown")
    assert found["wiki/data"].why.endswith(": longhorn.io.")
    assert rows(*objects, served=[Kind("velero.io/v1", "BackupRepository")])["wiki/data"].state == "unprotected"
