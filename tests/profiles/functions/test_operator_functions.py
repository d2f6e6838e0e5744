"""The joins and parsers behind the built-in profiles, on plain data."""

import pytest

from eventwatch.profiles.functions import cassandra, cassandra_log, forklift, mtc, mtc_transfers

T1, T2, T3 = (f"2026-01-01T00:00:0{n}Z" for n in (1, 4, 8))


def named(name, **metadata):
    return {"metadata": {"name": name, **metadata}}


@pytest.mark.parametrize(
    ("reason", "step"), [("StageBackupFailed", "StageBackupFailed"), ("NotSupported", "Completed")]
)
def test_a_failed_migration_names_its_step(reason, step):
    status = {"phase": "Completed", "conditions": [{"type": "Failed", "status": "True", "reason": reason}]}
    assert mtc.mtc_step({"status": status}) == step


def test_a_clusters_fault_stands_in_for_its_echo_and_is_as_old():
    def blocked(name, type_, time):
        fault = {"type": type_, "status": "True", "category": "Critical", "lastTransitionTime": time}
        return named(name) | {"status": {"conditions": [fault]}}

    owner = blocked("copy", "DestinationClusterNotReady", T1)
    (fault,) = mtc.mtc_blockers(owner, [blocked("near", "Down", T2)], [blocked("far", "Down", T3)], [], [])
    assert (fault["kind"], fault["object"]["name"], fault["lastTransitionTime"]) == ("MigCluster", "far", T1)


def test_namespaces_are_mapped_by_a_plan_or_by_its_claims():
    claims = [{"name": "x", "namespace": "a", "targetNamespace": "b"}, {"name": "y", "namespace": "c"}, {"name": "z"}]
    expected = {"source": ["a", "c"], "destination": ["b", "c"]}
    assert mtc.mtc_namespaces({"namespaces": ["a:b", "c"]}) == expected
    assert mtc.mtc_namespaces({"persistentVolumeClaims": claims}) == expected


@pytest.mark.parametrize(
    ("step", "owner", "claim", "stops"),
    [
        ("EnsureQuiesced", "ReplicaSet", "other", True),
        ("EnsureQuiesced", "Node", "new", False),
        ("EnsureDestQuiesced", "ReplicaSet", "new", True),
        ("EnsureDestQuiesced", "ReplicaSet", "other", False),
    ],
)
def test_newer_versions_quiesce_only_around_the_claims_that_they_copy(step, owner, claim, stops):
    volume = {"selection": {"action": "copy"}, "pvc": {"namespace": "a", "name": "old:new"}}
    pod = named("p", namespace="b", ownerReferences=[{"kind": owner, "name": "web"}])
    pod["spec"] = {"volumes": [{"persistentVolumeClaim": {"claimName": claim}}]}
    quiescing = mtc.mtc_quiescing({"namespaces": ["a:b"], "persistentVolumes": [volume]}, step)
    assert mtc.mtc_must_stop(pod, quiescing) is stops


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"phase": "Running"}, [("first", False, "rsync exited with code 12")]),
        ({"phase": "Failed", "podName": "second", "logMessage": "Evicted"}, [("second", True, "Evicted")]),
        ({"phase": "Succeeded"}, []),
    ],
)
def test_the_newest_failed_attempt_counts_until_one_succeeds(now, expected):
    status = now | {"rsyncPodStatuses": [{"phase": "Failed", "podName": "first", "exitCode": 12}]}
    assert [
        (a["pod"], a["evicted"], a["message"]) for a in mtc_transfers.mtc_failed_attempts([{"status": status}])
    ] == expected


def test_a_failed_vm_is_at_the_step_where_it_failed():
    vms = [{"id": "a", "phase": "Completed"}, {"id": "b", "phase": "Completed", "error": {"phase": "CopyDisks"}}]
    (found,) = forklift.forklift_steps({"status": {"vms": vms}})
    assert (found["id"], found["step"], found["state"]) == ("b", "CopyDisks", "failed")


def test_a_migration_last_moved_when_any_step_did():
    vms = [{"pipeline": [{"started": T1, "completed": T3}]}, {"pipeline": [{"started": T2}]}]
    assert forklift.forklift_last_move({"status": {"started": T1, "vms": vms}}) == T3


def line(pod, message="Job failed to run", error="boom", time=T2, pass_="1"):
    return {"pod": pod, "message": message, "error": error, "time": time, "pass": pass_}


def test_a_pods_state_comes_from_the_status_or_its_annotation_and_turns_go_by_rack():
    task = named("t", uid="u") | {"status": {"podStatuses": {"a": {"status": "COMPLETED"}}}}
    pods = [
        named("a"),
        named("b", annotations={"control.k8ssandra.io/job-u": '{"status": "ERROR"}'}),
        named("c", labels={"cassandra.datastax.com/rack": "r2"}),
        named("d", labels={"cassandra.datastax.com/rack": "r1"}),
    ]
    states = {"busy": [], "finished": ["a", "b"], "errors": ["b"], "turn": ["d"]}
    assert cassandra.cassandra_pods(task, pods) == states | {"done": 2, "total": 4, "ready": ""}


@pytest.mark.parametrize(("at", "restarting"), [(T3, True), (T1, False), ("soon", False)])
def test_only_a_restart_since_the_tasks_start_is_its_own(at, restarting):
    rack = {"spec": {"template": {"metadata": {"annotations": {"control.k8ssandra.io/restartedAt": at}}}}}
    assert cassandra.cassandra_restarting(rack, T2) is restarting


def test_a_pod_that_succeeded_on_its_retry_is_no_failure():
    log = [line("a"), line("b"), line("b", error="task failed: no user ***"), line("10.0.0.1"), line("10.0.0.1")]
    failures = cassandra_log.cassandra_failures({"status": {"completionTime": T3, "failed": 1}}, log, [])
    assert [(failure["pod"], failure["error"]) for failure in failures] == [("b", "task failed: no user ***")]
    assert cassandra_log.cassandra_repeats("no user admin", failures)
    assert not cassandra_log.cassandra_repeats("disk full", failures)


def test_an_obstacle_from_before_the_last_step_or_an_echo_does_not_count():
    log = [
        line("a", "unable to execute", time=T1),
        line("b", "unable to execute"),
        line("", "Reconciler error"),
        line("", "Reconciler error", "pod c has no IP", pass_="2"),
    ]
    obstacles = cassandra_log.cassandra_obstacles({"status": {"podStatuses": {"a": {"completionTime": T2}}}}, log)
    assert [(each["pod"], each["count"]) for each in obstacles] == [("b", 1), ("c", 1)]
