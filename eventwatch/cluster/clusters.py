"""The local cluster and the others, each reached only while some operation asks."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from eventwatch.cluster.api.client import Client, NoCredentials
from eventwatch.cluster.api.link import Link, Tally
from eventwatch.cluster.api.skew import SkewWarner
from eventwatch.cluster.api.timing import Timing
from eventwatch.cluster.auth.kubeconfig import Kubeconfig
from eventwatch.cluster.auth.login import Credentials
from eventwatch.cluster.auth.remotes import discovered
from eventwatch.cluster.caches.connection import Connection
from eventwatch.cluster.watching.files import budget
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Cluster
from eventwatch.store.feeds import Subscriptions

_SWEEP_EVERY = 2.0


@dataclass(frozen=True)
class ClusterOptions:
    """What the flags say about reaching clusters."""

    kubeconfig: str | None = None
    context: str | None = None
    remotes: Mapping[str, str] = field(default_factory=dict)
    discover: bool = False
    timing: Timing = field(default_factory=Timing)


class Clusters:
    def __init__(self, reach: ClusterOptions, ignored_annotations: Collection[str], follow: bool) -> None:
        self.reach = reach
        self.kubeconfig = Kubeconfig(reach.kubeconfig)
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.unconfigured: Subscriptions[str] = Subscriptions()
        """By name, who asks about the clusters that there is no way to reach."""
        self.crashed: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        """Set when a task meets a bug. Whoever opened the clusters must end."""
        self._ignored_annotations = ignored_annotations
        self._follow = follow
        self._skew = SkewWarner()
        self._tasks: set[asyncio.Task[None]] = set()
        self._remotes = {name: self.kubeconfig.credentials(context) for name, context in reach.remotes.items()}
        self.local = self._connect(LOCAL.name, self.kubeconfig.credentials(reach.context))
        self.connections: dict[Cluster, Connection] = {LOCAL: self.local}

    def _connect(self, name: str, credentials: Credentials, *, from_secret: bool = False) -> Connection:
        client = Client(credentials, self.reach.timing, reload_when_forbidden=from_secret)
        client.on_date = partial(self._skew.note, name)
        link = Link(client, self.reach.timing, self.tallies[name], self.spawn, self._follow)
        return Connection(name, link, self._ignored_annotations)

    def connection(self, cluster: Cluster) -> Connection | None:
        if cluster.local:
            return self.local
        # A changed URL, CA or Secret is another key: the old connection is asked for no more, and closes.
        key = Cluster(cluster.name) if cluster.name in self._remotes else cluster
        if key not in self.connections:
            if cluster.name in self._remotes:
                self.connections[key] = self._connect(cluster.name, self._remotes[cluster.name])
            elif self.reach.discover and cluster.access:
                credentials = discovered(self.local.link.client, cluster.access)
                self.connections[key] = self._connect(cluster.name, credentials, from_secret=True)
        return self.connections.get(key)

    def expect(self, backlog: int) -> None:
        """Says how many owners wait to be diagnosed. Their objects' events are kept until they have asked for them."""
        for connection in self.connections.values():
            if backlog:
                connection.events.store.make_room(backlog)
            elif not connection.loading:
                connection.events.store.give_back_room()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not self.crashed.done():
            self.crashed.set_result(error)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_EVERY)
            for key, connection in list(self.connections.items()):
                connection.sweep()
                if connection.idle and not key.local:
                    del self.connections[key]
                    if all(other.name != key.name for other in self.connections.values()):
                        del self.tallies[key.name]
                    # Not awaited: closing can hang on a peer that is gone, which must not delay the other clusters.
                    self.spawn(connection.close())

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(connection.close() for connection in self.connections.values()))


@contextlib.asynccontextmanager
async def open_clusters(
    reach: ClusterOptions, ignored_annotations: Collection[str] = (), *, follow: bool = True
) -> AsyncIterator[Clusters]:
    """Raises a UserError for credentials that cannot be loaded; a server that is down is no mistake."""
    budget.raise_limit()
    clusters = Clusters(reach, ignored_annotations, follow)
    try:
        try:
            await clusters.local.link.client.connect()
        except NoCredentials as error:
            raise UserError(str(error)) from None
        clusters.spawn(clusters._sweep())
        yield clusters
    finally:
        await clusters._close()
