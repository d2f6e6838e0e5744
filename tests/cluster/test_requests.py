"""Requests that eventwatch must not make: for what is optional and refused, for all Nodes, and after an idle cut."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from eventwatch.cluster.api import skew
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.blindness import blindness
from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.cluster.view import LiveSource
from eventwatch.kinds.rules import NODE, POD
from eventwatch.model.objects import LOCAL, Cluster, Ref
from eventwatch.model.view import LogQuery, Query, Unknown
from eventwatch.profiles.logs import TextReader
from tests.cluster.rig import await_watches, eventually, metric, pod, stick, story, warn
from tests.support.accounts import Account, kubeconfig_for, rule
from tests.support.limits import WAIT_SECONDS


def connect(kubeconfig, *, follow=True):
    return open_clusters(ClusterOptions(str(kubeconfig), timing=Timing(retry=0.1, forbidden=0.3)), follow=follow)


async def ask(clusters, *queries, until=lambda answers: Unknown.LOADING not in answers):
    """The answers, once they have come. The queries stay in demand."""
    woken = asyncio.Event()
    view = LiveSource(clusters).view(woken.set)
    async with asyncio.timeout(WAIT_SECONDS):
        while True:
            woken.clear()
            with view:
                answers = [view.log(query) if isinstance(query, LogQuery) else view.find(query) for query in queries]
            if until(answers):
                return answers
            await woken.wait()


def test_what_is_optional_and_refused_is_no_blindness_and_is_left_alone_until_it_is_needed(stage, audit):
    stage.put(pod("copy", owned=False))
    account = Account(stage)
    pods = Query(LOCAL, POD, "shop", optional=True)
    log = LogQuery(Ref(LOCAL, POD, "shop", "copy"), "c", TextReader(), "", optional=True)

    async def refusals_after_retries_for_nodes():
        enough = len(audit.requests(resource="nodes")) + 10
        await asyncio.to_thread(eventually, lambda: len(audit.requests(resource="nodes")) >= enough)
        return sum(request.resource != "nodes" for request in audit.requests(code=403))

    async def scenario():
        async with connect(account.kubeconfig) as clusters, connect(account.kubeconfig) as insistent:
            far = pods._replace(cluster=Cluster("east"))
            assert await ask(clusters, pods, log, far) == [Unknown.UNREADABLE] * 3
            await ask(insistent, Query(LOCAL, NODE, ""))
            refusals = await refusals_after_retries_for_nodes()
            assert await refusals_after_retries_for_nodes() == refusals > 0
            assert blindness(clusters, at_once=True) == []
            assert list(clusters.local.needed()) == []

            await ask(clusters, needed := pods._replace(optional=False))
            assert [finding.evidence.reason for finding in blindness(clusters, at_once=True)] == ["Forbidden"]
            account.grant([rule("list watch", "pods")])
            (found,) = await ask(clusters, needed, until=lambda answers: not isinstance(answers[0], Unknown))
            assert [each.metadata.name for each in found] == ["copy"]

    asyncio.run(scenario())


def test_a_single_look_lists_only_the_nodes_that_it_names_unless_they_are_many(plane, stage, audit):
    stage.put(pod("copy", owned=False))

    async def look(*names):
        async with connect(plane.kubeconfig, follow=False) as clusters:
            answers = await ask(clusters, *(Query(LOCAL, NODE, "", name) for name in names))
        return [node.metadata.name for answer in answers for node in answer]

    def selectors():
        return [request.query.get("fieldSelector") for request in audit.requests(verb="list", resource="nodes")]

    assert asyncio.run(look("node-1", "absent", "odd,name=\\/")) == ["node-1"]
    assert len(selectors()) == 3
    assert all(selectors())
    assert asyncio.run(look("node-1", *map(str, range(Timing.merge_past)))) == ["node-1"]
    assert selectors()[3:] == [None]


@pytest.mark.parametrize(("optional", "version"), [(True, "0"), (False, None)])
def test_a_single_look_takes_only_an_optional_search_for_pods_from_the_servers_cache(plane, audit, optional, version):
    async def look():
        async with connect(plane.kubeconfig, follow=False) as clusters:
            return await ask(clusters, Query(LOCAL, POD, "", labels=(("app", "absent"),), optional=optional))

    assert [list(answer) for answer in asyncio.run(look())] == [[]]
    assert [each.query.get("resourceVersion") for each in audit.requests(verb="list", resource="pods")] == [version]


def test_a_watch_whose_connection_is_cut_goes_on_without_a_list(plane, stage, audit, new_relay, launch):
    relay = new_relay(plane)
    stick(stage, "stuck")
    daemon = launch(kubeconfig=kubeconfig_for(plane, port=relay.port), resume=10)
    daemon.wait_for(ownerName="stuck")
    await_watches(audit)
    lists = len(audit.requests(verb="list"))
    for reason in ("FailedAttachVolume", "FailedMapVolume"):
        relay.cut()
        warn(stage, "stuck", reason=reason, message=f"{reason} while the connection was cut")
        relay.resume()
        daemon.wait_for(eventReason=reason)
        time.sleep(1.2)  # Two cuts within a second count as one outage.
    assert len(audit.requests(verb="list")) == lists
    assert not metric(daemon, "relists_total")
    assert story(daemon) == {"stuck": ["open"] * 3}


def test_a_cluster_whose_clock_is_minutes_off_is_named_once(plane, monkeypatch, caplog):
    async def two_requests():
        async with connect(plane.kubeconfig) as clusters:
            for _ in range(2):
                await clusters.local.link.client.call("GET", "/version")

    asyncio.run(two_requests())
    assert not caplog.messages
    monkeypatch.setattr(skew, "time", SimpleNamespace(time=lambda: time.time() - 300))
    asyncio.run(two_requests())
    (message,) = caplog.messages
    assert "cluster host is 5m ahead" in message
