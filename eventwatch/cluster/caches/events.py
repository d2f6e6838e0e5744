"""The events of one cluster: one unfiltered watch per scope, since telling events are often Normal."""

import asyncio
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from eventwatch.cluster.api.client import Failure, segment
from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.cluster.watching.scopes import WIDE, Scopes
from eventwatch.cluster.watching.watch import Watch, WatchScope, pages
from eventwatch.model.events import EVENT, Event, EventSummary, Occurrence, subjects
from eventwatch.model.objects import Ref
from eventwatch.model.view import Unknown, Waker
from eventwatch.store.events import EventStore

_GATHER_AT_MOST = 15
_decode = msgspec.json.Decoder(Event).decode


class EventSubject(NamedTuple):
    ref: Ref
    uid: str

    @property
    def namespace(self) -> str:
        """Where its events are posted."""
        return self.ref.namespace or "default"


class Repeat(NamedTuple):
    subject: str
    reason: str


class EventFeed:
    """Also the Sink of all its watches. An event that expires, or is absent from a list, is not forgotten."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.store = EventStore(link.timing.spare_events)
        self.scopes = Scopes(link, EVENT, lambda _: self, self._state_changed)
        self._askers: dict[str, list[tuple[EventSubject, Waker]]] = {}
        self._repeats: dict[Repeat, set[Waker]] = {}
        self._incomplete: dict[EventSubject, Unknown] = {}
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
            self._add(event)
        return event.metadata.resource_version

    def _add(self, event: Event) -> None:
        subject, occurrence = event.subject, Occurrence.of(event, time.time())
        if self._repeats and (waiting := self._repeats.get(Repeat(subject, occurrence.reason))):
            summary = self.store.summaries(subject).get((occurrence.warning, occurrence.reason))
            if summary and occurrence.observed > summary.newest.observed:
                for wake in waiting:
                    wake()
        if self.store.add(subject, occurrence):
            for awaited, wake in self._askers[subject]:
                if awaited not in self._incomplete:  # Those are woken when their list ends.
                    wake()

    def find(self, awaited: EventSubject) -> Sequence[EventSummary] | Unknown:
        """To be called once subscribed."""
        watch = self.scopes.serving(WatchScope(awaited.namespace))
        if isinstance(watch, Unknown):
            return watch
        if self._incomplete and awaited in self._incomplete:
            return self._incomplete[awaited]
        by_uid, by_name = map(self.store.summaries, subjects(*awaited))
        both = {key: by_uid[key].merged(summary) if key in by_uid else summary for key, summary in by_name.items()}
        return list((by_uid | both).values())

    def subscribe(self, key: EventSubject | Repeat, wake: Waker) -> None:
        if isinstance(key, Repeat):
            self._repeats.setdefault(key, set()).add(wake)
            return
        self.scopes.want(WatchScope(key.namespace))
        for subject in subjects(*key):
            if self.store.may_have_lost(subject):
                self._incomplete[key] = Unknown.LOADING
                self._refilling = self._refilling or self._link.spawn(self._refill())
            if subject not in self._askers:
                self.store.pin(subject)
            self._askers.setdefault(subject, []).append((key, wake))

    def unsubscribe(self, key: EventSubject | Repeat, wake: Waker) -> None:
        if isinstance(key, Repeat):
            self._repeats[key].discard(wake)
            if not self._repeats[key]:
                del self._repeats[key]
            return
        self.scopes.release(WatchScope(key.namespace))
        for subject in subjects(*key):
            self._askers[subject].remove((key, wake))
            if not self._askers[subject]:
                del self._askers[subject]
                self.store.unpin(subject)

    def _state_changed(self, scope: WatchScope) -> None:
        for askers in self._askers.values():
            for awaited, wake in askers:
                if scope.namespace in ("", awaited.namespace):
                    wake()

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
                    self._add(event)

    def sweep(self) -> None:
        if not self.scopes.watches:
            self.store.forget_spare()
        elif time.monotonic() - self._marks_aged_at > 2 * (self._link.timing.relist + self._link.timing.watch):
            self._marks_aged_at = time.monotonic()
            self.store.age_marks()

    def close(self) -> None:
        if self._refilling:
            self._refilling.cancel()
