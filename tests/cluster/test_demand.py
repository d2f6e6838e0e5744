"""What eventwatch asks of the API server, as the API server saw it."""

from eventwatch.cluster.api.timing import Timing
from eventwatch.demo.processes import poll
from tests.cluster.rig import READER, await_watches, crash, eventually, finish, job, metric, pod, stick, story, warn
from tests.support.accounts import Account, rule
from tests.support.limits import WAIT_SECONDS

SPREAD = [f"team-{number}" for number in range(Timing.merge_past + 2)]


def watched(audit, resource):
    return {request.namespace for request in audit.open_watches(resource=resource)}


def test_without_an_operation_only_owners_are_watched(stage, audit, launch):
    stage.act(objects=[job("done"), pod("done"), pod("bystander", owned=False)])
    finish(stage, "done")
    daemon = launch(only="")
    await_watches(audit)
    eventually(lambda: metric(daemon, "diagnoses_total"))
    assert daemon.lines() == []
    assert not audit.requests(resource="pods") + audit.requests(resource="events")

    def watched_paths():
        return sorted(request.path for request in audit.open_watches())

    at_rest = watched_paths()

    for name in ("completes", "fails", "goes"):
        stick(stage, name)
    daemon.wait_for(findingState="open", lines=3)
    assert watched(audit, "pods") == {"shop"}
    finish(stage, "completes")
    finish(stage, "fails", well=False)
    stage.act(delete=["Job/shop/goes"])
    poll(lambda: watched_paths() == at_rest, WAIT_SECONDS)
    assert watched_paths() == at_rest
    assert {request.verb for request in audit.requests()} == {"get", "list", "watch"}
    assert not audit.requests(resource="secrets") + audit.requests(resource="configmaps")


def test_no_request_is_made_for_an_event(stage, audit, launch):
    stick(stage, "stuck")
    stage.put(pod("bystander", owned=False))
    daemon = launch()
    daemon.wait_for(ownerName="stuck")
    await_watches(audit)
    requests, diagnoses = len(audit.requests()), metric(daemon, "diagnoses_total")
    for number in range(100):
        warn(stage, "bystander", message=f"trouble of kind {'x' * number}")
        warn(stage, "stuck", name="repeated", count=number + 2, first=60, last=0)
    eventually(lambda: metric(daemon, "events_seen_total") >= 201)
    assert metric(daemon, "diagnoses_total") == diagnoses
    warn(stage, "stuck", reason="FailedAttachVolume")
    daemon.wait_for(eventReason="FailedAttachVolume")
    assert len(audit.requests()) == requests


def test_many_namespaces_share_one_watch_and_part_again(stage, audit, launch):
    daemon = launch()
    for namespace in SPREAD[:-2]:
        stick(stage, namespace, namespace)
    eventually(lambda: watched(audit, "pods") == set(SPREAD[:-2]))
    for namespace in SPREAD[-2:]:
        stick(stage, namespace, namespace)
    eventually(lambda: watched(audit, "pods") == watched(audit, "events") == {None})
    daemon.wait_for(findingState="open", lines=len(SPREAD))

    stage.act(delete=[f"Job/{namespace}/{namespace}" for namespace in SPREAD[1:]])
    eventually(lambda: watched(audit, "pods") == {SPREAD[0]} and None not in watched(audit, "events"))
    assert story(daemon) == {name: ["open", "deleted"] for name in SPREAD} | {SPREAD[0]: ["open"]}


def test_watches_are_not_merged_where_that_is_forbidden(stage, audit, launch):
    account = Account(stage, [rule("list watch", "jobs cronjobs", "batch"), rule("list watch", "nodes")])
    for namespace in SPREAD:
        stick(stage, namespace, namespace)
    for namespace in [*SPREAD, "default"]:
        account.grant(READER, namespace=namespace)
    daemon = launch(kubeconfig=account.kubeconfig)
    daemon.wait_for(eventReason="FailedMount", lines=len(SPREAD))
    eventually(lambda: watched(audit, "pods") == set(SPREAD) and audit.requests(resource="pods", code=403))
    daemon.expect_silence(3)  # Several times the pause before a refused watch is tried again.
    assert watched(audit, "pods") == set(SPREAD)
    assert story(daemon) == {name: ["open"] for name in SPREAD}
    assert 1 <= len(audit.requests(resource="pods", code=403)) <= 2


def test_events_that_were_dropped_before_anybody_asked_are_listed_again(stage, audit, launch):
    account = Account(stage, READER)
    stick(stage, "first")
    stage.put(pod("bystander", owned=False))
    daemon = launch(kubeconfig=account.kubeconfig, spare_events=5000)
    daemon.wait_for(ownerName="first")
    for name in ("early", "refused"):
        stage.act(objects=[job(name) | {"metadata": {"namespace": "shop", "name": name}}, pod(name)])
        warn(stage, name)
    for number in range(20):
        warn(stage, "bystander", uid=f"bystander-{number}")
    eventually(lambda: metric(daemon, "events_seen_total") >= 23)

    stage.patch("Job/shop/early", metadata=job("early")["metadata"])
    daemon.wait_for(ownerName="early", eventReason="FailedMount")
    selectors = [request.query.get("fieldSelector") for request in audit.requests(verb="list", resource="events")]
    assert list(filter(None, selectors)) == ["involvedObject.name=early"]

    account.revoke()
    stage.patch("Job/shop/refused", metadata=job("refused")["metadata"])
    daemon.wait_for(evidenceType="blind", eventMessage="~may not list events in namespace shop")
    account.grant(READER)
    daemon.wait_for(ownerName="refused", eventReason="FailedMount")
    daemon.wait_for(evidenceType="blind", resolution="recovered")


def test_the_pages_of_a_long_list_grow_to_a_bound(stage, audit, launch):
    stick(stage, "stuck")
    for number in range(12):
        warn(stage, "stuck", type="Normal", reason="Scheduled", message=str(number))
    launch(page=1, largest_page=11).wait_for(ownerName="stuck")
    limits = [request.query["limit"] for request in audit.requests(verb="list", resource="events")]
    assert limits[:3] == ["1", "10", "11"]


def test_a_failed_pod_that_is_deleted_at_once_still_gives_its_cause(stage, launch):
    stage.act(objects=[job("copy"), pod("copy")])
    stick(stage, "witness")
    daemon = launch()
    daemon.wait_for(ownerName="witness")
    crash(stage, "copy")
    stage.act(delete=["Pod/shop/copy"])
    finish(stage, "copy", well=False)
    daemon.wait_for(findingState="failed", pod="shop/copy", eventMessage="~23")
