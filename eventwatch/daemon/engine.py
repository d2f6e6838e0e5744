"""Keeps track of the owners: wakes one when something that it read changes, diagnoses it afresh, and diffs."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Callable

from eventwatch.cluster.fleet import Fleet
from eventwatch.cluster.objects import selector
from eventwatch.cluster.view import LiveView
from eventwatch.cluster.watch import Scope, Watch
from eventwatch.daemon.namespaces import warn_of_absent
from eventwatch.daemon.voice import Voice
from eventwatch.diagnosis.diagnose import diagnose
from eventwatch.diagnosis.ledger import Ledger
from eventwatch.diagnosis.settings import Settings
from eventwatch.diagnosis.state import Diagnosis, Memory, Operation, State
from eventwatch.kinds.rules import named
from eventwatch.model.objects import Kind, Obj
from eventwatch.profiles.compiler import OwnerProfile
from eventwatch.report.diagnostics import log

Observer = Callable[[Obj, OwnerProfile, Diagnosis], None]

_GATHER = 0.02
"""Changes come in bursts, such as the kubelet's three messages for one failed pull. They make one diagnosis."""
_SLICE = 0.01
_CROWD = 100
_WEDGED = 60


class Tracked:
    """One owner."""

    __slots__ = (
        "_engine",
        "deleted",
        "errors",
        "ledger",
        "memory",
        "operation",
        "owner",
        "profile",
        "timer",
        "view",
        "watch",
    )

    def __init__(self, engine: "Engine", watch: Watch, owner: Obj, profile: OwnerProfile) -> None:
        self._engine = engine
        self.watch = watch
        self.owner = owner
        self.profile = profile
        self.deleted = False
        self.view = LiveView(engine.fleet, self.wake)
        self.memory = Memory(settled=watch.lists > 0)
        self.ledger = Ledger(engine.settings.remind_every)
        self.operation: Operation | None = None
        self.errors: tuple[str, ...] = ()
        self.timer: asyncio.TimerHandle | None = None

    def wake(self) -> None:
        self._engine.wake(self)


class Engine:
    def __init__(self, fleet: Fleet, settings: Settings, voice: Voice, congested: Callable[[], bool]) -> None:
        self.fleet = fleet
        self.settings = settings
        self.observers: list[Observer] = []
        self.tracked: dict[str, Tracked] = {}
        self.failures: Counter[str] = Counter()
        self.diagnoses = 0
        self._voice = voice
        self._congested = congested
        self._queue: OrderedDict[Tracked, None] = OrderedDict()
        self._work = asyncio.Event()
        self._last_progress = time.monotonic()
        self.ready = False
        """Every owner kind has been listed, or found absent or forbidden. An outage does not undo it."""
        scopes = {
            (kind, Scope(namespace, selector(profile.labels))): None
            for profile in settings.catalog.owners
            for kind in profile.kinds
            for namespace in settings.namespaces or ("",)
        }
        self._watches = [self._follow(kind, scope) for kind, scope in scopes]

    @property
    def wedged(self) -> bool:
        return bool(self._queue) and time.monotonic() - self._last_progress > _WEDGED

    def _follow(self, kind: Kind, scope: Scope) -> Watch:
        def changed(_: Obj | None, owner: Obj, deleted: bool) -> None:
            self._owner_changed(watch, owner, deleted)

        def state_changed() -> None:
            self.ready = self.ready or all(
                not each.unknown or (each.trouble and each.trouble.cause == "Forbidden") for each in self._watches
            )
            for tracked in self.tracked.values():
                if tracked.watch is watch:
                    self.wake(tracked)

        watch = self.fleet.local.objects(kind).follow(scope, changed, state_changed)
        return watch

    def _owner_changed(self, watch: Watch, owner: Obj, deleted: bool) -> None:
        tracked = self.tracked.get(owner.metadata.uid)
        profile = self.settings.profile_for(owner)
        if not tracked or tracked.watch is not watch:
            # Two profiles' watches may overlap. An owner is followed through that of its profile.
            if not profile or watch.scope.selector != selector(profile.labels):
                return
            if not tracked:
                tracked = self.tracked[owner.metadata.uid] = Tracked(self, watch, owner, profile)
            elif deleted or watch.scope.selector == tracked.watch.scope.selector:
                return
            tracked.watch = watch
        tracked.owner, tracked.deleted = owner, deleted or not profile
        if profile and profile is not tracked.profile:
            tracked.profile, tracked.memory = profile, Memory(settled=True)
        if tracked.deleted and not tracked.operation and self._congested():
            self._forget(tracked)  # Nothing was said of it, and the queue must not grow while it cannot move.
        else:
            self.wake(tracked)

    def wake(self, tracked: Tracked) -> None:
        if not self._queue:
            self._last_progress = time.monotonic()
            self._work.set()
        self._queue[tracked] = None

    def announce(self) -> None:
        """Says all that is open once more, as after a start."""
        for tracked in self.tracked.values():
            tracked.ledger = Ledger(self.settings.remind_every)
            self.wake(tracked)

    def _occupied(self) -> set[str]:
        return {tracked.owner.metadata.namespace for tracked in self.tracked.values()}

    async def run(self) -> None:
        self.fleet.spawn(warn_of_absent(self.fleet.local.link, self.settings.namespaces, self._occupied))
        while True:
            await self._work.wait()
            await asyncio.sleep(_GATHER)
            while self._queue:
                self._last_progress = began = time.monotonic()
                # While nobody reads, nothing is diagnosed: the queue merges the changes, and no line is lost.
                while self._queue and not self._congested() and time.monotonic() - began < _SLICE:
                    self._attend(self._queue.popitem(last=False)[0])
                # Of a crowd, a few go ahead while lists load. The others would only have to be diagnosed again.
                early = len(self._queue) > _CROWD and self.fleet.local.loading
                await asyncio.sleep(0.1 if early or self._congested() else 0)
            self._work.clear()

    def _attend(self, tracked: Tracked) -> None:
        now = time.time()
        diagnosis = None if tracked.watch.unknown and not tracked.deleted else self._diagnose(tracked, now)
        if diagnosis:
            failed = diagnosis.state is State.FAILED and tracked.memory.state is not State.FAILED
            self.failures[tracked.owner.kind] += failed and bool(diagnosis.findings)
            tracked.memory, tracked.operation = diagnosis.memory, diagnosis.operation
            self._voice.say(tracked.ledger.update(diagnosis, now))
            for observe in self.observers:
                observe(tracked.owner, tracked.profile, diagnosis)
        else:
            # Nothing is known to have changed, so what is open stands, and is still recalled.
            standing = [] if tracked.deleted else [f for f in tracked.memory.findings.values() if f.due]
            self._voice.say(tracked.ledger.diff(tracked.operation, standing, {}, now))
        if tracked.deleted:
            self._forget(tracked)
            return
        if tracked.memory.state is State.FAILED:
            tracked.view.release()
        elif diagnosis and diagnosis.ended:
            self.wake(tracked)  # To let go of what was asked only to see how things ended.
        if tracked.timer:
            tracked.timer.cancel()
        due = min(filter(None, (diagnosis.wake_at if diagnosis else None, tracked.ledger.next_reminder)), default=None)
        loop = asyncio.get_running_loop()
        tracked.timer = loop.call_later(min(max(due - now, 0.1), 86400), tracked.wake) if due else None

    def _diagnose(self, tracked: Tracked, now: float) -> Diagnosis | None:
        self.diagnoses += 1
        owner = tracked.owner
        try:
            with tracked.view as view:
                diagnosis = diagnose(
                    owner, tracked.profile, view, tracked.memory, now, self.settings, deleted=tracked.deleted
                )
        except Exception as error:
            # One owner's oddity must not blind eventwatch to the others.
            if (errors := (repr(error),)) != tracked.errors:
                log.error("Cannot diagnose this owner; this is a bug in eventwatch", owner=named(owner), exc_info=True)
            tracked.errors = errors
            return None
        for message in diagnosis.errors:
            if message not in tracked.errors:
                profile = tracked.profile.name
                log.error(
                    "A profile's expression fails on this owner",
                    owner=named(owner),
                    profile=profile,
                    errorMessage=message,
                )
        # An expression that was not reached this time has not been seen to work.
        kept = () if diagnosis.complete else tracked.errors[-20:]
        tracked.errors = tuple(dict.fromkeys((*kept, *diagnosis.errors)))
        return diagnosis

    def _forget(self, tracked: Tracked) -> None:
        del self.tracked[tracked.owner.metadata.uid]
        self._queue.pop(tracked, None)
        tracked.view.release()
        if tracked.timer:
            tracked.timer.cancel()
