"""An answer that never comes must cost only itself."""

import asyncio
import time

from eventwatch.cluster.api.client import Client
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.registry import from_plain
from eventwatch.kinds.rules import NAMESPACE, POD
from eventwatch.model.objects import LOCAL
from eventwatch.model.view import Query, Unknown
from tests.support.accounts import kubeconfig_for
from tests.support.builders import kubernetes as k
from tests.support.world import catalog


async def test_what_is_late_counts_as_unreadable_and_what_came_is_kept(plane, new_relay):
    relay = new_relay(plane)
    loaded, late = Query(LOCAL, NAMESPACE, "", "default"), Query(LOCAL, POD, "default")
    async with open_clusters(ClusterOptions(str(kubeconfig_for(plane, port=relay.port))), follow=False) as clusters:
        assert await OneShotSource(clusters).ask(lambda view: view.find(loaded))
        relay.freeze()
        source = OneShotSource(clusters)
        (namespace,), pods = await source.ask(lambda view: (view.find(loaded), view.find(late)), silence=0.2)
        assert (namespace.metadata.name, pods) == ("default", Unknown.UNREADABLE)
        assert source.late == {"Pod objects on cluster host"}

        source = OneShotSource(clusters)
        monitor = source.monitor(settings := Settings(catalog()))
        job = from_plain({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"namespace": "default", "uid": "1"}})
        owner = monitor.follow(job, settings.profile_for(job, any_labels=True), exists=False)
        await source.settle(monitor, deadline=time.monotonic() + 0.5)
        assert (owner.diagnosis.loading, owner.diagnosis.complete) == (False, False)
        assert "Pod objects on cluster host" in source.late


async def test_a_list_whose_pages_keep_coming_is_waited_for_beyond_the_silence(plane, stage, monkeypatch):
    stage.act(objects=[k.pod(None, None, f"web-{number}") for number in range(40)])
    call = Client.call

    async def slow_call(*arguments, **options):
        await asyncio.sleep(0.1)
        return await call(*arguments, **options)

    monkeypatch.setattr(Client, "call", slow_call)
    reach = ClusterOptions(str(plane.kubeconfig), timing=Timing(page=1, largest_page=1))
    async with open_clusters(reach, follow=False) as clusters:
        source = OneShotSource(clusters)
        pods = await source.ask(lambda view: view.find(Query(LOCAL, POD, "shop")), silence=3)
    assert (source.late, len(pods)) == (set(), 40)
