"""VolSync, CronJobs, exemptions, and two tools on one claim."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import volsync
from tests.support.builders.backups import DAY, LAST_NIGHT, backup, claim, made, night, schedule
from tests.support.builders.kubernetes import ago

NIGHTLY = {"trigger": {"schedule": "0 3 * * *"}}
SYNCED = volsync.idle(LAST_NIGHT - 60, DAY - LAST_NIGHT)
EMPTY = {"latestMoverStatus": {"result": "Successful", "logs": "== Directory is empty skipping backup ==="}}


def source(status, mover="restic", spec=NIGHTLY):
    return volsync.source(mover, status=status, spec=spec, meta=made())


def cron_job(protects="other, data", namespace="shop", **status):
    meta = made(labels=k.LABELS, annotations={"eventwatch/protects": protects})
    spec = {"schedule": "0 3 * * *", "timeZone": "UTC"}
    status = {key: ago(age) for key, age in status.items()}
    return k.obj("batch/v1", "CronJob", "dump", namespace=namespace, meta=meta, spec=spec, status=status)


def job(outcome, reason):
    end = k.job_end(outcome, reason, reason, LAST_NIGHT - 60)
    return k.job("dump-1", owner="CronJob/shop/dump", age=LAST_NIGHT, **end)


WELL = {"lastScheduleTime": LAST_NIGHT, "lastSuccessfulTime": LAST_NIGHT - 60}
BADLY = {"lastScheduleTime": LAST_NIGHT, "lastSuccessfulTime": LAST_NIGHT + DAY}
CASES = {
    "a sync": ("ok", "", source(SYNCED)),
    "an empty directory": ("unverified", "empty", source(SYNCED | EMPTY)),
    "a mover that fails": ("failing", "wrong password", source(SYNCED | volsync.failing("Fatal: wrong password"))),
    "an error": ("failing", "secret", source(SYNCED | volsync.syncing(900) | volsync.error("secret not found", 900))),
    "a sync that is overdue": ("stale", "has not begun", source(volsync.idle(3 * DAY, -2 * DAY))),
    "a schedule that a manual trigger has turned off": (
        "stale",
        "manual trigger",
        source(
            volsync.idle(3 * DAY, reason="WaitingForManual") | {"lastManualSync": "a"},
            spec={"trigger": NIGHTLY["trigger"] | {"manual": "a"}},
        ),
    ),
    "the first sync": ("pending", "under way", source(volsync.syncing(5))),
    "a mirror": ("unprotected", "Syncthing", source(volsync.syncing(5), "syncthing")),
    "an external mover": ("unknown", "external", volsync.with_spec({"sourcePVC": "data", "external": {"a": "b"}})),
    "a destination": ("unprotected", "", volsync.destination(status=SYNCED, destinationPVC="data")),
    "a Job that succeeded": ("ok", "", cron_job(**WELL), job("Complete", "CompletionsReached")),
    "a success that is not kept": ("ok", "", cron_job(**WELL)),
    "a CronJob in another namespace": ("ok", "", cron_job("shop/data", "ops", **WELL)),
    "a CronJob for the whole namespace": ("ok", "", cron_job("*", **WELL)),
    "a Job that failed": ("failing", "DeadlineExceeded", cron_job(**BADLY), job("Failed", "DeadlineExceeded")),
    "a failure that is not kept": ("failing", "not kept", cron_job(**BADLY)),
    "a CronJob that is overdue": ("stale", "", cron_job(lastScheduleTime=4 * DAY, lastSuccessfulTime=4 * DAY - 9)),
    "a CronJob that names another claim": ("unprotected", "", cron_job("other", **WELL)),
    "a sync beside a provider's snapshot": ("ok", "", source(SYNCED), schedule({}), backup({}, age=3600)),
    "a sync before another tool's failure": ("failing", "", source(SYNCED), schedule(), backup(phase="Failed", age=99)),
    "a sync after another tool's failure": ("ok", "failed", source(SYNCED), schedule(), night(1, "Failed")),
    "its namespace is exempt": ("exempt", "tests", k.namespace(annotations={"eventwatch/no-backup": "tests"})),
}


@pytest.mark.parametrize("case", CASES)
def test_state(row, case):
    state, why, *objects = CASES[case]
    found = row(claim(), *objects)
    assert found.state == state, found.why
    assert why in found.why


def test_a_movers_own_claims_are_exempt_unless_they_have_a_backup_of_their_own(rows):
    made_by_volsync = {"labels": {"app.kubernetes.io/created-by": "volsync"}}
    movers = (
        claim("shop/cache", **made_by_volsync),
        night(),
        claim("velero/up", owner="DataUpload/velero/nightly-0-shop-data"),
    )
    found = rows(claim(**made_by_volsync), source(SYNCED), *movers)
    assert {name: row.state for name, row in found.items()} == {
        "shop/data": "ok",
        "shop/cache": "exempt",
        "velero/up": "exempt",
    }


def test_a_run_counts_for_a_claim_that_it_names_if_it_ended_after_that_was_made(row):
    assert row(claim(age=60), source(volsync.failing("Fatal: wrong password"))).state == "failing"
    assert row(claim(age=60), source(SYNCED)).state == "pending"


def test_a_sync_is_a_backup_though_another_tool_cannot_be_read(rows):
    found = rows(claim(), claim("shop/more"), source(SYNCED), unreadable=["Schedule", "Backup"])
    assert (found["shop/data"].state, found["shop/more"].state) == ("ok", "unknown")


@pytest.mark.parametrize(
    ("objects", "usual", "strict"),
    [
        ([claim(), source(SYNCED), claim("shop/tmp", annotations={"eventwatch/no-backup": ""})], 0, 0),
        ([claim()], 0, 1),
        ([claim(), schedule()], 1, 1),
    ],
)
def test_exit_code(report, objects, usual, strict):
    found = report(*objects)
    assert (found.exit_code(), found.exit_code(strict=True)) == (usual, strict)


def test_claims_that_cannot_be_listed_are_no_all_clear(report):
    assert report(claim(), unreadable=["PersistentVolumeClaim"]).exit_code() == 2
