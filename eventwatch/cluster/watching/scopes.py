"""Which watches of one kind are open: those in demand, merged into one when they are many."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable

from eventwatch.cluster.api.link import Link
from eventwatch.cluster.watching.shard import Shard
from eventwatch.cluster.watching.watch import Sink, Watch, WatchScope
from eventwatch.model.objects import Kind
from eventwatch.model.view import Unknown

WIDE = WatchScope()
_ASK_AGAIN = 600
_GATHER = 0.03


class Scopes:
    def __init__(
        self, link: Link, kind: Kind, sink_for: Callable[[WatchScope], Sink], on_state: Callable[[WatchScope], None]
    ):
        self._link = link
        self._kind = kind
        self._sink_for = sink_for
        self._on_state = on_state
        self.watches: dict[WatchScope, Watch] = {}
        self._permanent: set[WatchScope] = set()
        self._demand: Counter[WatchScope] = Counter()
        self._lingering: dict[WatchScope, float] = {}
        self._required: Counter[WatchScope] = Counter()
        """The demand that is not optional."""
        self._lately_required: dict[WatchScope, float] = {}
        self._wide_refused_until = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def keep(self, scope: WatchScope, shard: Shard) -> Watch:
        self._permanent.add(scope)
        if scope not in self.watches:
            self.watches[scope] = shard.watch(self._kind, scope, self._sink_for(scope), self._changed)
        return self.watches[scope]

    def want(self, scope: WatchScope, *, optional: bool = False) -> None:
        self._demand[scope] += 1
        if not optional:
            self._required[scope] += 1
            if watch := self.watches.get(scope):
                watch.set_optional(False)
        if self._demand[scope] == 1:
            if watch := self.watches.get(scope):
                watch.keep_current()
            self._lingering.pop(scope, None)
            self._soon()

    def release(self, scope: WatchScope, *, optional: bool = False) -> None:
        until = time.monotonic() + self._link.timing.linger
        self._demand[scope] -= 1
        if not self._demand[scope]:
            del self._demand[scope]
            self._lingering[scope] = until
        if not optional:
            self._required[scope] -= 1
            if not self._required[scope]:
                del self._required[scope]
                self._lately_required[scope] = until

    def serving(self, scope: WatchScope) -> Watch | Unknown:
        own, wide = self.watches.get(scope), self.watches.get(WIDE)
        for watch in (wide, own):
            if watch and not watch.unknown:
                return watch
        responsible = own or (wide if wide and not wide.refused else None)
        return (responsible and responsible.unknown) or Unknown.LOADING

    def needed(self) -> list[Watch]:
        """The watches whose failure leaves somebody without an answer."""
        wide = self.watches.get(WIDE)
        covered = wide and not wide.unknown
        return [
            watch
            for scope, watch in self.watches.items()
            if scope in self._permanent
            or (scope in self._required and (watch is wide or not covered))
            or (watch is wide and self._required and not watch.refused)
            # An operation that has failed stops asking before a refusal has lasted long enough to be reported.
            or (scope in self._lately_required and not covered and watch.refused)
        ]

    def _soon(self) -> None:
        # Demand comes in bursts. Letting one gather avoids opening twenty watches only to merge them.
        # A command that looks once asks for all of a burst without a pause, and somebody is waiting for it.
        pause = _GATHER if self._link.follow else 0
        self._timer = self._timer or asyncio.get_running_loop().call_later(pause, self._gathered, len(self._demand))

    def _gathered(self, before: int) -> None:
        self._timer = None
        if before < len(self._demand) <= self._link.timing.merge_past:
            self._soon()
        else:
            self.reconcile()

    def reconcile(self) -> None:
        now = time.monotonic()
        self._lingering = {scope: end for scope, end in self._lingering.items() if end > now}
        self._lately_required = {scope: end for scope, end in self._lately_required.items() if end > now}
        wanted = {*self._demand, *self._lingering}
        wide = self.watches.get(WIDE)
        if refused := bool(wide and wide.refused):
            self._wide_refused_until = now + _ASK_AGAIN
        many = len(wanted) > self._link.timing.merge_past // (2 if wide else 1) and now > self._wide_refused_until
        if (many or WIDE in wanted or WIDE in self._permanent) and not refused:
            # The narrow ones serve until the wide one can.
            handing_over = set() if wide and not wide.unknown else wanted.intersection(self.watches)
            wanted = {WIDE} | handing_over
        elif wide and not wide.unknown and any(self._loading(scope) for scope in wanted):
            wanted.add(WIDE)
        wanted |= self._permanent
        for scope in self.watches.keys() - wanted:
            self.watches.pop(scope).close()
        for scope in wanted - self.watches.keys():
            self._open(scope)
        for scope, watch in self.watches.items():
            required = scope in self._permanent or scope in self._required or scope in self._lately_required
            watch.set_optional(not required)

    def _loading(self, scope: WatchScope) -> bool:
        return scope not in self.watches or self.watches[scope].unknown is Unknown.LOADING

    def _open(self, scope: WatchScope) -> Watch:
        watch = self.watches[scope] = Watch(self._link, self._kind, scope, self._sink_for(scope), self._changed)
        return watch

    def _changed(self, watch: Watch) -> None:
        self._on_state(watch.scope)
        if WIDE in self.watches:
            self._soon()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for watch in self.watches.values():
            watch.close()
