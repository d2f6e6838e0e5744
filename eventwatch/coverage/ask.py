"""Asks for the coverage of a live cluster, or of files."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from eventwatch.coverage.collect import Inventory, collect
from eventwatch.coverage.judge import Judge
from eventwatch.coverage.model import Report, State
from eventwatch.coverage.tools import other_tools
from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.settings import Settings
from eventwatch.dump import advice
from eventwatch.explain.files import Files
from eventwatch.kinds.rules import CLAIM, POD
from eventwatch.model.logs import FollowQuery
from eventwatch.model.objects import Kind
from eventwatch.store.memory import Asked
from eventwatch.store.view import Feed, TrackingView

# Files need no HTTP client, which is slow to import.
if TYPE_CHECKING:
    from eventwatch.cluster.clusters import ClusterOptions, Clusters
    from eventwatch.cluster.one_shot import OneShotSource


class _StillView(TrackingView):
    """Files do not change, so nothing need be subscribed to, but for a followed log, which is read only then."""

    def _ask(self, feed: Feed, key: Hashable) -> None:
        if isinstance(key, FollowQuery):
            super()._ask(feed, key)


async def ask_cluster(namespaces: tuple[str, ...] | None, reach: "ClusterOptions", settings: Settings) -> Report:
    """None is kubectl's default namespace, and an empty name is every namespace."""
    from eventwatch.cluster.api.served import served_kinds
    from eventwatch.cluster.one_shot import OneShotSource
    from eventwatch.explain.looking import looking_once, reaching

    async def ask(clusters: "Clusters") -> Report:
        async with reaching(clusters.local.link):
            served = [each.kind for each in await served_kinds(clusters.local.link)]
        where = namespaces or (clusters.kubeconfig.namespace(clusters.reach.context),)
        return await ask_source(OneShotSource(clusters), where, served, settings)

    return await looking_once(reach, settings, ask)


async def ask_source(
    source: "OneShotSource", namespaces: tuple[str, ...], served: Iterable[Kind], settings: Settings
) -> Report:
    from eventwatch.cluster import clock
    from eventwatch.explain.looking import SILENCE, unseen_by

    inventory = await source.ask(lambda view: collect(view, namespaces, settings), silence=SILENCE)
    now, monitor = clock.now(), source.monitor(settings)
    judge = _judge(inventory, monitor, now)
    await source.settle(monitor, silence=SILENCE)
    rows = judge.rows(monitor, other_tools(served, settings.catalog))
    return Report(namespaces, now, rows, [*unseen_by(source), *_errors(inventory)], inventory.lacks_claims)


def ask_files(namespaces: tuple[str, ...] | None, files: Files, settings: Settings) -> Report:
    """None is every namespace."""
    source, namespaces = files.source, namespaces or ("",)
    absent = settings.catalog.by_kind.keys() - files.served if files.serves_no_other else ()
    inventory = collect(_StillView(source, lambda: None), namespaces, settings, absent)
    lacking = source.unanswered
    now, monitor = source.clock(), Monitor(source, settings, release_watches_on_failure=False)
    judge = _judge(inventory, monitor, now)
    for _ in monitor.step(now):
        pass
    rows = judge.rows(monitor, other_tools(files.served, settings.catalog))
    in_doubt = inventory.lacks_claims or any(row.state is State.UNKNOWN for row in rows)
    unseen = [*(_advice(files, lacking, settings) if in_doubt else ()), *files.passed_over, *_errors(inventory)]
    return Report(namespaces, now, rows, unseen, inventory.lacks_claims or bool(files.passed_over))


def _advice(files: Files, lacking: list[Asked], settings: Settings) -> list[str]:
    if files.recorded:
        return [advice.what_to_record(files.source, lacking)] if lacking else []
    local = files.source.local
    protectors = [
        (profile, namespace)
        for profile in settings.catalog.owners
        if profile.spec.data and profile.spec.data.backup is not False
        for kind in profile.kinds
        for namespace in local.objects(kind).cache.by_namespace
    ]
    # Without the claims, nothing has asked yet for what comes after them.
    if any(profile.spec.data and "pods" in profile.spec.data.reads for profile, _ in protectors):
        lacking = [*lacking, *(each._replace(kind=POD) for each in lacking if each.kind == CLAIM)]
    return advice.what_to_collect(files.source, [a for a in lacking if local.state_of(a.kind, a.namespace)], protectors)


def _judge(inventory: Inventory, monitor: Monitor, now: float) -> Judge:
    judge = Judge(inventory, monitor.settings, now)
    for obj, profile in judge.to_diagnose():
        monitor.follow(obj, profile)
    return judge


def _errors(inventory: Inventory) -> list[str]:
    return inventory.errors[:5]
