"""Workloads, Services, Routes and kinds without a module; and what is kept of an object."""

from pathlib import Path

import pytest

from eventwatch.kinds.registry import decoder, from_plain
from eventwatch.model.objects import Kind
from tests.support.builders import kubernetes as k
from tests.support.cluster import Cluster
from tests.support.lines import finding, reasons

OWNER = k.obj("example.com/v1", "Test", "test")
QUOTA = 'pods "web-5d9c7-x7k2p" is forbidden: exceeded quota'
REFUSED = [k.condition("ReplicaFailure", True, 90, reason="FailedCreate", message=QUOTA)]


def seen(*objects, events=(), wait=0):
    world = Cluster(profiles=[Path(__file__).with_name("awaits.yaml")])
    return world.put(OWNER, *objects, events=events, wait=wait)


def route(*verdicts):
    ingress = [{"conditions": [verdict]} for verdict in verdicts]
    return k.obj("route.openshift.io/v1", "Route", "web", owner=OWNER, status={"ingress": ingress or None})


def widget(ready, **meta):
    status = {"conditions": [k.condition("Ready", ready, 90)]}
    return k.obj("example.com/v1", "Widget", "web", owner=OWNER, meta=meta, status=status)


def test_pods_that_cannot_be_created_are_reported_on_the_replica_set_and_not_again_on_its_deployment():
    deployment = k.workload("Deployment", "web", owner=OWNER, conditions=REFUSED)
    replicas = k.workload("ReplicaSet", "web-5d9c7", owner=deployment, conditions=REFUSED)
    line = finding(seen(deployment, replicas, events=[k.event(replicas, "FailedCreate", f"Error creating: {QUOTA}")]))
    assert (line["objectKind"], line["evidenceType"]) == ("ReplicaSet", "event")
    assert finding(seen(deployment, replicas))["eventMessage"] == finding(seen(deployment))["eventMessage"] == QUOTA


def test_failed_create_is_over_once_the_pods_exist_though_they_are_not_ready():
    without, with_pod = (k.workload("StatefulSet", "web", owner=OWNER, replicas=count) for count in (0, 1))
    assert reasons(seen(without, events=[k.warning(without, "FailedCreate")])) == ["FailedCreate"]
    assert seen(with_pod, events=[k.warning(with_pod, "FailedCreate")]) == []


def test_a_workload_that_lacks_pods_needs_its_service_account():
    spec = {"spec": {"template": {"spec": {"serviceAccountName": "web"}}}}
    lacking = k.workload("DaemonSet", "web", owner=OWNER, desiredNumberScheduled=2) | spec
    assert reasons(seen(lacking, wait=70)) == ["ServiceAccountNotFound"]
    lacking["status"] |= {"currentNumberScheduled": 2, "numberReady": 2}
    assert seen(lacking, wait=k.HOURS) == []


def test_a_replica_that_crashes_is_reported_until_it_is_ready_and_an_evicted_one_never():
    workload = k.workload("StatefulSet", "web", owner=OWNER, replicas=1)
    crash = {"lastState": {"terminated": {"exitCode": 2, "finishedAt": k.ago(5)}}}
    unready, ready = (k.pod(workload, k.running(ready=up, **crash), restartPolicy="Always") for up in (False, True))
    assert reasons(seen(workload, unready)) == ["ContainerFailed"]
    assert seen(workload, ready, k.pod(workload, k.exited(137), "evicted")) == []


def test_only_a_load_balancer_waits_for_an_address():
    pending = k.service("web", owner=OWNER)
    assert "no load balancer has given it an address" in finding(seen(pending, wait=700), "Stalled")["eventMessage"]
    assert seen(pending | {"spec": {"type": "ClusterIP"}}, wait=k.HOURS) == []
    assert seen(k.service("web", owner=OWNER, address="192.0.2.4"), wait=k.HOURS) == []


def test_the_last_routers_verdict_decides():
    admitted = k.condition("Admitted", True)
    rejected = k.condition("Admitted", False, 90, reason="HostAlreadyClaimed", message="taken")
    assert finding(seen(route(admitted, rejected)), "HostAlreadyClaimed")["eventMessage"] == "taken"
    assert reasons(seen(route(k.condition("Admitted", False, 90)))) == ["RouteNotAdmitted"]
    assert seen(route(rejected, admitted), wait=k.HOURS) == []


def test_a_route_that_no_router_answers_is_reported_after_patience():
    assert seen(route(), wait=50) == []
    assert reasons(seen(route(), wait=70)) == ["RouteHasNoRouter"]


@pytest.mark.parametrize(("ready", "told"), [(False, ["Broken"]), (True, [])])
def test_a_kind_without_a_module_goes_by_its_ready_condition(ready, told):
    assert reasons(seen(widget(ready), events=[k.event(widget(ready), "Broken", first=90, last=50)])) == told


def test_a_finalizer_that_holds_a_deletion_is_named_after_patience():
    held = k.deleting(widget(True), 0, "example.com/hold")
    assert seen(held, wait=50) == []
    assert "finalizer example.com/hold" in finding(seen(held, wait=70), "DeletionHeld")["eventMessage"]


def test_no_environment_and_no_applied_copy_of_an_object_is_kept():
    applied = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "note": "kept"}}
    containers = [{"name": "c", "env": [{"name": "PASSWORD", "value": "hunter2"}]}]
    plain = from_plain(k.obj("v1", "Pod", "web", meta=applied, spec={"containers": containers})).plain()
    assert (plain["metadata"]["annotations"], plain["spec"]) == ({"note": "kept"}, {"containers": [{"name": "c"}]})


def test_nulls_in_a_custom_resource_are_dropped_so_that_expressions_see_them_as_absent():
    custom = k.obj("example.com/v1", "Widget", "web", spec={"a": None, "b": [None, {"c": None}]})
    assert from_plain(custom).plain()["spec"] == {"b": [{}]}


def test_nesting_that_no_profile_looks_into_is_cut_off():
    raw = b'{"spec": {"kept": 1, "deep": %s%s}}' % (b"[" * 600, b"]" * 600)
    spec = decoder(Kind("example.com/v1", "Widget"))(raw).plain()["spec"]
    assert (spec["kept"], str(spec["deep"]).count("[")) == (1, 64)
