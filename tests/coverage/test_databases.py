"""The claims that CloudNativePG and K8up protect."""

from pathlib import Path

import pytest

from eventwatch.coverage.ask import ask_files
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain.files import read
from tests.support.builders import cnpg, k8up
from tests.support.builders import kubernetes as k
from tests.support.builders.backups import DAY, LAST_NIGHT, claim, made
from tests.support.builders.kubernetes import ago
from tests.support.world import catalog

NIGHT = [cnpg.schedule(), cnpg.backup("completed")]
BY_SNAPSHOT = cnpg.backup("completed", method="volumeSnapshot")
SNAPSHOT = k.taken("nightly-1", "db-1", meta=made(LAST_NIGHT, labels={"cnpg.io/backupName": "nightly-1"}))
BY_PLUGIN = [cnpg.database(spec={"plugins": [cnpg.PLUGIN]}), cnpg.schedule(method="plugin")]
CNPG = {
    "a backup": ("ok", "", cnpg.database(), NIGHT),
    "no backup": ("unprotected", "", cnpg.database()),
    "archiving fails": ("failing", "WAL archiving fails", cnpg.database(unarchived=900), NIGHT),
    "a failure": ("failing", "hibernated", cnpg.database(), cnpg.schedule(), cnpg.backup("failed", error="hibernated")),
    "overdue": (
        "stale",
        "not begun",
        cnpg.database(),
        cnpg.schedule(last=3 * DAY),
        cnpg.backup("completed", age=3 * DAY),
    ),
    "snapshots": ("ok", "", cnpg.database(), BY_SNAPSHOT, SNAPSHOT),
    "snapshots that were deleted": ("unverified", "deleted", cnpg.database(), BY_SNAPSHOT),
    "a Backup that only the store shows": ("ok", "", BY_PLUGIN, cnpg.object_store(LAST_NIGHT - 60)),
    "a run that left nothing": ("failing", "not succeed", BY_PLUGIN, cnpg.object_store(LAST_NIGHT + DAY)),
}


def backup(status=None, **spec):
    return [k8up.schedule(**spec), k8up.run("Backup", status or k8up.ended(), scheduled=True, **spec)]


def snapshot(age):
    return k.obj(k8up.VERSION, "Snapshot", "2e04802a", spec={"date": ago(age), "paths": ["/data/data"]})


DONE, OTHER = k8up.work("Backup", k.exited(0)), k8up.work("Backup", k.exited(0), ["other"], number=1)
ONE_OF_TWO = backup(k8up.ended(1, 1))
DUMP_FAILED = k8up.work("Backup", k.exited(1), [], number="prebackup")


def application(**annotations):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return k.pod(None, k.running(DAY), "app", volumes=volumes, meta={"annotations": annotations})


DUMPED = application(**{"k8up.io/backupcommand": "pg_dumpall"})
K8UP = {
    "its pod's backup command failed": ("failing", "", claim(), ONE_OF_TWO, DONE, DUMP_FAILED, DUMPED),
    "another pod's backup command failed": ("ok", "", claim(), ONE_OF_TWO, DONE, DUMP_FAILED, application()),
    "a backup": ("ok", "", claim(), backup(), DONE),
    "its Job failed": ("failing", "", claim(), ONE_OF_TWO, k8up.work("Backup", k.exited(1)), OTHER),
    "another Job failed": ("ok", "", claim(), ONE_OF_TWO, DONE, k8up.work("Backup", k.exited(1), ["other"], number=1)),
    "no Job mounted it": ("unprotected", "No Job", claim(), backup(), OTHER),
    "nothing to back up": ("unprotected", "No Job", claim(), backup(k8up.ended(message="nothing to backup"))),
    "opted out": ("unprotected", "=false", claim(annotations={"k8up.io/backup": "false"}), backup(), OTHER),
    "not selected": ("unprotected", "labelSelectors", claim(), backup(labelSelectors=[{"matchLabels": {"a": "b"}}])),
    "ReadWriteOncePod": ("unprotected", "=true", claim(spec={"accessModes": ["ReadWriteOncePod"]}), backup()),
    "made since": ("pending", "", claim(age=600), backup(), OTHER),
    "its Job is gone": ("unverified", "Snapshot", claim(), backup(), snapshot(DAY)),
    "its Snapshot is there": ("ok", "", claim(), backup(), snapshot(LAST_NIGHT - 30)),
    "only a Restore": (
        "unprotected",
        "",
        claim(),
        k8up.run("Restore", k8up.ended()),
        k8up.work("Restore", k.exited(0)),
    ),
}


@pytest.mark.parametrize(
    ("path", "case"),
    [
        *(pytest.param("shop/db-1", case, id=f"cnpg: {name}") for name, case in CNPG.items()),
        *(pytest.param("shop/data", case, id=f"k8up: {name}") for name, case in K8UP.items()),
    ],
)
def test_the_state(path, case, rows):
    state, why, *objects = case
    row = rows(*objects)[path]
    assert (row.state, why in row.why) == (state, True), row.why


def test_a_success_that_skipped_files_has_failed_for_their_claim():
    recording = Path(__file__).parents[1] / "recordings/k8up/k8up-unreadable-files.jsonl.gz"
    (row,) = ask_files(None, read([str(recording)], None, catalog()), Settings(catalog(), read_logs=True)).rows
    assert (row.state, "/data/vault-data/settings.db" in row.why) == ("failing", True)
