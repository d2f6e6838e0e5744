"""An operator's verdict is about an object, and the cause is on that object or on the operator's own pods."""

import pytest

from eventwatch.model.times import format_time
from tests.support.builders import cdi, forklift, kubevirt
from tests.support.builders import kubernetes as k
from tests.support.builders import volsync as v
from tests.support.builders.kubernetes import ago, manifest
from tests.support.builders.velero import BACKUP, velero
from tests.support.lines import only, said, told
from tests.support.world import World, lines_of

NO_MEMORY = k.unscheduled("3 Insufficient memory", 900)


def roots(lines):
    return said([line for line in lines if line["rootCause"]])


def scaled_to_zero(key, **labels):
    return manifest(f"Deployment/{key}", "apps/v1", {"labels": labels}, spec={"replicas": 0})


@pytest.mark.parametrize(
    ("owner", "deployment"),
    [
        (velero(BACKUP, ""), scaled_to_zero("velero/prod-velero", **{"app.kubernetes.io/name": "velero"})),
        (cdi.volume(""), scaled_to_zero("cdi/cdi-deployment")),
        (v.source(status=v.syncing(900)), scaled_to_zero("openshift-operators/volsync-controller-manager")),
    ],
)
def test_an_operator_is_found_however_it_was_installed(owner, deployment):
    lines = lines_of(k.storage_class(), *k.bound("data"), owner, deployment, seconds=100)
    assert roots(lines) == [("OperatorDown", deployment["metadata"]["name"])]


def test_a_backup_outside_veleros_namespace_is_told_where_to_go():
    server = manifest("Pod/velero/server", metadata={"labels": {"deploy": "velero"}}, status=k.running(9000))
    lines = lines_of(server, velero("Backup/shop/nightly", ""), seconds=700)
    assert "Create the Backup in namespace velero" in only(lines)["eventMessage"]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("BackupStorageLocation default is in Unavailable status", ("StorageLocationUnavailable", "default")),
        ("invalid included namespace", ("ValidationFailed", "nightly")),
    ],
)
def test_what_is_wrong_now_caused_an_earlier_failure_only_if_that_names_it(error, cause):
    location = velero("BackupStorageLocation/velero/default", "Unavailable", message="x509: unknown authority")
    failed = {"validationErrors": [error], "completionTimestamp": ago(300)}
    backup = velero(BACKUP, "FailedValidation", {"storageLocation": "default"}, **failed)
    assert roots(lines_of(location, backup, seconds=10)) == [cause]


@pytest.mark.parametrize(("namespace", "causes"), [("shop", 1), ("other", 2)])
def test_a_repository_that_is_not_ready_is_the_cause_of_its_namespaces_backup(namespace, causes):
    spec = {"volumeNamespace": namespace, "backupStorageLocation": "default"}
    repository = velero("BackupRepository/velero/repo", "NotReady", spec, message="invalid repository password")
    spec = {"includedNamespaces": ["shop"], "storageLocation": "default", "defaultVolumesToFsBackup": True}
    backup = velero(BACKUP, "PartiallyFailed", spec, errors=1, completionTimestamp=ago(5))
    assert len({line["causeId"] for line in lines_of(repository, backup, seconds=400)}) == causes


def test_a_download_that_timed_out_says_that_no_pod_mounts_its_claim():
    spec, error = {"targetVolume": {"namespace": "shop", "pvc": "data"}}, "error to wait target PVC consumed"
    download = velero("DataDownload/velero/down", "Failed", spec, message=error, completionTimestamp=ago(5))
    lines = lines_of(k.storage_class(volumeBindingMode="WaitForFirstConsumer"), k.claim(), download, seconds=10)
    assert roots(lines) == [("ClaimHasNoConsumer", "data")]


@pytest.mark.parametrize(("claims", "expected"), [(["disk"], [("Unschedulable", "launcher")]), (["other"], [])])
def test_a_volume_that_waits_for_its_consumer_looks_at_that_pod(claims, expected):
    launcher = k.pod(None, NO_MEMORY, "launcher", claims=claims, namespace="guests")
    target = manifest(cdi.TARGET, spec={"storageClassName": ""}, status={"phase": "Pending"})
    assert roots(lines_of(cdi.volume("WaitForFirstConsumer"), target, launcher, seconds=100)) == expected


def test_a_plan_whose_provider_is_not_ready_has_the_providers_error():
    refused = forklift.condition("ConnectionTestFailed", "Critical", message="incorrect user name or password")
    provider = manifest("Provider/forklift/host", forklift.API, status={"conditions": [refused]})
    plan = forklift.plan(forklift.condition("DestinationProviderNotReady", "Critical"))
    migration = forklift.migration(conditions=[forklift.condition("PlanNotReady", "Critical")])
    assert said(lines_of(provider, plan, migration, seconds=100)) == [("ConnectionTestFailed", "host")]


@pytest.mark.parametrize(
    ("state", "source", "cause"),
    [
        ({"abortStatus": "Succeeded", "failureReason": "too slow"}, k.running(900), ("LiveMigrationFailed", "move")),
        ({}, k.exited(137, "OOMKilled"), ("OOMKilled", "old")),
        ({}, k.running(900), ("ContainerFailed", "new")),
    ],
)
def test_a_target_pod_that_ends_with_its_migration_is_no_cause(state, source, cause):
    instance = kubevirt.instance(migrationUid=f"$uid({kubevirt.MOVE})", sourcePod="old", **state)
    pods = manifest("Pod/guests/old", status=source), kubevirt.target(k.exited(1))
    assert roots(lines_of(kubevirt.move("Failed"), instance, *pods, seconds=10)) == [cause]


def test_an_operator_that_cannot_start_says_why():
    server = manifest("Pod/velero/server", metadata={"labels": {"deploy": "velero"}}, status=k.waiting(age=900))
    events = [k.event(server, "FailedMount", 'secret "cloud-credentials" not found', first=900, count=9)]
    assert "cloud-credentials" in only(lines_of(server, velero(BACKUP, ""), events=events, seconds=100))["eventMessage"]
    refusal = k.condition("ReplicaFailure", reason="FailedCreate", message="exceeded quota")
    deployment = scaled_to_zero("velero/velero") | {"spec": {"replicas": 1}, "status": {"conditions": [refusal]}}
    assert "exceeded quota" in only(lines_of(deployment, velero(BACKUP, ""), seconds=100))["eventMessage"]


def test_one_nodes_handler_does_not_stand_in_for_anothers():
    def handler(node, status):
        meta = {"labels": {"kubevirt.io": "virt-handler"}, "owner": "DaemonSet/kubevirt/virt-handler"}
        return manifest(f"Pod/kubevirt/handler-{node}", metadata=meta, spec={"nodeName": node}, status=status)

    instance = kubevirt.instance(migrationUid=f"$uid({kubevirt.MOVE})", sourceNode="a", targetNode="b")
    handlers = handler("a", k.running(900)), handler("b", k.waiting(age=900))
    daemon_set = manifest("DaemonSet/kubevirt/virt-handler", "apps/v1")
    lines = lines_of(kubevirt.move("Scheduled"), instance, daemon_set, *handlers, seconds=100)
    assert roots(lines) == [("OperatorDown", "handler-b")]


@pytest.mark.parametrize(
    ("errors", "causes"), [(["repository is already locked"] * 2, 1), (["a full disk", "no key"], 2)]
)
def test_volumes_that_fail_alike_have_one_cause_though_each_error_names_its_volume(errors, causes):
    def volume_backup(number, error):
        failed = {"message": f"cannot copy volume {'abc'[number]} of pod db: {error}", "completionTimestamp": ago(5)}
        return velero(f"PodVolumeBackup/velero/v{number}", "Failed", metadata={"owner": BACKUP}, **failed)

    lines = lines_of(velero(BACKUP, "InProgress"), *map(volume_backup, range(2), errors), seconds=10)
    assert len({line["causeId"] for line in lines}) == causes


def test_movers_that_wait_alike_have_one_cause_which_their_failure_keeps():
    uploads = [velero(f"DataUpload/velero/up{number}", "Accepted", metadata={"owner": BACKUP}) for number in (1, 2)]
    pods = [manifest(f"Pod/velero/up{number}", status=NO_MEMORY) for number in (1, 2)]
    world = World()
    world.act({"objects": [velero(BACKUP, "WaitingForPluginOperations"), *uploads, *pods]})
    world.wait(100)
    world.act({"objects": [velero("DataUpload/velero/up1", "Failed", message="timeout on preparing data upload")]})
    world.wait(10)
    assert {"open Unschedulable", "failed Unschedulable"} <= set(told(world.lines))
    assert len({line["causeId"] for line in world.lines}) == 1


@pytest.mark.parametrize(("ready", "cause"), [("Unknown", "NodeNotReady"), ("True", "FailedAttachVolume")])
def test_a_volume_that_cannot_be_attached_is_traced_to_the_lost_node_that_has_it(ready, cause):
    job = k.job(active=1)
    pod, holder = k.pod(job, k.waiting(age=900), claims=["data"]), k.pod(None, k.running(9000), "db", claims=["data"])
    holder["spec"]["nodeName"] = "far"
    node = manifest("Node/far", status={"conditions": [k.condition("Ready", ready, 900)]})
    events = [k.event(pod, "FailedAttachVolume", "Multi-Attach error for volume", first=890, last=890)]
    lines = lines_of(k.storage_class(), *k.bound("data"), job, pod, node, holder, events=events, seconds=100)
    assert roots(lines) == [(cause, "copy-x7k2p")]


def test_a_deadline_is_traced_to_the_claim_that_the_deleted_pod_waited_for():
    template = {"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}
    failed = [k.condition("Failed", age=100, reason="DeadlineExceeded")]
    job, claim = k.job(age=900, spec={"template": template}, failed=1, conditions=failed), k.claim()
    events = [k.event(claim, "ProvisioningFailed", "the pool is full", first=890, last=20, count=9)]
    assert roots(lines_of(k.storage_class(), claim, job, events=events, seconds=10)) == [("ProvisioningFailed", "data")]


UNSCHEDULED_AGENT = manifest("Pod/velero/agent", metadata={"labels": {"name": "node-agent"}}, status=NO_MEMORY)


@pytest.mark.parametrize(
    ("scheduled", "pods", "words"),
    [
        (0, [], "violates PodSecurity"),
        (1, [UNSCHEDULED_AGENT], "Insufficient memory"),
        (1, [], "tolerations of DaemonSet"),
    ],
)
def test_a_node_agent_that_is_installed_is_not_to_be_installed(scheduled, pods, words):
    counts = {"desiredNumberScheduled": 1, "currentNumberScheduled": scheduled}
    daemon_set = manifest("DaemonSet/velero/node-agent", "apps/v1", status=counts)
    events = [k.event(daemon_set, "FailedCreate", "violates PodSecurity", first=900, count=9)]
    volume_backup = velero("PodVolumeBackup/velero/v", "", {"node": "node-1"})
    assert words in only(lines_of(daemon_set, *pods, volume_backup, events=events, seconds=100))["eventMessage"]


RETRY = "Load(<config/00>) returned error, retrying after 1m: dial tcp: connection refused"


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ([RETRY] * 8, ["open"]),
        ([RETRY] * 4 + ["Load(<config/00>) operation successful after 4 retries"], ["open", "recovered"]),
        ([RETRY, *["scan finished"] * 8], []),
    ],
)
def test_a_mover_that_keeps_retrying_is_quoted_before_it_fails(log, expected):
    owner = v.source(status=v.syncing(900))
    world = v.cluster(owner, *v.volumes(owner), *v.mover(owner, k.running(890), active=1), read_logs=True)
    for line in log:
        world.source.local.add_log("shop", "volsync-db-x7k2p", f"{format_time(world.now)} {line}\n", stamped=True)
        world.wait(50)
    assert told(world.lines) == [f"{state} ErrorInLog" for state in expected]
