"""The events that a real controller manager and scheduler post, as the real daemon reports them.

All the Jobs are created at once, each in a namespace of its own name, so that the tests wait side by side.
"""

from datetime import UTC, datetime

import pytest

from eventwatch.demo.controlplane import ControlPlane
from eventwatch.demo.processes import poll
from tests.support import acts
from tests.support.builders import kubernetes as k
from tests.support.daemon import Daemon

PATIENT = 60
# The pod's condition and the scheduler's event are twins, and either may arrive first.
UNSCHEDULED = "~^(FailedScheduling|Unschedulable)$"
LABELLED = {"labels": {"eventwatch": "true"}}
ROOM = {"cpu": "4", "memory": "8Gi", "pods": "50"}
CONTAINER = {"name": "c", "image": "mover"}
CLAIM = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
# The Job's own spec, and its pods'.
JOBS = {
    "quota": ({}, {}),
    "account": ({}, {"serviceAccountName": "mover"}),
    "large": ({}, {"containers": [CONTAINER | {"resources": {"requests": {"cpu": "64"}}}]}),
    "class": ({}, {"volumes": [CLAIM]}),
    "deadline": ({"activeDeadlineSeconds": 8}, {"nodeSelector": {"disk": "tape"}}),
    "backoff": ({"backoffLimit": 0}, {}),
    "healthy": ({}, {}),
}


def fresh(value):
    return acts.expand(value, datetime.now(UTC), None)


def wait(condition, what):
    poll(condition, PATIENT)
    assert condition(), f"waited in vain for {what}"


@pytest.fixture(scope="module")
def controlled():
    with ControlPlane(controllers=True) as plane:
        yield plane


@pytest.fixture(scope="module")
def api(controlled):
    status = {"capacity": ROOM, "allocatable": ROOM, "conditions": [k.condition("Ready", True)]}
    controlled.api.create(fresh(k.obj("v1", "Node", "node-1", namespace="", status=status)))
    for name in JOBS:
        controlled.api.create(k.obj("v1", "Namespace", name, namespace=""))
    return controlled.api


@pytest.fixture(scope="module")
def daemon(controlled, api):
    quota = api.create(k.obj("v1", "ResourceQuota", "none", namespace="quota", spec={"hard": {"pods": "0"}}))
    claim = k.claim("data", storageClassName="typo")
    api.create(k.obj("v1", "PersistentVolumeClaim", "data", namespace="class", spec=claim["spec"]))
    with Daemon(controlled.kubeconfig, "--patience", "2s") as running:
        wait(lambda: api.get(quota)["status"].get("hard"), "the quota controller")
        for name, (own, pods) in JOBS.items():
            wait(lambda name=name: api.items("v1", "ServiceAccount", name), "the default ServiceAccount")
            usual = {"restartPolicy": "Never", "containers": [CONTAINER], "tolerations": [{"operator": "Exists"}]}
            spec = own | {"template": {"spec": usual | pods}}
            api.create(k.obj("batch/v1", "Job", name, namespace=name, meta=LABELLED, spec=spec))
        yield running


def told(daemon, job, reason, state="open"):
    return daemon.wait_for(timeout=PATIENT, ownerName=job, eventReason=reason, findingState=state)


def report(api, job, state):
    """The kubelet's part, once the Job's pod is scheduled."""
    wait(lambda: any(pod["spec"].get("nodeName") for pod in api.items("v1", "Pod", job)), "a scheduled pod")
    state["containerStatuses"][0] |= {"image": "mover", "imageID": "", "restartCount": 0}
    api.set_status(api.items("v1", "Pod", job)[0], fresh(state))


def test_a_quota_that_refuses_every_pod_is_one_finding(daemon):
    line = told(daemon, "quota", "FailedCreate")
    assert (line["objectKind"], line["evidenceType"]) == ("Job", "event")
    assert "exceeded quota" in line["eventMessage"]


def test_an_absent_service_account_is_reported_until_it_is_created(api, daemon):
    assert "error looking up service account" in told(daemon, "account", "FailedCreate")["eventMessage"]
    assert "ServiceAccount account/mover" in told(daemon, "account", "ServiceAccountNotFound")["eventMessage"]
    api.create(k.obj("v1", "ServiceAccount", "mover", namespace="account"))
    assert told(daemon, "account", "FailedCreate", "resolved")["resolution"] == "recovered"


def test_a_pod_that_fits_no_node_is_one_finding(daemon):
    assert "Insufficient cpu" in told(daemon, "large", UNSCHEDULED)["eventMessage"]
    assert len(daemon.select(ownerName="large", findingState="open")) == 1


def test_a_missing_class_is_found_two_objects_down(daemon):
    assert told(daemon, "class", "ProvisioningFailed")["objectKind"] == "PersistentVolumeClaim"
    assert "StorageClass typo" in told(daemon, "class", "StorageClassNotFound")["eventMessage"]
    assert "unbound immediate" in told(daemon, "class", UNSCHEDULED)["eventMessage"]


def test_a_deadline_fails_the_job_and_keeps_the_cause_of_the_pod_that_it_deleted(daemon):
    assert told(daemon, "deadline", "DeadlineExceeded", "failed")["phase"] == "Failed"
    assert "selector" in told(daemon, "deadline", UNSCHEDULED, "failed")["eventMessage"]


def test_the_backoff_limit_fails_the_job_with_the_pods_exit_code(api, daemon):
    report(api, "backoff", k.exited(23))
    assert told(daemon, "backoff", "BackoffLimitExceeded", "failed")["objectKind"] == "Job"
    assert "code 23" in told(daemon, "backoff", "ContainerFailed", "failed")["eventMessage"]


def test_a_healthy_job_prints_nothing_and_the_controllers_repeats_are_no_news(api, daemon):
    report(api, "healthy", k.running())
    report(api, "healthy", k.exited(0, "Completed"))
    wait(lambda: api.items("batch/v1", "Job", "healthy")[0]["status"].get("completionTime"), "the Job to complete")
    wait(lambda: len(api.items("v1", "Event", "quota")) > 2, "the Job controller to try again")
    assert daemon.select(ownerName="healthy") == []
    assert len(daemon.select(ownerName="quota")) == 1
