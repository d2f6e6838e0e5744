"""What the conventions make of a status."""

import random

import pytest

from eventwatch.model.conventions import verdict_of
from eventwatch.model.selectors import parse_selector
from eventwatch.model.vocabulary import moves_data


def conditions(*texts):
    """Each is TYPE=STATUS/REASON/MESSAGE."""
    keys = ("type", "status", "reason", "message")
    return {"conditions": [dict(zip(keys, text.replace("=", "/").split("/"), strict=False)) for text in texts]}


STATES = [
    ("succeeded", {"phase": "Completed"}),
    ("succeeded", {"applicationState": {"state": "SUCCEEDED"}}),
    ("succeeded", conditions("Progressing=False/Finished", "Completed=True/Succeeded", "Scrubbed=True/Succeeded")),
    ("succeeded", {"phase": "Succeeded", "failed": 2, "lastError": "timeout", "lastRun": {"state": "Failed"}}),
    ("ready", {"state": "ready"}),
    ("ready", conditions("Ready=True/Installed", "SpecError=False")),
    ("failed", {"state": "Error"}),
    ("failed", {"overallStatus": "TimedOut"}),
    ("failed", {"state": "Completed", "pass": False}),
    ("failed", conditions("Complete=True/JobFailed")),
    ("failed", conditions("Succeeded=False/TaskRunTimeout")),
    ("failed", conditions("PreBackupPodReady=False/Failed", "Ready=True/Failed")),
    ("partial", {"phase": "PartiallyFailed"}),
    ("partial", {"phase": "completed with errors"}),
    ("partial", {"phase": "Completed"} | conditions("Uploaded=False/UploadFailed")),
    ("error", {"phase": "walArchivingFailing"}),
    ("error", {"phase": "Running", "failure": {"message": "no route"}}),
    ("error", conditions("Ready=True", "Degraded=True")),
    ("error", conditions("Ready=False/SecretNotFound")),
    ("error", conditions("Ready=False/Migrating/Error: checksum mismatch")),
    ("error", {"phase": "Pending"} | conditions("CredentialsAvailable=False/MissingSecret")),
    ("ready", conditions("Ready=True", "Cached=False/CacheExpired")),
    ("waiting", conditions("HookReady=Unknown/Waiting")),
    ("canceled", {"phase": "Cancelled"}),
    ("paused", {"phase": "Suspended"}),
    ("running", {"phase": "Uploading"}),
    ("running", conditions("Ready=True/Ready", "Progressing=True/Started")),
    ("running", {"phase": "Running"} | conditions("Ready=True")),
    ("waiting", {"phase": "Pending"}),
    ("waiting", {"phase": "NotReady"}),
    ("waiting", conditions("Ready=False/Exporting/Waiting for the exporter")),
    ("waiting", {"observedGeneration": 1} | conditions("Ready=True")),
    ("waiting", {}),
    ("unknown", {"code": 7}),
    ("unknown", {"phase": "Installed"}),
    ("unknown", {"phase": "Unknown"}),
    ("unknown", {"phase": "SnapshotCompleted"}),
    ("unknown", {"phase": "Completed", "error": "3 files were skipped"}),
    ("unknown", {"phase": "Succeeded", "stats": {"filesFailed": 3}}),
    ("unknown", {"phase": "Completed", "observedGeneration": 1}),
    ("unknown", {"completionTime": "2026-03-04T12:00:00Z"}),
    ("unknown", conditions("Active=True")),
]


def backup(status):
    return {"kind": "Backup", "metadata": {"generation": 2}, "status": status}


@pytest.mark.parametrize(("state", "status"), STATES, ids=str)
def test_the_state(state, status):
    assert verdict_of(backup(status)).state == state


def test_a_failure_quotes_the_error_and_not_the_phase():
    assert verdict_of(backup({"state": "Error", "error": "bucket is read-only"})).message == "bucket is read-only"
    failed = {"phase": "Failed"} | conditions("Copied=False/CopyFailed/disk is full")
    assert verdict_of(backup(failed)).message == "disk is full"


def test_no_status_is_a_wait_only_for_a_run():
    assert [verdict_of({"kind": kind}).state for kind in ("Restore", "Snapshot", "Widget")] == [
        "waiting",
        "unknown",
        "unknown",
    ]


def test_any_shape_of_status_is_read_and_a_failed_condition_always_wins():
    chance = random.Random(1)
    keys = [
        "phase",
        "state",
        "error",
        "errors",
        "conditions",
        "type",
        "status",
        "message",
        "ready",
        "",
        "9",
        "startTime",
    ]

    def value(depth):
        plain = [None, True, False, 3, 0.5, "", "Completed", "True", "Ready", "2026-03-04T12:00:00Z"]
        if depth == 0 or chance.random() < 0.4:
            return chance.choice(plain)
        items = [value(depth - 1) for _ in range(chance.randrange(4))]
        return items if chance.random() < 0.3 else {chance.choice(keys): item for item in items}

    for _ in range(2000):
        status = value(3)
        assert all(isinstance(part, str) for part in verdict_of(backup(status)))
        if isinstance(status, dict):
            assert verdict_of(backup(status | conditions("Failed=True"))).state in ("failed", "partial")


def test_kinds_that_move_data():
    runs = ["Backup", "PerconaServerMongoDBRestore", "BackupJob", "VMExport"]
    others = ["BackupTarget", "ScheduledBackup", "BackupSchedule", "ReplicationController", "Job", "Report"]
    assert [kind for kind in runs + others if moves_data(kind)] == runs


@pytest.mark.parametrize(
    ("text", "matches"),
    [("", True), ("app=db", True), ("app==db,tier", False), ("app!=db", False), ("!tier", True), ("tier!=a", True),
     ("app in (web, db),example.com/team=", True), ("app notin (db)", False)],
)  # fmt: skip
def test_label_selectors(text, matches):
    assert parse_selector(text).matches({"app": "db", "example.com/team": ""}) is matches


@pytest.mark.parametrize("text", ["=db", "app=db,", "app in db", "a=b=c", "app db"])
def test_a_selector_that_cannot_be_read(text):
    with pytest.raises(ValueError, match="cannot read"):
        parse_selector(text)
