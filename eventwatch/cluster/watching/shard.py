"""The lasting watches of a program that is given many namespaces, which would otherwise hold a connection each.

The namespaces share one cluster-wide watch of each kind, and objects of other namespaces are dropped on arrival. Where
that is forbidden, each namespace has its own; if those are very many, a kind is polled until the namespace has one.
"""

import asyncio
import contextlib
import random
from collections.abc import Callable, Iterator

import msgspec

from eventwatch.cluster.api.client import Failure
from eventwatch.cluster.api.link import Link, OutOfFiles, Trouble
from eventwatch.cluster.watching.watch import Sink, Step, Watch, WatchScope
from eventwatch.model.errors import UserError
from eventwatch.model.objects import Kind
from eventwatch.model.view import Unknown

_POLLS_PER_SECOND = 20


class Shard:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.size = 0
        """How many watches the namespaces would need if none were shared. To be set before they are opened."""
        self._shared: dict[tuple[Kind, str], _SharedWatch] = {}

    def watch(self, kind: Kind, scope: WatchScope, sink: Sink, on_state: Callable[[Watch], None]) -> Watch:
        if not scope.namespace or self.size <= self.link.timing.share_past:
            return Watch(self.link, kind, scope, sink, on_state)
        if (key := (kind, scope.selector)) not in self._shared:
            self._shared[key] = _SharedWatch(self.link, kind, scope.selector)
        return _NamespaceWatch(self, self._shared[key], kind, scope, sink, on_state)


class _NamespaceWatch(Watch):
    """It mirrors the shared watch, and makes requests of its own only once that has been refused."""

    def __init__(
        self,
        shard: Shard,
        shared: "_SharedWatch",
        kind: Kind,
        scope: WatchScope,
        sink: Sink,
        on_state: Callable[[Watch], None],
    ) -> None:
        super().__init__(shard.link, kind, scope, sink, on_state)
        self._shard = shard
        self._shared = shared
        self._may_poll = True
        self._polling = False
        shared.join(self)

    def mirror(self, unknown: Unknown | None, trouble: Trouble | None) -> None:
        self._become(unknown, trouble)

    def keep_current(self) -> None:
        self._may_poll = False
        if self._polling:
            self._become(Unknown.LOADING, None)
            self._hurry.set()

    async def _run(self) -> None:
        await self._shared.refused.wait()
        await super()._run()

    async def _watch(self) -> Step:
        shard, timing = self._shard, self._link.timing
        if len(self.sink) or shard.size <= timing.poll_past:
            self._may_poll = False
        if not self._may_poll:
            return await super()._watch()
        self._become(None, None)
        self._failures, self._polling = 0, True
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(max(timing.retry, shard.size / _POLLS_PER_SECOND) * random.uniform(0.7, 1)):
                    await self._hurry.wait()
        finally:
            self._polling = False
            self._hurry.clear()
        return Step.LIST

    def _recover(self, step: Step, failure: Failure) -> Step:
        if isinstance(failure, OutOfFiles) and self.lists == 1:
            raise UserError(str(failure))
        return super()._recover(step, failure)


class _Meta(msgspec.Struct, rename="camel", gc=False):
    namespace: str = ""
    resource_version: str = ""


class _Located(msgspec.Struct, gc=False):
    metadata: _Meta


_locate = msgspec.json.Decoder(_Located).decode


class _WideWatch(Watch):
    def _become(self, unknown: Unknown | None, trouble: Trouble | None) -> None:
        """Also tells of a failure that is only repeated, since that is what makes it count."""
        super()._become(unknown, trouble)
        self._on_state(self)


class _SharedWatch:
    """Also the Sink of its cluster-wide watch, which hands each object to its namespace's sink."""

    def __init__(self, link: Link, kind: Kind, selector: str) -> None:
        self.refused = asyncio.Event()
        self._link = link
        self._kind = kind
        self._scope = WatchScope("", selector)
        self._members: dict[str, _NamespaceWatch] = {}
        self._joining: list[_NamespaceWatch] = []
        self._watch: Watch | None = None

    def join(self, member: _NamespaceWatch) -> None:
        if not self._joining:
            asyncio.get_running_loop().call_soon(self._list_again)
        self._joining.append(member)

    def _list_again(self) -> None:
        """The objects of a namespace that joins later have been dropped so far."""
        self._members |= {member.scope.namespace: member for member in self._joining}
        self._joining = []
        if self._watch:
            self._watch.close()
        if not self.refused.is_set():
            self._watch = _WideWatch(self._link, self._kind, self._scope, self, self._state_changed)

    def _state_changed(self, watch: Watch) -> None:
        if watch.refused:
            watch.close()
            self.refused.set()
        state = (Unknown.LOADING, None) if watch.refused else (watch.unknown, watch.trouble)
        for member in self._members.values():
            member.resource = watch.resource
            member.mirror(*state)

    def _sinks(self, namespace: str) -> Iterator[Sink]:
        if not namespace:  # A cluster-scoped object, which each namespace's own watch would show too.
            yield from (member.sink for member in self._members.values())
        elif member := self._members.get(namespace):
            yield member.sink

    def __len__(self) -> int:
        return sum(map(len, self._sinks("")))

    def begin(self) -> None:
        for sink in self._sinks(""):
            sink.begin()

    def listed(self, raw: msgspec.Raw) -> None:
        for sink in self._sinks(_locate(raw).metadata.namespace):
            sink.listed(raw)

    def commit(self) -> None:
        for member in self._members.values():
            member.sink.commit()
            member.lists += bool(self._watch and self._watch.resource)

    def changed(self, raw: msgspec.Raw, deleted: bool) -> str:
        meta = _locate(raw).metadata
        for sink in self._sinks(meta.namespace):
            sink.changed(raw, deleted)
        return meta.resource_version
