"""The events of one cluster: one unfiltered watch per scope, since telling events are often Normal."""

import asyncio
import time

import msgspec

from eventwatch.cluster import clock
from eventwatch.cluster.api.client import Failure, segment
from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.cluster.watching.scopes import WIDE, Scopes
from eventwatch.cluster.watching.watch import Watch, WatchScope
from eventwatch.cluster.watching.wire import pages
from eventwatch.model.events import EVENT, Event, subjects
from eventwatch.model.view import Unknown
from eventwatch.store.events import EventStore
from eventwatch.store.feeds import EventFeed, EventSubject

_GATHER_AT_MOST = 15
_decode = msgspec.json.Decoder(Event).decode


class LiveEvents(EventFeed):
    """Also the Sink of all its watches. An event that expires, or is absent from a list, is not forgotten."""

    def __init__(self, link: Link) -> None:
        super().__init__(clock.now, EventStore(link.timing.spare_events))
        self._link = link
        self.scopes = Scopes(link, EVENT, lambda _: self, self._state_changed)
        self._refilling: asyncio.Task[None] | None = None
        self.troubles: dict[str, Trouble] = {}
        """By namespace, the refills that fail."""
        self._marks_aged_at = time.monotonic()

    def __len__(self) -> int:
        return 0

    def begin(self) -> None:
        pass

    def commit(self) -> None:
        pass

    def listed(self, raw: msgspec.Raw) -> None:
        self.changed(raw, False)

    def changed(self, raw: msgspec.Raw, deleted: bool) -> str:
        event = _decode(raw)
        if not deleted and not event.own:
            self._link.tally.events += 1
            self.add(event)
        return event.metadata.resource_version

    def unknown(self, awaited: EventSubject) -> Unknown | None:
        watch = self.scopes.serving(WatchScope(awaited.namespace))
        return watch if isinstance(watch, Unknown) else self._incomplete.get(awaited)

    def _wanted(self, awaited: EventSubject) -> None:
        self.scopes.want(WatchScope(awaited.namespace))
        if any(map(self.store.may_have_lost, subjects(*awaited))):
            self._incomplete[awaited] = Unknown.LOADING
            self._refilling = self._refilling or self._link.spawn(self._refill())

    def _released(self, awaited: EventSubject) -> None:
        self.scopes.release(WatchScope(awaited.namespace))

    def _state_changed(self, scope: WatchScope) -> None:
        self.wake_in(scope.namespace)

    async def _refill(self) -> None:
        """Lists again for the objects whose events may have been dropped before anybody asked for them."""
        timing = self._link.timing
        while self._incomplete:
            await self._let_gather()
            groups: dict[str, list[EventSubject]] = {}
            for awaited in self._incomplete:
                groups.setdefault(awaited.namespace, []).append(awaited)
            if len(groups) > timing.merge_past and isinstance(self.scopes.serving(WIDE), Watch):
                groups = {"": list(self._incomplete)}
            self.troubles = {name: trouble for name, trouble in self.troubles.items() if name in groups}
            for namespace, group in groups.items():
                failed = not await self._try_list(namespace, group)
                for awaited in group:
                    if failed and awaited.uid in self._askers:
                        self._incomplete[awaited] = Unknown.UNREADABLE
                    else:
                        del self._incomplete[awaited]
                    for _, wake in self._askers.get(awaited.uid, ()):
                        wake()
            if Unknown.UNREADABLE in self._incomplete.values():
                await asyncio.sleep(timing.retry)
        self._refilling, self.troubles = None, {}

    async def _let_gather(self) -> None:
        """At a start with thousands of operations they keep coming for a while, and one list can serve them all."""
        count, deadline = 0, time.monotonic() + _GATHER_AT_MOST
        while count < len(self._incomplete) and time.monotonic() < deadline:
            count = len(self._incomplete)
            await asyncio.sleep(self._link.timing.gather * (1 if count <= self._link.timing.merge_past else 10))

    async def _try_list(self, namespace: str, group: list[EventSubject]) -> bool:
        began, before = time.monotonic(), self.troubles.get(namespace)
        try:
            await self._list(namespace, group)
        except (Failure, msgspec.DecodeError) as error:
            failure = error if isinstance(error, Failure) else Failure(f"its events cannot be decoded: {error}")
            right = f"list events {f'in namespace {namespace}' if namespace else 'cluster-wide'}"
            self.troubles[namespace] = Trouble.of(failure, right, began, time.monotonic(), before)
            return False
        self._link.note(self.troubles.pop(namespace, None), None)
        return True

    async def _list(self, namespace: str, group: list[EventSubject]) -> None:
        path = f"/api/v1/namespaces/{segment(namespace)}/events" if namespace else "/api/v1/events"
        query = {"fieldSelector": f"involvedObject.name={group[0].ref.name}"} if len(group) == 1 else {}
        async for page in pages(self._link, path, query):
            for event in map(_decode, page.items or ()):
                if event.subject in self._askers and not event.own:
                    self.add(event)

    def sweep(self) -> None:
        if not self.scopes.watches:
            self.store.forget_spare()
        elif time.monotonic() - self._marks_aged_at > 2 * (self._link.timing.relist + self._link.timing.watch):
            self._marks_aged_at = time.monotonic()
            self.store.age_marks()

    def close(self) -> None:
        if self._refilling:
            self._refilling.cancel()
