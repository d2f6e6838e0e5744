"""Turns live clusters into the lines of a recording.

It runs a Monitor on its own copy of what it has recorded, only to learn what else the profiles ask for: a log, another
namespace, or a cluster that an operator's objects describe. That is then recorded too.
"""

import asyncio
import dataclasses
import math
import time
from collections.abc import Callable
from functools import partial

import msgspec

from eventwatch.cluster import clock
from eventwatch.cluster.clusters import Clusters
from eventwatch.cluster.loop import MonitorLoop
from eventwatch.diagnosis.monitor import Update
from eventwatch.diagnosis.observation import Request
from eventwatch.diagnosis.observe import observe
from eventwatch.diagnosis.settings import Settings
from eventwatch.kinds.rules import POD
from eventwatch.model.errors import UserError
from eventwatch.model.objects import LOCAL, Cluster, Obj
from eventwatch.model.text import listing
from eventwatch.model.view import LogQuery, Unknown
from eventwatch.recording.format import VERSION, Coverage, Line
from eventwatch.recording.kept import ObjectFilter
from eventwatch.recording.player import make_readable
from eventwatch.recording.writer import RecordingWriter, stamp
from eventwatch.replay.logs import LogCopier
from eventwatch.replay.parts import ClusterParts, recorded_kinds
from eventwatch.replay.watches import PartWatch
from eventwatch.store.logs import ContainerRun
from eventwatch.store.memory import LOGS, MemorySource

_TIME_SLICE = 0.01
_TICK = 0.5
_LOG_POLL = 2.0


class Recorder:
    def __init__(
        self, clusters: Clusters, settings: Settings, writer: RecordingWriter, warn: Callable[[str], None]
    ) -> None:
        self.parts: dict[str, ClusterParts] = {}
        """By the cluster's name in the recording, which is empty for the local one."""
        self.started: float | None = None
        self._clusters = clusters
        # With no patience, the profiles ask at once all that they would ever ask.
        self._settings = dataclasses.replace(settings, patience=0, stall_after=0, lookback=math.inf, check_idle=True)
        self._kinds = recorded_kinds(settings.catalog)
        self._keep = ObjectFilter(settings.catalog)
        self._writer = writer
        self._warn = warn
        self._copy = MemorySource(clock.now, settings.catalog.ignored_annotations)
        self._loop = MonitorLoop(clusters, self._settings, self._copy)
        self._monitor = self._loop.monitor
        self._copiers: dict[str, LogCopier] = {}
        self._growing_logs: dict[tuple[str, LogQuery], ContainerRun] = {}
        self._logs_polled = 0.0
        self._start_logs: list[Line] = []
        self._covers: list[Coverage] = []
        for cluster in (LOCAL, *map(Cluster, clusters.reach.remotes)):
            self._add_cluster(cluster)

    def now(self) -> float:
        return clock.now()

    async def start(self) -> None:
        """Lists everything, and writes START and the state at the start."""
        extended = True
        while extended or self._loading():
            while self._loading():
                await self._loop.wakeup.gathered(_TICK)
                self._loop.wakeup.clear()
            self._take_in_parts()
            # Afresh, because an operation that has failed is diagnosed only once.
            for owner in list(self._monitor.owners.values()):
                self._monitor.forget(owner)
            self._copy.local.listeners.clear()
            self._copy.feed(self._monitor)
            extended = await self._diagnose()
        await self.finish_logs(math.inf)
        self._take_in_parts()
        self.started = self.now()
        at = stamp(self.started)
        kinds = self.parts[""].recorded_kinds()
        self._writer.add(Line(at, "START", recording=VERSION, kinds=kinds, covers=self._covers))
        for each in self._watches():
            for raw in each.objects() if each.recorded else ():
                self._writer.add(Line(at, "ADDED", each.part.cluster or None, object=raw))
        for line in self._start_logs:
            self._writer.add(msgspec.structs.replace(line, time=at))
        self._start_logs, self._covers = [], []
        self._writer.flush(self.started)

    async def follow(self) -> None:
        """Records changes until it is cancelled, or cannot write."""
        flushed = time.monotonic()
        while True:
            await self._loop.changes(_TICK)
            self._take_in_parts()
            await self._diagnose()
            self._poll_logs()
            for name, copier in self._copiers.items():
                copier.follow(self._copy.cluster(name).logs.followed.audiences)
            if time.monotonic() - flushed >= _TICK:
                flushed = time.monotonic()
                self._writer.flush(self.now())

    async def finish_logs(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while any(copier.under_way for copier in self._copiers.values()) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_TIME_SLICE)

    def _watches(self) -> list[PartWatch]:
        return [each for parts in self.parts.values() for each in parts.watches]

    def _loading(self) -> bool:
        return any(not each.recorded and each.watch.unknown is Unknown.LOADING for each in self._watches())

    def _add_cluster(self, cluster: Cluster) -> None:
        name = "" if cluster.local else cluster.name
        if not (connection := self._clusters.connection(cluster)):
            self._warn(f"an operation waits on cluster {name}, which is not recorded: give --remote {name}=CONTEXT")
            return
        connection.held = True
        parts = self.parts[name] = ClusterParts(
            name, connection.link, self._kinds, self._keep, self._changed, self._loop.wakeup.set
        )
        parts.begin(self._settings.namespaces)
        copy = self._copy.cluster(name)
        copy.set_state(None, Unknown.UNREADABLE)
        if self._settings.read_logs:
            copier = self._copiers[name] = LogCopier(name, connection.link, self._write_log, self._warn)
            copy.logs.unwritten = partial(self._log_asked, name)
            self._cover(Coverage(*LOGS, name))

            def forget_logs(_: Obj | None, obj: Obj, deleted: bool) -> None:
                if deleted:
                    copier.forget(obj.metadata.namespace, obj.metadata.name)

            copy.objects(POD).cache.listeners.append(forget_logs)

    def _cover(self, part: Coverage) -> None:
        self._covers.append(part)
        make_readable(self._copy.cluster(part.cluster), part)

    def _take_in_parts(self) -> None:
        """Adds to the recording each part whose first list is complete, and says which cannot be read."""
        for each in self._watches():
            if not each.recorded and not each.watch.unknown:
                each.recorded = True
                for raw in each.objects():
                    self._changed(each, "ADDED", raw)
                self._cover(each.part)
        for name, parts in self.parts.items():
            self._report_troubles(name or LOCAL.name, parts)
        # A part may be empty, so the news travels on a line that repeats an object unchanged.
        carriers = (
            each for each in self.parts[""].watches if each.recorded and len(each) and each.part.kind != "Event"
        )
        if self.started and self._covers and (carrier := next(carriers, None)):
            self._writer.add(Line(stamp(self.now()), "MODIFIED", covers=self._covers, object=carrier.objects()[0]))
            self._covers = []

    def _report_troubles(self, name: str, parts: ClusterParts) -> None:
        failing = [each.watch.trouble for each in parts.watches if each.watch.unknown is Unknown.UNREADABLE]
        rights = sorted({trouble.detail for trouble in failing if trouble and trouble.cause == "Forbidden"})
        other = next((trouble.detail for trouble in failing if trouble and trouble.cause != "Forbidden"), "")
        problem = f"cannot read from cluster {name}: {other}" if other else ""
        problem = problem or (f"on cluster {name}, eventwatch may not {listing(rights, 30)}" if rights else "")
        if not problem:
            return
        if not self.started and not parts.name and parts.sees_nothing:
            hint = (
                ". If your rights end at a namespace, name it with -n" if not other and "" in parts.namespaces else ""
            )
            raise UserError(f"there is nothing to record: {problem}{hint}")
        self._warn(f"{problem}. Until that changes, the recording lacks what happens there")

    def _changed(self, source: PartWatch, change: str, raw: msgspec.Raw) -> None:
        if source.recorded:
            self._copy.cluster(source.part.cluster).put_raw(source.kind, raw, change)
            if self.started:
                self._writer.add(Line(stamp(self.now()), change, source.part.cluster or None, object=raw))

    async def _diagnose(self) -> bool:
        """True if that has added parts."""
        before = len(self._watches())
        while updates := self._loop.step(_TIME_SLICE):
            for update in updates:
                if self._settings.namespaces and update.diagnosis and update.profile.spec.operator:
                    self._ask_for_operator(update)
            await asyncio.sleep(0)
        asked, self._copy.asked = self._copy.asked, {}
        for name, remote in list(self._copy.remotes.items()):
            if name not in self.parts:
                self._add_cluster(remote.described)
        for each, unknown in asked.items():
            if parts := self.parts.get(each.cluster if each.cluster in self._copy.remotes else ""):
                parts.keep_current(each)
                if unknown:
                    parts.extend(each)
        return len(self._watches()) > before

    def _ask_for_operator(self, update: Update) -> None:
        """The Monitor asks only on a stall, and a replay with other flags may see one where this Monitor does not."""
        view = self._copy.view(lambda: None)
        with view:
            observe(update.owner, update.profile, view, self._settings, Request(clock.now(), stalled=True))
        view.release()

    def _log_asked(self, cluster: str, query: LogQuery, run: ContainerRun, ended: bool) -> tuple[()]:
        self._copiers[cluster].copy(query, run)
        if not ended:
            self._growing_logs[cluster, query] = run
        return ()

    def _poll_logs(self) -> None:
        """A replay may read a running container's log at other moments than this Monitor does."""
        if time.monotonic() - self._logs_polled < _LOG_POLL:
            return
        self._logs_polled = time.monotonic()
        for (cluster, query), run in list(self._growing_logs.items()):
            logs = self._copy.cluster(cluster).logs
            if query in logs.askers and logs.run_for(query)[0] == run:
                self._copiers[cluster].copy(query, run)
            else:
                del self._growing_logs[cluster, query]

    def _write_log(self, line: Line) -> None:
        if self.started:
            self._writer.add(msgspec.structs.replace(line, time=stamp(self.now())))
        else:
            self._start_logs.append(line)
