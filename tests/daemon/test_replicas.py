"""Of several replicas exactly one speaks, and a change of leader loses no line."""

import json
import time

import pytest

from eventwatch.cluster.lease import Terms
from tests.cluster.rig import READER, catch_up, eventually, heal, metric, stick, story
from tests.deploy.alertmanager import http_server
from tests.support.accounts import Account, kubeconfig_for, rule

ELECT = ("--leader-elect", "shop/eventwatch")
LEASE = "/apis/coordination.k8s.io/v1/namespaces/shop/leases/eventwatch"
SHORT = {"duration": 6, "deadline": 4, "renew": 0.5, "poll": 0.2}


@pytest.fixture(autouse=True)
def stuck(stage, cleanup):
    stick(stage, "stays")
    # Before the stage is cleared, and after the replicas have ended.
    cleanup.callback(stage.api.request, "DELETE", LEASE.rpartition("/")[0])


@pytest.mark.parametrize("terms", [SHORT, pytest.param({}, marks=pytest.mark.heavy)], ids=["short", "default"])
def test_a_standby_takes_over_within_20_seconds_of_a_kill(terms, stage, launch):
    stick(stage, "heals")
    stick(stage, "healed-before")
    leader = launch(*ELECT, terms=terms)
    leader.wait_for(findingState="open", lines=3)
    standby = launch(*ELECT, terms=terms)
    eventually(lambda: metric(standby, "events_seen_total"))
    heal(stage, "healed-before")
    leader.wait_for(resolution="recovered")
    standby.expect_silence(2 + terms.get("renew", Terms.renew), since=0)
    assert [metric(replica, "leader") for replica in (leader, standby)] == [1, 0]
    assert [metric(replica, "open_findings") for replica in (leader, standby)] == [2, None]

    leader.process.kill()
    killed = time.time()
    leader.wait()
    heal(stage, "heals")
    stick(stage, "new")
    again = standby.wait_for(ownerName="stays")
    assert again["ts"] / 1000 - killed < 20
    assert again["findingId"] == leader.wait_for(ownerName="stays")["findingId"]
    standby.wait_for(ownerName="new")
    assert story(standby) == {"stays": ["open"], "heals": ["recovered"], "new": ["open"]}


def test_a_standby_takes_over_after_sigterm_without_waiting_for_the_lease(launch):
    leader = launch(*ELECT, terms={"duration": 600})
    leader.wait_for(ownerName="stays")
    standby = launch(*ELECT, terms={"duration": 600})
    assert leader.stop() == 0
    standby.wait_for(ownerName="stays")


def test_a_leader_that_is_cut_off_falls_silent_before_the_lease_passes_on(plane, new_relay, launch):
    relay = new_relay(plane)
    chatty = (*ELECT, "--remind-every", "1s")
    leader = launch(*chatty, kubeconfig=kubeconfig_for(plane, port=relay.port), terms=SHORT)
    leader.wait_for(findingState="ongoing")
    standby = launch(*chatty, terms=SHORT)
    relay.freeze()
    first = standby.wait_for(ownerName="stays")
    assert metric(leader, "leader") == 0
    relay.resume()
    standby.wait_for(findingState="ongoing", lines=3)
    assert leader.lines()[-1]["ts"] < first["ts"]
    assert "Cannot renew the Lease" in leader.stderr()

    spoken = len(leader.lines())
    assert standby.stop() == 0
    leader.wait_for(since=spoken, findingState="open")
    assert leader.lines(spoken)[0]["findingState"] == "open"


def test_a_leader_that_nobody_replaced_goes_on_where_it_stopped(plane, stage, new_relay, launch):
    relay = new_relay(plane)
    leader = launch(*ELECT, kubeconfig=kubeconfig_for(plane, port=relay.port), terms=SHORT, unreachable=600)
    leader.wait_for(ownerName="stays")
    relay.cut()
    eventually(lambda: metric(leader, "leader") == 0)
    stick(stage, "new")
    relay.resume()
    leader.wait_for(ownerName="new")
    eventually(lambda: metric(leader, "open_findings") == 2)
    catch_up(stage, leader)
    assert story(leader) == {"stays": ["open"], "new": ["open"]}


def test_replicas_that_start_together_elect_one_and_survive_the_leases_deletion(stage, launch):
    replicas = [launch(*ELECT, ready=False, terms={"renew": 0.5}) for _ in range(3)]
    for replica in replicas:
        replica.wait_until_ready()
    eventually(lambda: any(replica.lines() for replica in replicas))
    # A replica that has never had an answer about the Lease cannot know that it had a holder.
    renewals = set()
    eventually(lambda: renewals.add(stage.api.request("GET", LEASE)["spec"]["renewTime"]) or len(renewals) > 4)
    stage.api.request("DELETE", LEASE)
    eventually(lambda: stage.api.answers(LEASE))
    stick(stage, "new")
    eventually(lambda: any(replica.select(ownerName="new") for replica in replicas))
    assert sorted(map(story, replicas), key=len) == [{}, {}, {"stays": ["open"], "new": ["open"]}]


def test_a_replica_that_may_not_have_the_lease_says_so(stage, launch):
    account = Account(stage, READER)
    daemon = launch(*ELECT, kubeconfig=account.kubeconfig)
    daemon.wait_for(evidenceType="blind", eventMessage="~cannot hold Lease shop/eventwatch.*get, create and update")
    account.grant([rule("get create update", "leases", "coordination.k8s.io")], namespace="shop")
    daemon.wait_for(ownerName="stays")
    daemon.wait_for(evidenceType="blind", findingState="resolved")
    assert story(daemon) == {"LeaseRefused": ["open", "recovered"], "stays": ["open"]}


def test_a_replica_that_starts_against_a_503_says_so(plane, launch, cleanup, tmp_path):
    config = json.loads(plane.kubeconfig.read_text())
    port = cleanup.enter_context(http_server(lambda *_: (503, b"no healthy upstream")))
    config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{port}"}
    (tmp_path / "config").write_text(json.dumps(config))
    daemon = launch(*ELECT, kubeconfig=tmp_path / "config", ready=False)
    daemon.wait_for(evidenceType="blind", eventReason="ClusterUnreachable", eventMessage="~503: no healthy upstream")
    eventually(lambda: "Cannot read the Lease" in daemon.stderr())


def test_an_outage_at_the_start_is_opened_and_ended_once(plane, launch, new_relay):
    relay = new_relay(plane)
    relay.cut()
    daemon = launch(*ELECT, kubeconfig=kubeconfig_for(plane, port=relay.port), ready=False)
    daemon.wait_for(evidenceType="blind")
    relay.resume()
    daemon.wait_for(ownerName="stays")
    daemon.wait_for(evidenceType="blind", findingState="resolved")
    assert story(daemon) == {"ClusterUnreachable": ["open", "recovered"], "stays": ["open"]}
