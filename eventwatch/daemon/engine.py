"""Drives the Monitor on live clusters: watches the owners, steps it on the wall clock, and passes on what is new."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable

from eventwatch.cluster.caches.objects import selector
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.view import LiveSource
from eventwatch.cluster.watching.watch import Watch, WatchScope
from eventwatch.daemon.absent import warn_of_absent_namespaces, warn_of_unserved_kinds
from eventwatch.daemon.leadership import LeaderGate
from eventwatch.diagnosis.monitor import LONGEST_REST, Monitor, Update
from eventwatch.diagnosis.settings import Settings
from eventwatch.model.evidence import Outcome
from eventwatch.model.objects import Kind, Obj
from eventwatch.report.diagnostics import log_errors

_GATHER = 0.02
"""Changes come in bursts, such as the kubelet's three messages for one failed pull. They make one diagnosis."""
_TIME_SLICE = 0.01
_MANY_OBJECTS = 20
_REST_PER_OBJECT = 0.004
_LARGE_BACKLOG = 100
_WEDGED = 60


class Engine:
    def __init__(self, clusters: Clusters, settings: Settings, gate: LeaderGate, congested: Callable[[], bool]) -> None:
        self.clusters = clusters
        self.settings = settings
        self.monitor = Monitor(LiveSource(clusters), settings, self._woken)
        self.observers: list[Callable[[Update], None]] = []
        self.outcomes: Counter[tuple[str, Outcome]] = Counter()
        """Operations that have ended, by the owner's kind."""
        self._gate = gate
        self._congested = congested
        self._watch_of: dict[str, Watch] = {}
        """By uid, the watch through which each owner is followed."""
        self._work = asyncio.Event()
        self._last_progress = time.monotonic()
        self.ready = False
        """Every owner kind has been listed, or found absent or forbidden. An outage does not undo it."""
        scopes = {
            (kind, WatchScope(namespace, selector(profile.labels))): None
            for profile in settings.catalog.owners
            for kind in profile.kinds
            for namespace in settings.namespaces or ("",)
        }
        self._watches = [self._follow(kind, scope) for kind, scope in scopes]

    @property
    def wedged(self) -> bool:
        return bool(self.monitor.backlog) and time.monotonic() - self._last_progress > _WEDGED

    def _follow(self, kind: Kind, scope: WatchScope) -> Watch:
        def changed(_: Obj | None, obj: Obj, deleted: bool) -> None:
            self._owner_changed(watch, readable, obj, deleted)

        def readable() -> bool:
            return not watch.unknown

        def state_changed() -> None:
            self.ready = self.ready or all(
                not each.unknown or (each.trouble and each.trouble.cause == "Forbidden") for each in self._watches
            )
            for uid, its_watch in self._watch_of.items():
                if its_watch is watch and (owner := self.monitor.owners.get(uid)):
                    owner.wake()

        watch = self.clusters.local.objects(kind).follow(scope, changed, state_changed)
        return watch

    def _owner_changed(self, watch: Watch, readable: Callable[[], bool], obj: Obj, deleted: bool) -> None:
        uid = obj.metadata.uid
        current = self._watch_of.get(uid)
        if current is not watch:
            # Two profiles' watches may overlap. An owner is followed through that of its profile.
            profile = self.settings.profile_for(obj)
            if not profile or watch.scope.selector != selector(profile.labels):
                return
            if current and (deleted or watch.scope.selector == current.scope.selector):
                return
        if not (owner := self.monitor.put(obj, deleted=deleted, at_start=not watch.lists)):
            return
        if not owner.deleted:
            self._watch_of[uid], owner.readable = watch, readable
            return
        self._watch_of.pop(uid, None)
        if not owner.diagnosis and self._congested():
            # It has no findings to end, and the backlog must not grow while stdout is blocked.
            self.monitor.forget(owner)

    def _woken(self) -> None:
        self._last_progress = time.monotonic()
        self._work.set()

    def _namespaces_with_owners(self) -> set[str]:
        return {owner.obj.metadata.namespace for owner in self.monitor.owners.values()}

    async def run(self) -> None:
        monitor = self.monitor
        link = self.clusters.local.link
        self.clusters.spawn(warn_of_absent_namespaces(link, self.settings.namespaces, self._namespaces_with_owners))
        self.clusters.spawn(warn_of_unserved_kinds(link, self.settings.catalog))
        while True:
            due = monitor.next_wake
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(due and min(due - time.time(), 86400)):
                    await self._work.wait()
            await asyncio.sleep(_GATHER)
            while self._step() or monitor.backlog:
                self.clusters.expect(monitor.backlog)
                # Work a large backlog slowly while lists load, as each owner is diagnosed again once they have.
                early = monitor.backlog > _LARGE_BACKLOG and self.clusters.local.loading
                await asyncio.sleep(0.1 if early or self._congested() else 0)
            self.clusters.expect(0)
            self._work.clear()

    def _step(self) -> bool:
        """Diagnoses for one slice of time. True if it had to stop early."""
        self._last_progress = began = time.monotonic()
        # While nobody reads stdout, nothing is diagnosed: the queue merges the changes, and no line is lost.
        if self._congested():
            return True
        for update in self.monitor.step(time.time()):
            self._let_rest(update)
            self._report(update)
            if self._congested() or time.monotonic() - began > _TIME_SLICE:
                return True
        return False

    def _let_rest(self, update: Update) -> None:
        """An operation with hundreds of objects changes all the time, and must not take a whole core."""
        diagnosis = update.diagnosis
        large = diagnosis and len(diagnosis.tree) > _MANY_OBJECTS and not diagnosis.loading
        if diagnosis and large and (owner := self.monitor.owners.get(update.owner.metadata.uid)):
            owner.rests_until = time.time() + min(_REST_PER_OBJECT * len(diagnosis.tree), LONGEST_REST)

    def _report(self, update: Update) -> None:
        log_errors(update)
        if update.outcome:
            self.outcomes[update.owner.kind, update.outcome] += 1
        self._gate.report(update.changes)
        for observe in self.observers:
            observe(update)
