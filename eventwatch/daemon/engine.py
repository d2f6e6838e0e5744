"""Watches the owners, gives them to the Monitor, and passes its updates on to the reporters."""

from collections.abc import Callable

from eventwatch.cluster.caches.objects import selector
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.loop import MonitorLoop
from eventwatch.cluster.watching.shard import Shard
from eventwatch.cluster.watching.watch import Watch, WatchScope
from eventwatch.daemon.absent import warn_of_absent_namespaces, warn_of_unserved_kinds
from eventwatch.daemon.following import Following
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.objects import Kind, Obj
from eventwatch.model.view import Unknown
from eventwatch.report.diagnostics import log_errors

_TIME_SLICE = 0.01
_WEDGED = 60


class Engine:
    def __init__(self, clusters: Clusters, settings: Settings, gate: LeaderGate) -> None:
        self.clusters = clusters
        self.settings = settings
        self._loop = MonitorLoop(clusters, settings)
        self.monitor = self._loop.monitor
        self._gate = gate
        self._watch_of: dict[str, Watch] = {}
        """By uid, the watch through which each owner is followed."""
        self._shard = Shard(clusters.local.link)
        self._scopes: set[tuple[Kind, WatchScope]] = set()
        self._starting: set[Watch] = set()
        self._watches: dict[tuple[str, str], list[Watch]] = {}
        """By the kind's name and the namespace."""
        self._following = Following(self.monitor)
        self._watch_owners()

    def _watch_owners(self) -> None:
        """Those of the catalog that are not watched yet."""
        catalog = self.settings.catalog
        new = {
            (kind, scope): None
            for profile in catalog.owners
            for kind in profile.kinds
            for namespace in (catalog.is_namespaced(kind) and self.settings.namespaces) or ("",)
            if (kind, scope := WatchScope(namespace, selector(profile.labels))) not in self._scopes
        }
        self._scopes.update(new)
        self._shard.size = len(self._scopes)
        for kind, scope in new:
            self._starting.add(watch := self._follow(kind, scope))
            self._watches.setdefault((kind.name, scope.namespace), []).append(watch)

    def _learnt_kinds(self) -> None:
        self._watch_owners()
        # What they await may own objects of the new kinds.
        for owner in self.monitor.owners.values():
            owner.wake()

    @property
    def ready(self) -> bool:
        """Every owner kind has been listed, or found absent or forbidden. An outage does not undo it."""
        return not (self._starting or self._following.starting)

    @property
    def wedged(self) -> bool:
        return self._loop.stalled_for > _WEDGED

    def cannot_list(self, kind: str, namespace: str) -> bool:
        """Owners of that kind are watched in that namespace, and cannot be read now."""
        watches = self._watches.get((kind, ""), []) + self._watches.get((kind, namespace), [])
        return any(watch.unknown is Unknown.UNREADABLE for watch in watches)

    def _follow(self, kind: Kind, scope: WatchScope) -> Watch:
        def changed(_: Obj | None, obj: Obj, deleted: bool) -> None:
            self._owner_changed(watch, readable, obj, deleted)

        def readable() -> bool:
            return not watch.unknown

        def state_changed() -> None:
            if not watch.unknown or (watch.trouble and watch.trouble.cause == "Forbidden"):
                self._starting.discard(watch)
            for uid, its_watch in self._watch_of.items() if len(watch.sink) else ():
                if its_watch is watch and (owner := self.monitor.owners.get(uid)):
                    owner.wake()

        watch = self.clusters.local.objects(kind).follow(scope, self._shard, changed, state_changed)
        return watch

    def _owner_changed(self, watch: Watch, readable: Callable[[], bool], obj: Obj, deleted: bool) -> None:
        uid = obj.metadata.uid
        current = self._watch_of.get(uid)
        if current is not watch:
            # Two profiles' watches may overlap. An owner is followed through that of its profile.
            profile = self.settings.profile_for(obj)
            if not profile or watch.scope.selector != selector(profile.labels):
                return
            served = Kind(watch.resource.api_version, obj.kind) if watch.resource else watch.kind
            if served != watch.kind and served in self.settings.catalog.by_kind:
                return  # Another profile is written for the version that is served.
            if current and (deleted or watch.scope.selector == current.scope.selector):
                return
        if not (owner := self.monitor.put(obj, deleted=deleted, at_start=not watch.lists)):
            return
        if owner.deleted:
            self._watch_of.pop(uid, None)
        else:
            self._watch_of[uid], owner.readable = watch, readable

    def _namespaces_with_owners(self) -> set[str]:
        return {owner.obj.metadata.namespace for owner in self.monitor.owners.values()}

    async def run(self) -> None:
        link = self.clusters.local.link
        self.clusters.spawn(warn_of_absent_namespaces(link, self.settings.namespaces, self._namespaces_with_owners))
        self.clusters.spawn(warn_of_unserved_kinds(link, self.settings.catalog))
        self.clusters.spawn(self._following.discover(link, self._learnt_kinds))
        while True:
            await self._loop.changes()
            for update in self._loop.step(_TIME_SLICE):
                log_errors(update)
                self._following.warn_if_not_understood(update)
                self._gate.diagnosed(update)
