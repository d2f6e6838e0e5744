"""A missing right is named once, and what can be seen without it is still reported."""

import time

from eventwatch.cluster.api.timing import Timing
from tests.cluster.rig import READER, crash, eventually, finish, heal, job, metric, pod, stick, story
from tests.support.accounts import Account, kubeconfig_for, rule

FORBIDDEN = {"evidenceType": "blind", "eventReason": "Forbidden"}
JOBS = rule("list watch", "jobs cronjobs", "batch")


def test_rights_are_missing_and_then_granted_one_by_one(stage, launch):
    for name in ("one", "two"):
        stick(stage, name)
    account = Account(stage)
    daemon = launch(kubeconfig=account.kubeconfig)
    daemon.wait_for(**FORBIDDEN, eventMessage=r"~may not .*\bjobs.batch cluster-wide")
    assert metric(daemon, "watch_up", resource="jobs.batch") == 0
    account.grant([JOBS, rule("list", "pods")])
    daemon.wait_for(**FORBIDDEN, eventMessage="~(?<!and )watch pods in namespace shop")
    assert not daemon.select(ownerKind="Job")

    account.grant(READER)
    daemon.wait_for(eventReason="FailedMount", lines=2)
    eventually(lambda: daemon.select(**FORBIDDEN)[-1].get("resolution") == "recovered")
    told = story(daemon)
    assert told["one"] == told["two"] == ["open"]
    assert len({line["findingId"] for line in daemon.select(evidenceType="blind")}) == 1


def test_kinds_that_the_cluster_lacks_are_not_forbidden(east, new_stage, launch):
    stage = new_stage(east)
    account = Account(stage, READER)
    daemon = launch(kubeconfig=account.kubeconfig, only="")
    daemon.expect_silence(3, since=0)  # Longer than a refusal takes to be reported.


def test_a_namespaced_role_is_enough_for_what_is_in_the_namespace(stage, audit, launch):
    stick(stage, "mine")
    stick(stage, "theirs", "other")
    account = Account(stage)
    account.grant(READER, namespace="shop")
    daemon = launch("-n", "shop", kubeconfig=account.kubeconfig)
    daemon.wait_for(ownerName="mine", eventReason="FailedMount")
    daemon.wait_for(**FORBIDDEN, eventMessage="~nodes cluster-wide")
    heal(stage, "mine")
    daemon.wait_for(ownerName="mine", resolution="recovered")
    assert set(story(daemon)) == {"mine", "Forbidden"}
    assert {request.resource for request in audit.requests(code=403)} == {"nodes"}


def test_a_mistyped_namespace_is_pointed_out(stage, launch):
    daemon = launch("-n", "default", "-n", "shpo", kubeconfig=Account(stage, READER).kubeconfig)
    (warning,) = eventually(lambda: [entry for entry in daemon.diagnostics() if entry["level"] == "warn"])
    assert warning["namespace"] == "shpo"
    stick(stage, "copy", "shpo")
    daemon.wait_for(ownerName="copy")


def test_what_can_no_longer_be_seen_is_not_resolved(stage, launch):
    """Not even if its event expires meanwhile, and its watches would have closed."""
    stick(stage, "stays")
    account = Account(stage)
    account.grant(READER)
    daemon = launch(kubeconfig=account.kubeconfig, watch=1, spare_events=0)
    daemon.wait_for(ownerName="stays")
    account.revoke()
    account.grant([JOBS, rule("list watch", "events")])
    daemon.wait_for(**FORBIDDEN, eventMessage="~pods")
    stage.api.request("DELETE", "/api/v1/namespaces/shop/events")
    account.grant(READER)
    daemon.wait_for(**FORBIDDEN, findingState="resolved")
    time.sleep(7)  # A resolution that rests on an absence counts after 5 s.
    assert story(daemon)["stays"] == ["open"]


def test_an_outage_does_not_grant_a_missing_right(plane, stage, new_relay, launch):
    relay = new_relay(plane)
    daemon = launch(kubeconfig=kubeconfig_for(plane, Account(stage).token, port=relay.port))
    daemon.wait_for(**FORBIDDEN)
    relay.cut()
    daemon.wait_for(eventReason="ClusterUnreachable")
    relay.resume()
    daemon.wait_for(eventReason="ClusterUnreachable", findingState="resolved")
    assert story(daemon) == {"Forbidden": ["open"], "ClusterUnreachable": ["open", "recovered"]}


def test_a_right_that_only_a_failed_operation_needed_is_named_too(stage, launch):
    stage.act(objects=[job("fails"), pod("fails")])
    crash(stage, "fails")
    finish(stage, "fails", well=False)
    daemon = launch(kubeconfig=Account(stage, [JOBS]).kubeconfig, linger=Timing.linger, forbidden=Timing.forbidden)
    daemon.wait_for(ownerName="fails", findingState="failed")
    daemon.wait_for(**FORBIDDEN, eventMessage="~pods in namespace shop")
