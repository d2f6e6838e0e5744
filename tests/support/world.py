"""The Monitor on a virtual clock and clusters in memory, fed with acts in the scene format.

    world = World(patience=1)                 Settings' options; also `profiles=[path]` and `progress=True`
    world.act({...})                          stages it, and gives the lines of the next moment. The first is start-up
    world.wait(600)                           lets time pass, and gives the lines printed meanwhile
    world.act({...}, lags={"Pod": 3})         the watch of that kind delivers this act late
    world.unknown["Pod"] = Unknown.UNREADABLE that kind ("Event" and "log" too) has no answer

As in the daemon, an owner is diagnosed only when something that it read has changed or one of its timers has run out.
It is no API server: nothing is validated or defaulted. Clusters other than the local one are unreadable.

A World in which no owner has been diagnosed refuses to show its lines: that there are none would prove nothing.
A test that there is no owner says `World(has_owners=False)`.
"""

import copy
import functools
import heapq
import itertools
import json
import uuid
from datetime import UTC, datetime

from eventwatch.diagnosis.monitor import Monitor
from eventwatch.diagnosis.settings import Settings
from eventwatch.profiles.catalog import Catalog
from eventwatch.report.lines import encode, line_of
from eventwatch.store.memory import LOGS, MemorySource
from eventwatch.store.view import TrackingView
from tests.support import acts

START = 1_800_000_000.25


@functools.cache
def _compiled(*paths):
    return Catalog(paths)


@functools.cache
def catalog(*paths):
    """One for each test, since a catalog learns the kinds of what it is used on. The profiles are compiled once."""
    own = copy.copy(_compiled(*paths))
    own.served, own.by_kind = {}, dict(own.by_kind)
    return own


class Lines(list):
    """Printed lines, which can be looked at only once their World has diagnosed an owner."""

    def __init__(self, world, lines=()):
        super().__init__(lines)
        self._world = world

    def __add__(self, other):
        return Lines(self._world, super().__add__(other))

    def __iter__(self):
        self._world.check_owners()
        return super().__iter__()

    def __bool__(self):
        return bool(list(self))

    def __eq__(self, other):
        return list(self) == other


class World(TrackingView):
    """It is also a View, for tests that call the core's functions directly."""

    tolerates_bugs = False

    def __init__(self, *, profiles=(), progress=False, strict=True, has_owners=True, **options):
        self.settings = Settings(catalog(*profiles), **options)
        self.now = START
        self.unknown = {}
        self.lines = Lines(self)
        self.staged, self.events, self.logs = {}, {}, {}
        self.source = MemorySource(lambda: self.now, self.settings.catalog.ignored_annotations)
        self.monitor = None
        self._progress, self._strict = progress, strict
        self._has_owners, self._has_diagnosed = has_owners, False
        self._were_unknown = {}
        self._deliveries, self._due = [], {}
        self._serial = itertools.count(1)
        super().__init__(self.source, lambda: None)
        self.restart()

    def restart(self):
        """The daemon stores nothing. The next one starts when time next passes."""
        if self.monitor:
            self.source.local.listeners.clear()
            for owner in self.monitor.owners.values():
                owner.view.release()
        self.diagnoses, self.monitor = {}, None

    @property
    def asked(self):
        """The names of the kinds that somebody is asking about now, which a daemon would be watching."""
        return {"log" if kind == LOGS else kind.name for kind in self.source.local.in_demand()}

    def act(self, act, lags=None):
        self.stage(act, lags)
        return self.wait(0)

    def stage(self, act, lags=None):
        self._lags = lags or {}
        moment, lookup = datetime.fromtimestamp(self.now, UTC), self.staged.__getitem__
        for path, text in acts.expand(act.get("logs", {}), moment, lookup).items():
            self.logs[path] = text
            self._serve_log(*path.split("/"))
        for entry in act.get("objects", ()):
            manifest = acts.build_object(entry, moment, lookup)
            for implied in acts.implied_objects(manifest):
                if acts.key_of(implied) not in self.staged:
                    self._put(implied)
            self._put(manifest)
        for entry in act.get("events", ()):
            event = acts.build_event(entry, moment, lookup, next(self._serial))
            event["metadata"]["creationTimestamp"] = acts.ago(moment, 0)
            self.events[acts.key_of(event)] = event
            self._deliver(event)
        for key in acts.expand(act.get("terminate", []), moment, lookup):
            self._put(acts.merge_patch(self.staged[key], {"metadata": {"deletionTimestamp": acts.ago(moment, 0)}}))
        for key in acts.expand(act.get("delete", []), moment, lookup):
            self._deliver(self.staged.pop(key), deleted=True)

    def wait(self, seconds):
        end, first = self.now + seconds, len(self.lines)
        for name in self._were_unknown | self.unknown:
            self.source.local.set_state(LOGS if name == "log" else name, self.unknown.get(name))
        self._were_unknown = dict(self.unknown)
        while True:
            while self._deliveries and self._deliveries[0][0] <= self.now:
                self._arrive(*heapq.heappop(self._deliveries)[2:])
            self._step()
            times = [self.monitor.next_wake, *(delivery[0] for delivery in self._deliveries[:1])]
            upcoming = min((time for time in times if time), default=end + 1)
            assert upcoming > self.now, "a diagnosis asks to be woken in the past"
            self.now = min(upcoming, end)
            if upcoming > end:
                return Lines(self, self.lines[first:])

    def check_owners(self):
        assert self._has_diagnosed or not self._has_owners, "no owner has been diagnosed, so silence proves nothing"

    def diagnosis(self, name):
        """The latest one of the owner of that name."""
        return next(found for found in self.diagnoses.values() if found.operation.owner.name == name)

    def _put(self, manifest):
        key = acts.key_of(manifest)
        uid = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{key}/{next(self._serial)}"))
        born = {"metadata": {"uid": uid, "creationTimestamp": acts.ago(datetime.fromtimestamp(self.now, UTC), 0)}}
        merged = self.staged[key] = acts.merge_patch(self.staged.get(key, born), manifest)
        self._deliver(merged)

    def _deliver(self, manifest, deleted=False):
        # A watch can lag, but it keeps its own order.
        kind = manifest["kind"]
        due = self._due[kind] = max(self._due.get(kind, 0), self.now + self._lags.get(kind, 0))
        heapq.heappush(self._deliveries, (due, next(self._serial), manifest, deleted))

    def _arrive(self, manifest, deleted):
        self.source.local.put(manifest, deleted=deleted)
        if manifest["kind"] == "Pod" and not deleted:
            self._serve_log(manifest["metadata"]["namespace"], manifest["metadata"]["name"])

    def _serve_log(self, namespace, pod):
        """An act gives the whole log of whichever pod has that name."""
        self.source.local.logs.by_pod.pop((namespace, pod), None)
        self.source.local.add_log(namespace, pod, self.logs.get(f"{namespace}/{pod}", ""))

    def _step(self):
        if not self.monitor:
            self._start()
        for count, update in enumerate(self.monitor.step(self.now)):
            assert count < 100 * (len(self.staged) + 1), "diagnoses wake each other without end"
            self._report(update)

    def _start(self):
        self.monitor = Monitor(self.source, self.settings)
        self.source.feed(self.monitor)

    def _report(self, update):
        if update.bug and not self.tolerates_bugs:
            raise update.bug
        assert not (self._strict and update.errors), update.errors
        if update.diagnosis:
            self.diagnoses[update.owner.metadata.uid], self._has_diagnosed = update.diagnosis, True
        changes = [change for change in update.changes if change.finding or self._progress]
        self.lines += [json.loads(encode(line_of(change, self.now))) for change in changes]


def lines_of(*objects, seconds=0, **act):
    world = World(remind_every=999_999)
    return world.act({"objects": list(objects), **act}) + world.wait(seconds)


def lines_while(moving, *objects):
    """The lines of six hours in which `moving(n)` gives objects that have got further each time."""
    world = World()
    world.act({"objects": [*objects, *moving(0)]})
    for done in range(1, 19):
        world.wait(1200)
        world.act({"objects": moving(done)})
    return world.lines
