"""rsync's attempts for one claim are one finding, whether its pod or MTC's record of it speaks."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change
from tests.support.lines import only, said

NO_SPACE = "rsync: write failed: No space left on device (28)"


def copying(attempt, **outcome):
    return b.dvm("RunRsyncOperations", age=60, rsyncOperations=[b.operation(attempt, **outcome)])


def record(*failed, now=None, **how):
    history = [{"podName": f"rsync-{attempt}", "phase": "Failed", "exitCode": 11, **how} for attempt in failed]
    return b.progress(**(now or history[-1]), rsyncPodStatuses=history)


def fail_and_retry(world, attempt, lags=None, message=""):
    so_far = range(1, attempt + 1)
    said = {"logMessage": message} if message else {}
    change(world, b.client(attempt, "Failed", code=11, message=message), record(*so_far, **said), wait=4, lags=lags)
    running = record(*so_far, now={"podName": f"rsync-{attempt + 1}", "phase": "Running", "exitCode": None}, **said)
    retry = copying(attempt + 1), b.client(attempt + 1), running
    change(world, *retry, delete=[f"Pod/shop/rsync-{attempt}"], wait=90, lags=lags)


@pytest.mark.parametrize("lags", [None, {"Pod": 3}, {"DirectVolumeMigrationProgress": 3}])
@pytest.mark.parametrize("message", ["", NO_SPACE])
def test_retries_are_one_finding_that_only_a_success_resolves(lags, message):
    world = b.start(copying(1), b.client(1), b.server())
    for attempt in (1, 2, 3):
        fail_and_retry(world, attempt, lags, message)
    done = record(1, 2, 3, now={"podName": "rsync-4", "phase": "Succeeded"})
    change(world, b.client(4, "Succeeded", code=0), done, copying(4, succeeded=True), lags=lags, wait=20)
    ends = [line for line in world.lines if line["findingState"] != "ongoing"]
    assert said(ends, "findingState", "resolution") == [("open", None), ("resolved", "recovered")]
    assert len({line["findingId"] for line in world.lines}) == 1
    assert len(world.lines) <= 3


@pytest.mark.parametrize(
    ("how", "message"), [({"logMessage": NO_SPACE}, NO_SPACE), ({}, "rsync exited with code 11")], ids=["1.5", "1.6"]
)
def test_the_record_speaks_when_the_failed_pod_is_long_gone(how, message):
    running = {"podName": "rsync-2", "phase": "Running", "logMessage": "41% 38MB/s"}
    world = b.start(copying(2), b.client(2), b.server(), record(1, now=running, **how))
    assert said(world.lines, "pod", "eventMessage") == [("shop/rsync-1", message)]


def test_the_record_speaks_when_the_source_cluster_cannot_be_seen():
    owner = b.dvm("RunRsyncOperations", spec={"srcMigClusterRef": b.ref("old")})
    world = b.start(b.cluster("old", host=False), owner, record(1))
    assert said(world.lines, "objectCluster", "pod") == [("old", "shop/rsync-1")]


def test_an_eviction_is_one_finding():
    why = "The node was low on resource: memory."
    evicted = b.client(1) | {"status": {"phase": "Failed", "reason": "Evicted", "message": why}}
    world = b.start(copying(1), evicted, b.progress(podName="rsync-1", phase="Failed", logMessage=why))
    assert said(world.lines, "eventReason", "eventMessage") == [("Evicted", why)]


def test_a_failure_that_a_retry_has_overcome_is_not_reported_at_start_up():
    done = record(1, now={"podName": "rsync-2", "phase": "Succeeded"})
    world = b.start(copying(2, succeeded=True), b.client(2, "Succeeded", code=0), done)
    assert world.lines + world.wait(300) == []


def test_used_up_attempts_are_a_failure_with_rsyncs_own_error_though_mtc_says_succeeded():
    world = b.start(copying(20), b.client(20), b.server(), read_logs=True)
    change(world, b.client(20, "Failed", code=11), record(20), logs={"shop/rsync-20": f"97%\n{NO_SPACE}\n"}, wait=2)
    done = b.dvm(
        "Completed", b.condition("Succeeded", "Advisory", age=0), rsyncOperations=[b.operation(20, failed=True)]
    )
    lines = change(world, done, delete=["Pod/shop/rsync-20"], wait=300)
    assert sorted(said(lines, "findingState", "eventReason", "phase")) == [
        ("failed", reason, "RunRsyncOperations") for reason in ("ContainerFailed", "ErrorInLog", "RsyncGaveUp")
    ]
    assert (NO_SPACE,) in said(lines, "eventMessage")


def test_a_claim_that_is_given_up_is_reported_while_others_are_copied():
    operations = [b.operation(20, "logs", failed=True), b.operation()]
    world = b.start(b.dvm("RunRsyncOperations", rsyncOperations=operations), b.client(1))
    assert said(world.lines, "findingState", "eventReason", "objectName") == [("open", "RsyncGaveUp", "logs")]


@pytest.mark.parametrize(("age", "printed"), [(600, [("RsyncGaveUp", "data")]), (7200, [])])
def test_giving_up_is_dated_by_the_newest_condition(age, printed):
    conditions = b.condition("Ready", "Required", age=20000), b.condition("Succeeded", "Advisory", age=age)
    world = b.start(b.dvm("Completed", *conditions, rsyncOperations=[b.operation(20, failed=True)]))
    assert said(world.lines) == printed


def test_a_client_that_has_succeeded_unnoticed_is_a_stall_though_the_transfer_pod_runs_on():
    world = b.start(copying(1), b.pod("shop-new/rsync-server", b.TRANSFER), b.client(1, "Succeeded", code=0))
    assert world.lines + world.wait(590) == []
    assert said(world.wait(20)) == [("Stalled", "move-dvm")]


def test_the_record_of_an_attempt_outranks_the_exit_code_that_the_first_attempt_left_at_the_top():
    stale = {"podName": "rsync-2", "phase": "Failed", "exitCode": 10}
    world = b.start(copying(2), b.server(), record(1, 2, now=stale))
    assert said(world.lines, "eventMessage") == [("rsync exited with code 11",)]


def test_a_server_that_is_deleted_is_the_cause_of_the_attempts_that_fail():
    world = b.start(copying(1), b.client(1), b.server())
    change(world, b.client(1, "Failed", code=10, claim="data"), delete=["Pod/shop-new/rsync-server"], wait=20)
    change(world, b.client(2, claim="data"), delete=["Pod/shop/rsync-1"], wait=60)
    assert said(world.lines, "eventReason", "rootCause") == [("RsyncServerGone", True), ("ContainerFailed", False)]
    lines = change(world, copying(20, failed=True), b.client(20, "Failed", code=12, claim="data"))
    assert [line["eventReason"] for line in lines if line["rootCause"]] == ["RsyncServerGone"]
    assert len({line["causeId"] for line in lines if line["ownerName"] == "move-dvm"}) == 1


def test_a_server_that_the_clean_up_has_deleted_is_no_cause():
    done = b.dvm(
        "Completed", b.condition("Succeeded", "Advisory", age=5), rsyncOperations=[b.operation(20, failed=True)]
    )
    assert said(b.start(done).lines) == [("RsyncGaveUp", "data")]


def test_a_server_that_runs_out_of_memory_at_each_attempt_is_one_finding():
    world = b.start(copying(1), b.client(1), b.server())
    for attempt in (1, 2, 3):
        killed = k.exited(137, "OOMKilled") | {"phase": "Running"}
        last = killed["containerStatuses"][0]["state"]
        change(world, b.server(killed), b.client(attempt, "Failed", code=12, claim="data"), wait=2)
        back = b.server(k.running(restartCount=attempt, lastState=last))
        change(world, back, copying(attempt + 1), b.client(attempt + 1), delete=[f"Pod/shop/rsync-{attempt}"], wait=90)
    assert said(world.lines, "findingState", "eventReason", "objectName", "rootCause") == [
        ("open", "OOMKilled", "rsync-server", True),
        ("open", "ContainerFailed", "rsync-1", False),
    ]


def test_a_cancellation_is_silent_though_the_client_fails():
    world = b.start(copying(1), b.client(1), b.server())
    change(world, k.deleting(copying(1), age=0), wait=5)
    change(world, b.client(1, "Failed", code=10, claim="data"), delete=["Pod/shop-new/rsync-server"], wait=60)
    assert world.lines == []
    assert world.diagnosis("move-dvm").operation.outcome == "canceled"


def test_a_failed_attempt_has_not_recovered_when_the_migration_is_canceled():
    world = b.start(copying(1), b.client(1, "Failed", code=11), b.server())
    assert only(change(world, k.deleting(copying(1), age=0)))["resolution"] == "movedOn"


def test_giving_up_follows_from_the_attempts_even_if_only_their_exit_code_is_known():
    world = b.start(copying(20, failed=True), b.client(20, "Failed", code=12, claim="data"), b.server())
    assert said(world.lines, "eventReason", "rootCause") == [("ContainerFailed", True), ("RsyncGaveUp", False)]


def test_the_tunnels_error_comes_first_and_rsyncs_is_quoted_once():
    rsync = "rsync: [sender] safe_read failed to read 1 bytes: Connection reset by peer (104)"
    tunnel = '2026.12.31 10:06:49 LOG3[0]: Error resolving "dvm.example": Neither nodename nor servname known'
    logs = {
        "rsync": f"2026/12/31 10:06:49 [56] {rsync}\n{rsync}\n" + "recv_files(a)\n" * 40,
        "stunnel": f"2026.12.31 10:06:49 LOG3[ui]: No trusted certificates found\n{tunnel}\n",
    }
    world = b.start(copying(1), b.client(1), b.server(), read_logs=True)
    world._serve_log = lambda *_: None  # It would replace the logs of the containers by one for the whole pod.
    for container, text in logs.items():
        world.source.local.add_log("shop", "rsync-1", text, container)
    failed = b.client(1, "Failed", code=12)
    failed["status"]["containerStatuses"].append(k.exited(0)["containerStatuses"][0] | {"name": "stunnel"})
    change(world, failed)
    assert only(world.lines, eventReason="ErrorInLog")["eventMessage"] == f"{tunnel}\n{rsync}"


def test_a_killed_server_comes_first_though_its_status_comes_last_and_its_debug_lines_are_no_error():
    world = b.start(copying(1), b.client(1), b.server(), read_logs=True)
    change(world, b.client(1, "Failed", code=10, claim="data"), wait=1)
    killed, logs = (
        k.exited(137) | {"phase": "Running"},
        {"shop-new/rsync-server": "2026/12/31 09:47:18 [7] recv_files(a)"},
    )
    change(world, b.server(killed), logs=logs, wait=30)
    assert said(world.lines, "eventReason", "objectName", "rootCause") == [
        ("ContainerFailed", "rsync-server", True),
        ("ContainerFailed", "rsync-1", False),
    ]


def test_the_exit_code_of_an_earlier_attempt_is_not_quoted_beside_the_present_one():
    world = b.start(copying(2), b.server(), record(1), b.client(2, "Failed", code=12))
    assert "code 11" not in only(world.lines)["eventMessage"]
