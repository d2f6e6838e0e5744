"""What a migration does to the application: hooks, quiescing, and a storage conversion that fails."""

import pytest

from tests.support.builders import kubernetes as k
from tests.support.builders import mtc as b
from tests.support.cluster import change
from tests.support.lines import only

QUIESCED = {"annotations": {"migration.openshift.io/preQuiesceReplicas": "2"}}


def deployment(claim, replicas=2):
    template = {"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}}
    return b.make(
        "Deployment", "shop/web", api="apps/v1", meta=QUIESCED, spec={"replicas": replicas, "template": template}
    )


def failed_conversion(*others, **status):
    claims = [{"name": "data", "namespace": "shop", "targetNamespace": "shop", "targetName": "data-new"}]
    failure = b.failure("CreateDestinationPVCs", category="Warn")
    volumes = b.dvm("Completed", failure, spec={"persistentVolumeClaims": claims}, errors=["exceeded quota"], **status)
    ended = b.migration("Completed", b.condition("DirectVolumeMigrationFailed", "Warn", age=5))
    ended["spec"]["quiescePods"] = True
    return [line for line in b.start(ended, volumes, *others).lines if line["eventReason"].startswith("Application")]


@pytest.mark.parametrize(
    ("objects", "reason", "words"),
    [
        ([deployment("data-new")], "ApplicationDown", "claim data-new, which does not exist"),
        ([deployment("data", 0)], "ApplicationDown", "scaled to zero"),
        ([deployment("data-new"), *k.bound("data-new")], "ApplicationDataIncomplete", "whose copy has failed"),
    ],
)
def test_a_failed_conversion_says_what_it_has_done_to_the_application(objects, reason, words):
    line = only(failed_conversion(*objects), eventReason=reason, rootCause=False)
    assert "Deployment shop/web" in line["eventMessage"]
    assert words in line["eventMessage"]


def test_an_application_that_has_its_data_is_not_mentioned():
    assert failed_conversion(deployment("data")) == []
    assert failed_conversion(deployment("data-new"), rsyncOperations=[b.operation(succeeded=True)]) == []


def quiescing():
    return b.migration("EnsureSrcQuiesced", startTimestamp=k.ago(100))


def test_a_pod_that_is_brought_back_needs_only_patience():
    world = b.start(quiescing())
    assert change(world, b.workload_pod("shop/web"), wait=55) == []
    line = only(world.wait(10), eventReason="ApplicationNotQuiesced")
    assert "ReplicaSet shop/app" in line["eventMessage"]


def test_a_pod_that_has_been_told_to_stop_is_not_said_to_be_brought_back():
    stopping = b.workload_pod("shop/web", deletionTimestamp=k.ago(-3600))
    world = b.start(quiescing(), stopping, b.workload_pod("shop/next"))
    message = only(world.wait(610), eventReason="Stalled")["eventMessage"]
    assert "grace period" in message
    assert "cale" not in message


def test_a_hook_that_outlasts_each_pods_deadline_is_one_finding():
    job = b.hook_job(active=1, startTime=k.ago(0))
    world = b.start(*b.hook(), b.migration("PreBackupHooks"), job)
    deadline = {
        "reason": "DeadlineExceeded",
        "message": "Pod was active on the node longer than the specified deadline",
    }
    for name in ("hook-a", "hook-b", "hook-c"):
        change(world, k.pod(job, k.running(), name, restartPolicy="OnFailure"), wait=120)
        change(world, k.pod(job, k.exited(137) | deadline, name, restartPolicy="OnFailure"))
    assert {line["findingState"] for line in world.lines} == {"open"}
    assert [line["eventReason"] for line in world.lines if line["rootCause"]] == ["DeadlineExceeded"]


def test_a_hook_that_fails_has_not_recovered_when_the_migration_is_canceled():
    job = b.hook_job(active=1, startTime=k.ago(0))
    world = b.start(*b.hook(), b.migration("PreBackupHooks"), job, k.pod(job, k.exited(1)))
    canceling = b.migration("DeleteHookJobs")
    canceling["spec"]["canceled"] = True
    assert only(change(world, canceling, wait=30))["resolution"] != "recovered"
