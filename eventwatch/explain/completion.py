"""The names that Tab offers, from the cluster. A shell that hangs is worse than one that offers nothing."""

import asyncio

from eventwatch.cluster.fleet import Reach, open_fleet
from eventwatch.cluster.look import Look
from eventwatch.diagnosis.settings import Settings
from eventwatch.explain import owners
from eventwatch.kinds.rules import NAMESPACE

_SECONDS = 3.0


async def targets(typed: str, namespaces: tuple[str, ...] | None, reach: Reach, settings: Settings) -> list[str]:
    """Each owner as KIND/NAME. A kind that has been typed in full keeps its spelling."""
    known = list(settings.catalog.by_kind)
    spelling = typed.partition("/")[0] if "/" in typed else ""
    async with asyncio.timeout(_SECONDS), open_fleet(reach, follow=False) as fleet:
        kinds = await owners.kinds_named(spelling, known, fleet.local.link.discovery) if spelling else known
        where = namespaces or (fleet.kubeconfig.namespace(reach.context),)
        found = await Look(fleet).until_loaded(lambda view: owners.listed(view, kinds, where, settings))
    return sorted({f"{spelling or owners.spelled(obj.type, known)}/{obj.metadata.name}" for obj, _ in found})


async def namespaces(reach: Reach) -> list[str]:
    async with asyncio.timeout(_SECONDS), open_fleet(reach, follow=False) as fleet:
        found = await Look(fleet).until_loaded(lambda view: owners.everything(view, [NAMESPACE], [""]))
    return [obj.metadata.name for obj in found]
