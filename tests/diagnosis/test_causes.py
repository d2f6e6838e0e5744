"""The cause comes first, has one id wherever it is the same, and is told once."""

import pytest

from eventwatch.diagnosis.crowds import MOST_ALIKE
from eventwatch.model.view import Unknown
from tests.support.builders import copier as c
from tests.support.builders import kubernetes as k
from tests.support.builders.jobs import JOB, POD, ended, event, pending, pod, started, stuck
from tests.support.lines import only, told
from tests.support.world import World

RETRY = "Pod/shop/copy-b"


def roots(lines):
    return [(line["eventReason"], line["rootCause"]) for line in lines]


def evicted(status):
    disruption = k.condition("DisruptionTarget", reason="EvictionByEvictionAPI", message="Eviction API: evicting")
    return status | {"conditions": [*status["conditions"], disruption]}


def test_a_failed_probe_ranks_above_the_exit_code_that_it_led_to():
    world = World()
    world.act({"objects": [started(), pod(k.running(60))]})
    assert world.act({"events": [event("Unhealthy", "Liveness probe failed: refused")]}) + world.wait(6) == []
    lines = world.act({"objects": [pod(k.exited(137))]}) + world.wait(5)
    assert roots(lines) == [("Unhealthy", True), ("ContainerFailed", False)]


def test_an_error_in_the_log_ranks_above_the_exit_code_and_the_jobs_summary():
    world = World(read_logs=True)
    act = {"objects": [started(), pod(k.exited(1)), ended("Failed", "BackoffLimitExceeded")]}
    lines = world.act(act | {"logs": {"shop/copy-a": "error: disk full\n"}})
    assert roots(lines) == [("ErrorInLog", True), ("ContainerFailed", False), ("BackoffLimitExceeded", False)]
    assert len({line["causeId"] for line in lines}) == 1


@pytest.mark.parametrize(("read_logs", "words"), [(False, "--read-logs would quote"), (True, "could not read")])
def test_a_bare_exit_code_says_that_the_cause_is_in_the_log(read_logs, words):
    world = World(read_logs=read_logs)
    world.unknown["log"] = Unknown.UNREADABLE
    message = only(world.act({"objects": [started(), pod(k.exited(3))]}))["eventMessage"]
    assert words in message
    assert "kubectl logs -n shop copy-a" in message


def test_a_drained_pod_that_is_replaced_is_no_finding():
    world = World()
    world.act({"objects": [started(), pod(k.running(60))]})
    world.act({"objects": [pod(evicted(k.running(60)))], "terminate": [POD]})
    world.wait(10)
    world.act({"objects": [pod(k.running(), RETRY)]})
    world.wait(20)
    world.act({"objects": [pod(evicted(k.exited(137)))], "delete": [POD]})
    assert world.lines + world.wait(900) == []


def test_a_drain_is_remembered_for_a_job_that_fails_after_its_pod_has_gone():
    world = World()
    world.act({"objects": [started(), pod(k.running(60))]})
    world.act({"objects": [pod(evicted(k.running(60)))], "terminate": [POD]})
    world.act({"delete": [POD]})
    world.wait(90)
    lines = world.act({"objects": [ended("Failed", "BackoffLimitExceeded")]}) + world.wait(4)
    assert roots(lines) == [("EvictionByEvictionAPI", True), ("BackoffLimitExceeded", False)]


def test_one_indexs_success_says_nothing_of_another():
    def indexed(index, status, name):
        meta = {"annotations": {"batch.kubernetes.io/job-completion-index": str(index)}}
        return k.pod(JOB, status, name, meta=meta)

    world = World()
    job = k.job(age=300, spec={"completions": 3, "parallelism": 2})
    assert told(world.act({"objects": [job, indexed(0, k.exited(1, age=9), "a")]})) == ["open ContainerFailed"]
    assert world.act({"objects": [indexed(1, k.exited(0), "b")]}) + world.wait(30) == []
    assert told(world.act({"objects": [indexed(0, k.exited(0), "c")]})) == ["recovered ContainerFailed"]


def test_the_same_error_under_a_second_reason_is_not_printed():
    error = "rpc error: code = Internal desc = the array has no free export for this host"
    _, lines = stuck(event("FailedAttachVolume", f"attach: {error}"), event("FailedMount", f"mount: {error}", last=9))
    assert told(lines) == ["open FailedAttachVolume"]


def test_a_retrys_passing_trouble_is_not_taken_for_the_cause_of_the_attempt_before():
    world = World()
    world.act({"objects": [started(), pod(k.exited(1, age=5))]})
    world.act({"objects": [pod(pending(age=0), RETRY)], "events": [event(about=RETRY)]})
    assert roots(world.lines + world.wait(50)) == [("ContainerFailed", True)]


def jobs_with(trouble, *names, shared=()):
    world = World()
    jobs = {name: k.job(name, namespace=name, age=300) for name in names}
    objects = [*jobs.values(), *(trouble(job, name) for name, job in jobs.items())]
    world.act({"objects": [*shared, *objects]})
    return [line["causeId"] for line in world.lines]


def test_all_that_a_lost_node_holds_up_has_one_cause():
    lost = k.manifest("Node/node-1", status={"conditions": [k.condition("Ready", "Unknown", 90)]})
    ids = jobs_with(lambda job, name: k.pod(job, k.running(90, ready=False), namespace=name), "a", "b", shared=[lost])
    assert (len(ids), len(set(ids))) == (2, 1)


@pytest.mark.parametrize(
    ("error", "causes"),
    [
        ('failed to setup network for sandbox "0b8b": plugin type="aws-cni" failed (add): no IP address is free', 1),
        ("failed to create pod network sandbox k8s_copy: error adding pod to CNI network: timed out", 1),
        ("failed to create pod network sandbox k8s_copy: cannot find a network-attachment-definition (vlan7)", 2),
        ('failed to get sandbox runtime: no runtime for "kata" is configured', 2),
    ],
)
def test_a_node_whose_network_plugin_fails_is_one_cause(error, causes):
    jobs = [k.job(name, age=300) for name in "ab"]
    pods = [k.pod(f"Job/shop/{name}", pending(), name) for name in "ab"]
    events = [event("FailedCreatePodSandBox", error, f"Pod/shop/{name}", first=120) for name in "ab"]
    ids = [line["causeId"] for line in World().act({"objects": jobs + pods, "events": events})]
    assert (len(ids), len(set(ids))) == (2, causes)


def test_two_teams_that_make_the_same_mistake_have_two_causes():
    ids = jobs_with(lambda job, name: k.pod(job, pending(), namespace=name, claims=["data"]), "a", "b")
    assert (len(ids), len(set(ids))) == (2, 2)


def test_a_failed_parent_says_what_its_part_failed_of_and_shares_its_cause():
    part = c.ended("part", "Failed", 5, owner="Copy/shop/a")
    world = c.world(c.ended("a", "Partly", 2), part, c.worker(k.exited(1, age=6, message="no space left"), of="part"))
    below, above = only(world.lines, ownerName="part"), only(world.lines, ownerName="a")
    assert (below["parentKind"], below["parentName"], below["outcome"]) == ("Copy", "a", "failed")
    assert (above["outcome"], above["rootCause"], above["causeId"]) == ("partial", False, below["causeId"])
    assert "no space left" in above["eventMessage"]


def test_a_recurring_owner_that_fails_twice_in_a_row_reports_both_failures():
    world = c.world(c.copy())
    for _ in range(2):
        world.wait(100)
        world.act({"objects": [c.ended("a", "Failed", 0)]})
    world.wait(9)
    assert told(world.lines) == ["failed OperationFailed"] * 2
    assert world.lines[0]["findingId"] != world.lines[1]["findingId"]


def test_of_many_claims_that_fail_alike_the_first_are_printed_and_one_line_counts_the_rest():
    names = [f"data-{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(40)]
    events = [
        k.warning(f"PersistentVolumeClaim/shop/{name}", "ProvisioningFailed", f"{name}: no room") for name in names
    ]
    owner = c.copy(phase="Preparing", age=200, spec={"volumes": names})
    world = c.world(owner, k.storage_class(), *map(k.claim, names), events=events)
    assert len(world.lines) == MOST_ALIKE + 1
    assert world.lines[-1]["eventMessage"].startswith("30 more")
    assert len(world.diagnosis("a").findings) == 40
    ended_lines = world.act({"objects": [k.claim(name, "Bound") for name in names]}) + world.wait(9)
    assert sorted(line["findingId"] for line in ended_lines) == sorted(line["findingId"] for line in world.lines[:11])


def test_a_drain_is_the_cause_of_a_replacement_that_finds_the_node_closed():
    world = World()
    world.act({"objects": [started(), pod(k.running(60))]})
    closed = pod(k.unscheduled("0/1 nodes are available: 1 node(s) were unschedulable."), RETRY, nodeName=None)
    world.act({"objects": [pod(evicted(k.running(60))), closed], "terminate": [POD]})
    world.wait(30)
    world.act({"objects": [pod(evicted(k.exited(137)))], "delete": [POD]})
    world.wait(400)
    assert roots(world.lines) == [("EvictionByEvictionAPI", True), ("Unschedulable", False)]


def test_a_mount_that_has_succeeded_since_is_no_cause_of_a_pull_that_fails():
    status = pending("ErrImagePull", "x: denied")
    status["conditions"].append(k.condition("PodReadyToStartContainers", age=5))
    lines = World().act({"objects": [started(), pod(status)], "events": [event(first=200, last=20)]})
    assert told(lines) == ["open ErrImagePull"]


@pytest.mark.parametrize(
    ("code", "reason", "killed", "first"),
    [
        (1, "Error", True, "Unhealthy"),
        (137, "Error", True, "Unhealthy"),
        (1, "Error", False, "ContainerFailed"),
        (137, "OOMKilled", True, "OOMKilled"),
    ],
)
def test_a_probe_is_the_cause_where_the_kubelet_killed_for_it_however_the_container_then_ends(
    code, reason, killed, first
):
    world = World()
    killing = event("Killing", "Container c failed liveness probe, will be restarted", type="Normal")
    events = [event("Unhealthy", "Liveness probe failed: 500"), *([killing] if killed else [])]
    world.act({"objects": [started(), pod(k.running(60))], "events": events})
    world.wait(300)
    lines = world.act({"objects": [pod(k.exited(code, reason, startedAt=k.ago(360)))]}) + world.wait(5)
    assert only(lines, rootCause=True)["eventReason"] == first


def test_a_node_that_restarts_is_the_one_cause_of_the_containers_that_it_loses():
    ids = jobs_with(lambda job, name: k.pod(job, k.exited(255, "Unknown"), namespace=name), "a", "b")
    assert (len(ids), len(set(ids))) == (2, 1)
