"""Everything that is watched or read on one cluster."""

from collections.abc import Collection, Iterator

from eventwatch.cluster.api.link import Link, Trouble
from eventwatch.cluster.caches.events import LiveEvents
from eventwatch.cluster.caches.logs import LiveLogs
from eventwatch.cluster.caches.objects import LiveObjects
from eventwatch.cluster.watching.scopes import Scopes
from eventwatch.cluster.watching.watch import Watch
from eventwatch.model.objects import Kind


class Connection:
    def __init__(self, name: str, link: Link, ignored_annotations: Collection[str]) -> None:
        self.name = name
        self.link = link
        self.held = False
        """It is used directly, and stays open though no View asks about it."""
        self.events = LiveEvents(link)
        self.logs = LiveLogs(link)
        self._ignored_annotations = ignored_annotations
        self._objects: dict[Kind, LiveObjects] = {}

    def objects(self, kind: Kind) -> LiveObjects:
        if kind not in self._objects:
            self._objects[kind] = LiveObjects(self.link, kind, self._ignored_annotations)
        return self._objects[kind]

    def _scopes(self) -> list[Scopes]:
        return [self.events.scopes, *(feed.scopes for feed in self._objects.values())]

    def needed(self) -> Iterator[Watch]:
        for scopes in self._scopes():
            yield from scopes.needed()

    def troubles(self) -> list[Trouble]:
        troubles = [watch.trouble for watch in self.needed()] + [*self.logs.troubles()]
        present = [*filter(None, troubles), *self.events.troubles.values()]
        return present + [hidden for trouble in present for hidden in trouble.hidden]

    @property
    def loading(self) -> bool:
        """A first list is under way, and nothing has gone wrong with it."""
        return any(watch.unknown and not watch.trouble for watch in self.needed())

    @property
    def idle(self) -> bool:
        return not self.held and self.logs.idle and not any(scopes.watches for scopes in self._scopes())

    def sweep(self) -> None:
        for scopes in self._scopes():
            scopes.reconcile()
        for feed in self._objects.values():
            feed.sweep()
        self.events.sweep()
        self.logs.sweep()

    async def close(self) -> None:
        for scopes in self._scopes():
            scopes.close()
        self.events.close()
        await self.link.client.close()
