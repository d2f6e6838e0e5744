"""The names that Tab offers, from the cluster. A shell that hangs is worse than one that offers nothing."""

import asyncio

from eventwatch.cluster.clusters import ClusterOptions, open_clusters
from eventwatch.cluster.one_shot import OneShotSource
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import owners
from eventwatch.explain.kinds import spelled
from eventwatch.kinds.rules import NAMESPACE

_SECONDS = 3.0


async def targets(
    typed: str, namespaces: tuple[str, ...] | None, reach: ClusterOptions, settings: Settings
) -> list[str]:
    """Each owner as KIND/NAME. A kind that has been typed in full keeps its spelling."""
    known = list(settings.catalog.by_kind)
    spelling = typed.partition("/")[0] if "/" in typed else ""
    async with asyncio.timeout(_SECONDS), open_clusters(reach, follow=False) as clusters:
        kinds = await owners.kinds_named(spelling, known, clusters.local.link.discovery) if spelling else known
        where = namespaces or (clusters.kubeconfig.namespace(reach.context),)
        found = await OneShotSource(clusters).ask(lambda view: owners.listed(view, kinds, where, settings))
    return sorted({f"{spelling or spelled(obj.type, known)}/{obj.metadata.name}" for obj, _ in found})


async def namespaces(reach: ClusterOptions) -> list[str]:
    async with asyncio.timeout(_SECONDS), open_clusters(reach, follow=False) as clusters:
        found = await OneShotSource(clusters).ask(lambda view: owners.everything(view, [NAMESPACE], [""]))
    return [obj.metadata.name for obj in found]
