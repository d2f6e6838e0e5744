"""An answer that never comes must cost only itself."""

import time

from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.cluster.look import Look
from eventwatch.kinds.rules import NAMESPACE, POD
from eventwatch.model.objects import LOCAL
from eventwatch.model.view import Query, Unknown
from tests.support.accounts import kubeconfig_for


async def test_what_is_late_counts_as_unreadable_and_what_came_is_kept(plane, new_relay):
    relay = new_relay(plane)
    loaded, late = Query(LOCAL, NAMESPACE, "", "default"), Query(LOCAL, POD, "default")
    async with open_clusters(ClusterOptions(str(kubeconfig_for(plane, port=relay.port))), follow=False) as clusters:
        assert await Look(clusters).until_loaded(lambda view: view.find(loaded))
        relay.freeze()
        for limit in ({"silence": 0.2}, {"deadline": time.monotonic() + 0.5}):
            look = Look(clusters)
            (namespace,), pods = await look.until_loaded(lambda view: (view.find(loaded), view.find(late)), **limit)
            assert (namespace.metadata.name, pods) == ("default", Unknown.UNREADABLE)
            assert look.late == {"Pod objects on cluster host"}
